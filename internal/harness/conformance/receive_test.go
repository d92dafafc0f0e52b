package conformance

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
)

var receiving = []behaviour{
	{"default attributes", "30; 345600; 0; 1048576; true", func(p *probe) {
		q := p.standard()
		for _, name := range []types.QueueAttributeName{"VisibilityTimeout", "MessageRetentionPeriod", "DelaySeconds", "MaximumMessageSize"} {
			p.note("%s", q.attribute(name))
		}
		p.note("%t", strings.HasSuffix(q.attribute("QueueArn"), ":"+q.name))
	}},
	{"attribute out of range", "InvalidAttributeValue", func(p *probe) {
		q := p.standard()
		_, err := p.sqs.SetQueueAttributes(q.ctx, &sqs.SetQueueAttributesInput{QueueUrl: q.url, Attributes: map[string]string{"VisibilityTimeout": "43201"}})
		p.noteResult(err)
	}},
	{"FIFO attribute of a standard queue", "InvalidAttributeName", func(p *probe) {
		q := p.standard()
		_, err := p.sqs.GetQueueAttributes(q.ctx, &sqs.GetQueueAttributesInput{QueueUrl: q.url, AttributeNames: []types.QueueAttributeName{"FifoQueue"}})
		p.noteResult(err)
	}},
	{"high-throughput attributes", "messageGroup perMessageGroupId", func(p *probe) {
		q := p.fifo("DeduplicationScope", "messageGroup", "FifoThroughputLimit", "perMessageGroupId")
		out, err := p.sqs.GetQueueAttributes(q.ctx, &sqs.GetQueueAttributesInput{QueueUrl: q.url, AttributeNames: []types.QueueAttributeName{"All"}})
		p.must(err)
		p.note("%s %s", out.Attributes["DeduplicationScope"], out.Attributes["FifoThroughputLimit"])
	}},
	{"redrive policy reads back", "true 3", func(p *probe) {
		dead := p.standard()
		var policy struct {
			DeadLetterTargetArn string
			MaxReceiveCount     json.Number
		}
		p.must(json.Unmarshal([]byte(p.standard("RedrivePolicy", dead.asTarget(3)).attribute("RedrivePolicy")), &policy))
		p.note("%t %s", policy.DeadLetterTargetArn == dead.attribute("QueueArn"), policy.MaxReceiveCount)
	}},
	{"depth attributes", "2 visible, 1 in flight, 1 delayed", func(p *probe) {
		q := p.standard().send("a", "b", "c")
		p.must(q.trySend(sqs.SendMessageInput{MessageBody: aws.String("d"), DelaySeconds: long}))
		q.hold(1, long)
		var depth [3]string
		for range 18 { // on AWS they can lag by a minute
			depth = [3]string{q.attribute("ApproximateNumberOfMessages"), q.attribute("ApproximateNumberOfMessagesNotVisible"), q.attribute("ApproximateNumberOfMessagesDelayed")}
			if depth == [3]string{"2", "1", "1"} {
				break
			}
			time.Sleep(5 * time.Second)
		}
		p.note("%s visible, %s in flight, %s delayed", depth[0], depth[1], depth[2])
	}},
	{"queue by name", "true; ok; QueueAlreadyExists", func(p *probe) {
		q := p.standard("VisibilityTimeout", "10")
		out, err := p.sqs.GetQueueUrl(q.ctx, &sqs.GetQueueUrlInput{QueueName: &q.name})
		p.must(err)
		p.note("%t", *out.QueueUrl == *q.url)
		for _, timeout := range []string{"10", "11"} {
			_, err = p.sqs.CreateQueue(q.ctx, &sqs.CreateQueueInput{QueueName: &q.name, Attributes: map[string]string{"VisibilityTimeout": timeout}})
			p.noteResult(err)
		}
	}},
	{"missing queue", "QueueDoesNotExist; AWS.SimpleQueueService.NonExistentQueue", func(p *probe) {
		q := p.standard()
		q.url = aws.String(*q.url + "-missing")
		_, err := q.tryReceive(sqs.ReceiveMessageInput{})
		p.noteType(err)
		if api, ok := errors.AsType[smithy.APIError](err); ok {
			p.note("%s", api.ErrorCode())
		}
	}},
	{"one message by default", "1", func(p *probe) {
		p.note("%d", len(p.standard().send("a", "b").receiveWith(sqs.ReceiveMessageInput{})))
	}},
	{"receive of 11, or for 21 s", "InvalidParameterValue; InvalidParameterValue", func(p *probe) {
		q := p.standard().send("a", "b")
		for _, in := range []sqs.ReceiveMessageInput{{MaxNumberOfMessages: 11}, {WaitTimeSeconds: 21}} {
			_, err := q.tryReceive(in)
			p.noteResult(err)
		}
	}},
	{"empty long poll waits", "none; true", func(p *probe) {
		q, start := p.standard(), time.Now()
		p.noteBodies(q.receiveWith(sqs.ReceiveMessageInput{WaitTimeSeconds: 2}))
		p.note("%t", time.Since(start) > 1500*time.Millisecond)
	}},
	{"long poll wakes on a send", "a; woke", func(p *probe) {
		q := p.standard()
		q.pollAcross(func() error { return q.trySend(sqs.SendMessageInput{MessageBody: aws.String("a")}) })
	}},
	{"long poll wakes on a release", "a; woke", func(p *probe) {
		q := p.standard().send("a")
		held := q.hold(1, long)
		q.pollAcross(func() error { return q.change(held[0], 0) })
	}},
	{"attributes only on request", "[] []; [ApproximateReceiveCount] [x]", func(p *probe) {
		q := p.standard()
		for _, in := range []sqs.ReceiveMessageInput{
			{},
			{MessageSystemAttributeNames: []types.MessageSystemAttributeName{"ApproximateReceiveCount"}, MessageAttributeNames: []string{"x"}},
		} {
			p.must(q.trySend(sqs.SendMessageInput{MessageBody: aws.String("a"), MessageAttributes: textAttributes("x", "y")}))
			for _, m := range q.receiveWith(in) {
				p.note("%v %v", slices.Sorted(maps.Keys(m.Attributes)), slices.Sorted(maps.Keys(m.MessageAttributes)))
			}
		}
	}},
	{"redelivery after the timeout", "counts 1 2, same id true, same handle false; none", func(p *probe) {
		q := p.standard().send("a")
		first, second := q.hold(1, brief)[0], q.hold(1, long)[0]
		p.note("counts %s %s, same id %t, same handle %t",
			first.Attributes["ApproximateReceiveCount"], second.Attributes["ApproximateReceiveCount"],
			*first.MessageId == *second.MessageId, *first.ReceiptHandle == *second.ReceiptHandle)
		p.noteBodies(q.receive())
	}},
	{"delay hides a new message", "none; a", func(p *probe) {
		q := p.standard("DelaySeconds", "6").send("a")
		p.noteBodies(q.receive())
		p.noteBodies(q.hold(1, long))
	}},
	{"redrive after the last receive", "none; a, same id true", func(p *probe) {
		dead := p.standard()
		q := p.standard("RedrivePolicy", dead.asTarget(2)).send("a")
		var last types.Message
		for range 2 { // a release does not refund a receive
			last = q.hold(1, long)[0]
			p.must(q.change(last, 0))
		}
		p.noteBodies(q.receive())
		moved := dead.hold(1, long)[0]
		p.note("%s, same id %t", *moved.Body, *moved.MessageId == *last.MessageId)
	}},
}

// pollAcross notes what a long poll brings if event happens while it waits,
// and whether it woke early.
func (q queue) pollAcross(event func() error) {
	done := make(chan error, 1)
	time.AfterFunc(time.Second, func() { done <- event() })
	start := time.Now()
	messages, err := q.tryReceive(sqs.ReceiveMessageInput{WaitTimeSeconds: 12})
	woke := time.Since(start) < 10*time.Second
	q.must(<-done)
	q.must(err)
	q.noteBodies(messages)
	if woke {
		q.note("woke")
	}
}
