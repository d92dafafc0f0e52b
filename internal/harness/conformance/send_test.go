package conformance

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

const mebibyte = 1 << 20

type sendEntry = types.SendMessageBatchRequestEntry

func text(size int) *string { return aws.String(strings.Repeat("x", size)) }

func textAttributes(names ...string) map[string]types.MessageAttributeValue {
	attributes := map[string]types.MessageAttributeValue{}
	for _, name := range names {
		attributes[name] = types.MessageAttributeValue{DataType: aws.String("String"), StringValue: aws.String("value")}
	}
	return attributes
}

var sending = []behaviour{
	{"body survives", "true", func(p *probe) {
		const body = " <a b=\"c\">&amp;\\\t\r\n\u00e9\u2028\ufffd\U0001F600 "
		p.note("%t", *p.standard().send(body).hold(1, long)[0].Body == body)
	}},
	{"attributes survive, with their digest", "Binary [0 255], Number.int 42, String é; 7ae225826c5cf4fde377af9523da0461", func(p *probe) {
		q := p.standard()
		p.must(q.trySend(sqs.SendMessageInput{MessageBody: text(1), MessageAttributes: map[string]types.MessageAttributeValue{
			"b": {DataType: aws.String("Binary"), BinaryValue: []byte{0, 255}},
			"n": {DataType: aws.String("Number.int"), StringValue: aws.String("42")},
			"s": {DataType: aws.String("String"), StringValue: aws.String("é")},
		}}))
		m := q.hold(1, long)[0]
		b, n, s := m.MessageAttributes["b"], m.MessageAttributes["n"], m.MessageAttributes["s"]
		p.note("%s %v, %s %s, %s %s", aws.ToString(b.DataType), b.BinaryValue,
			aws.ToString(n.DataType), aws.ToString(n.StringValue), aws.ToString(s.DataType), aws.ToString(s.StringValue))
		p.note("%s", aws.ToString(m.MD5OfMessageAttributes))
	}},
	{"empty body", "MissingParameter", func(p *probe) {
		p.noteResult(p.standard().trySend(sqs.SendMessageInput{MessageBody: text(0)}))
	}},
	{"forbidden character", "InvalidMessageContents; 1", func(p *probe) {
		q := p.standard()
		p.noteResult(q.trySend(sqs.SendMessageInput{MessageBody: aws.String("\x01")}))
		out, err := p.sqs.SendMessageBatch(q.ctx, &sqs.SendMessageBatchInput{QueueUrl: q.url, Entries: []sendEntry{
			{Id: aws.String("good"), MessageBody: text(1)}, {Id: aws.String("bad"), MessageBody: aws.String("\x01")},
		}})
		p.must(err)
		p.note("%d", len(out.Failed))
	}},
	{"message of 1 MiB", "ok; InvalidParameterValue; InvalidParameterValue", func(p *probe) {
		q := p.standard()
		p.noteResult(q.trySend(sqs.SendMessageInput{MessageBody: text(mebibyte)}))
		p.noteResult(q.trySend(sqs.SendMessageInput{MessageBody: text(mebibyte + 1)}))
		p.noteResult(q.trySend(sqs.SendMessageInput{MessageBody: text(mebibyte), MessageAttributes: textAttributes("x")}))
	}},
	{"batch over 1 MiB", "BatchRequestTooLong", func(p *probe) {
		p.standard().sendBatch(sendEntry{MessageBody: text(mebibyte / 2)}, sendEntry{MessageBody: text(mebibyte/2 + 1)})
	}},
	{"entry over the queue's size limit", "1 ok, InvalidParameterValue (sender)", func(p *probe) {
		p.standard("MaximumMessageSize", "1024").sendBatch(sendEntry{MessageBody: text(1024)}, sendEntry{MessageBody: text(1025)})
	}},
	{"eleven attributes", "ok; InvalidParameterValue", func(p *probe) {
		q := p.standard()
		for _, names := range []string{"abcdefghij", "abcdefghijk"} {
			p.noteResult(q.trySend(sqs.SendMessageInput{MessageBody: text(1), MessageAttributes: textAttributes(strings.Split(names, "")...)}))
		}
	}},
	{"reserved attribute name", "InvalidParameterValue", func(p *probe) {
		p.noteResult(p.standard().trySend(sqs.SendMessageInput{MessageBody: text(1), MessageAttributes: textAttributes("AWS.x")}))
	}},
	{"group on a standard queue locks nothing", "ok; ok; tenant; 1", func(p *probe) {
		q := p.standard()
		for range 2 {
			p.noteResult(q.trySend(sqs.SendMessageInput{MessageBody: text(1), MessageGroupId: aws.String("tenant")}))
		}
		for _, m := range q.receiveWith(sqs.ReceiveMessageInput{MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"}}) {
			p.note("%s", m.Attributes["MessageGroupId"])
		}
		p.note("%d", len(q.receive()))
	}},
	{"FIFO send without its ids", "MissingParameter; InvalidParameterValue", func(p *probe) {
		q := p.fifo()
		p.noteResult(q.trySend(sqs.SendMessageInput{MessageBody: text(1), MessageDeduplicationId: text(1)}))
		p.noteResult(q.trySend(sqs.SendMessageInput{MessageBody: text(1), MessageGroupId: text(1)}))
	}},
	{"FIFO batch entry without its ids", "InvalidParameterValue; none", func(p *probe) {
		q := p.fifo()
		q.sendBatch(
			sendEntry{MessageBody: text(1), MessageGroupId: text(1), MessageDeduplicationId: text(1)},
			sendEntry{MessageBody: text(2), MessageGroupId: text(1)},
		)
		p.noteBodies(q.receive())
	}},
	{"malformed group id", "ok; InvalidParameterValue; InvalidParameterValue", func(p *probe) {
		q := p.fifo("ContentBasedDeduplication", "true")
		for _, group := range []*string{text(128), text(129), aws.String("a b")} {
			p.noteResult(q.trySend(sqs.SendMessageInput{MessageBody: group, MessageGroupId: group}))
		}
	}},
	{"delay on a FIFO message", "InvalidParameterValue", func(p *probe) {
		p.noteResult(p.fifo().trySend(sqs.SendMessageInput{MessageBody: text(1), MessageGroupId: text(1), MessageDeduplicationId: text(1), DelaySeconds: 1}))
	}},
	{"repeat is dropped, even after a delete", "1 ok; none", func(p *probe) {
		q := p.fifo().send("a1", "a1")
		q.deleteBatch(q.receive()...)
		p.noteBodies(q.send("a1").receive())
	}},
	{"content deduplication hashes only the body", "x xx", func(p *probe) {
		q := p.fifo("ContentBasedDeduplication", "true")
		for _, in := range []sqs.SendMessageInput{{MessageBody: text(1)}, {MessageBody: text(1), MessageAttributes: textAttributes("x")}, {MessageBody: text(2)}} {
			in.MessageGroupId = text(1)
			p.must(q.trySend(in))
		}
		p.noteBodies(q.receive())
	}},
}
