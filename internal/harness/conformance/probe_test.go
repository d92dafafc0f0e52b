package conformance

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
)

// client is what the SDK's client and pollertest.Server have in common.
type client interface {
	ChangeMessageVisibility(context.Context, *sqs.ChangeMessageVisibilityInput, ...func(*sqs.Options)) (*sqs.ChangeMessageVisibilityOutput, error)
	ChangeMessageVisibilityBatch(context.Context, *sqs.ChangeMessageVisibilityBatchInput, ...func(*sqs.Options)) (*sqs.ChangeMessageVisibilityBatchOutput, error)
	CreateQueue(context.Context, *sqs.CreateQueueInput, ...func(*sqs.Options)) (*sqs.CreateQueueOutput, error)
	DeleteMessage(context.Context, *sqs.DeleteMessageInput, ...func(*sqs.Options)) (*sqs.DeleteMessageOutput, error)
	DeleteMessageBatch(context.Context, *sqs.DeleteMessageBatchInput, ...func(*sqs.Options)) (*sqs.DeleteMessageBatchOutput, error)
	DeleteQueue(context.Context, *sqs.DeleteQueueInput, ...func(*sqs.Options)) (*sqs.DeleteQueueOutput, error)
	GetQueueAttributes(context.Context, *sqs.GetQueueAttributesInput, ...func(*sqs.Options)) (*sqs.GetQueueAttributesOutput, error)
	GetQueueUrl(context.Context, *sqs.GetQueueUrlInput, ...func(*sqs.Options)) (*sqs.GetQueueUrlOutput, error)
	ReceiveMessage(context.Context, *sqs.ReceiveMessageInput, ...func(*sqs.Options)) (*sqs.ReceiveMessageOutput, error)
	SendMessage(context.Context, *sqs.SendMessageInput, ...func(*sqs.Options)) (*sqs.SendMessageOutput, error)
	SendMessageBatch(context.Context, *sqs.SendMessageBatchInput, ...func(*sqs.Options)) (*sqs.SendMessageBatchOutput, error)
	SetQueueAttributes(context.Context, *sqs.SetQueueAttributesInput, ...func(*sqs.Options)) (*sqs.SetQueueAttributesOutput, error)
}

// Visibility timeouts, in seconds, far enough apart for a busy server.
const (
	brief = 1
	long  = 120
)

// outlast waits until a timeout of that many seconds has surely ended. Against
// a live server there is no other clock than the real one.
func outlast(seconds int) { time.Sleep(time.Duration(seconds+2) * time.Second) }

// probe makes a behaviour's queues and takes its notes.
type probe struct {
	t     *testing.T
	sqs   client
	notes []string
}

func (p *probe) seen() string { return strings.Join(p.notes, "; ") }

func (p *probe) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

// noteResult notes "ok", or the error's code without its prefix.
func (p *probe) noteResult(err error) { p.note("%s", p.result(err)) }

func (p *probe) result(err error) string {
	if err == nil {
		return "ok"
	}
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		p.t.Fatalf("no answer from the server: %v", err)
	}
	// The prefix is held once, by "missing queue", and not by every behaviour.
	return api.ErrorCode()[strings.LastIndexAny(api.ErrorCode(), ".#")+1:]
}

// noteType notes the SDK's type for the error.
func (p *probe) noteType(err error) {
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		p.noteResult(err)
		return
	}
	p.note("%s", reflect.TypeOf(api).Elem().Name())
}

// noteBatch notes how many entries were accepted, and why the others failed.
func (p *probe) noteBatch(accepted int, failed []types.BatchResultErrorEntry) {
	text := fmt.Sprintf("%d ok", accepted)
	for _, f := range failed {
		fault := "server"
		if f.SenderFault {
			fault = "sender"
		}
		text += fmt.Sprintf(", %s (%s)", aws.ToString(f.Code), fault)
	}
	p.note("%s", text)
}

// noteBodies notes the bodies in order, or "none".
func (p *probe) noteBodies(messages []types.Message) {
	var bodies []string
	for _, m := range messages {
		bodies = append(bodies, *m.Body)
	}
	p.note("%s", cmp.Or(strings.Join(bodies, " "), "none"))
}

func (p *probe) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

type queue struct {
	*probe
	ctx  context.Context
	name string
	url  *string
	fifo bool
}

// standard creates a queue with the given attribute names and values.
func (p *probe) standard(attributes ...string) queue { return p.create("", attributes) }

func (p *probe) fifo(attributes ...string) queue {
	return p.create(".fifo", append(attributes, "FifoQueue", "true"))
}

func (p *probe) create(suffix string, pairs []string) queue {
	q := queue{probe: p, ctx: p.t.Context(), name: "poller-conformance-" + rand.Text() + suffix, fifo: suffix != ""}
	attributes := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		attributes[pair[0]] = pair[1]
	}
	out, err := p.sqs.CreateQueue(q.ctx, &sqs.CreateQueueInput{QueueName: &q.name, Attributes: attributes})
	p.must(err)
	q.url = out.QueueUrl
	p.t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(q.ctx), time.Minute)
		defer cancel()
		if _, err := p.sqs.DeleteQueue(ctx, &sqs.DeleteQueueInput{QueueUrl: q.url}); err != nil {
			p.t.Errorf("queue %s is left behind: %v", q.name, err)
		}
	})
	return q
}

func (q queue) attribute(name types.QueueAttributeName) string {
	out, err := q.sqs.GetQueueAttributes(q.ctx, &sqs.GetQueueAttributesInput{QueueUrl: q.url, AttributeNames: []types.QueueAttributeName{name}})
	q.must(err)
	return out.Attributes[string(name)]
}

// asTarget is a redrive policy that makes q the dead-letter queue.
func (q queue) asTarget(maxReceives int) string {
	return fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":"%d"}`, q.attribute("QueueArn"), maxReceives)
}

// send sends each body. On FIFO a body's first letter is its group.
func (q queue) send(bodies ...string) queue {
	for _, body := range bodies {
		in := sqs.SendMessageInput{MessageBody: &body}
		if q.fifo {
			in.MessageGroupId, in.MessageDeduplicationId = aws.String(body[:1]), &body
		}
		q.must(q.trySend(in))
	}
	return q
}

func (q queue) trySend(in sqs.SendMessageInput) error {
	in.QueueUrl = q.url
	_, err := q.sqs.SendMessage(q.ctx, &in)
	return err
}

func (q queue) tryReceive(in sqs.ReceiveMessageInput) ([]types.Message, error) {
	in.QueueUrl, in.WaitTimeSeconds = q.url, cmp.Or(in.WaitTimeSeconds, 2) // AWS's short polls can be falsely empty
	out, err := q.sqs.ReceiveMessage(q.ctx, &in)
	if err != nil {
		return nil, err
	}
	return out.Messages, nil
}

func (q queue) receiveWith(in sqs.ReceiveMessageInput) []types.Message {
	messages, err := q.tryReceive(in)
	q.must(err)
	return messages
}

// receive is one long poll, whose messages stay hidden to the behaviour's end.
func (q queue) receive() []types.Message {
	return q.receiveWith(sqs.ReceiveMessageInput{MaxNumberOfMessages: 10, VisibilityTimeout: long})
}

// hold receives exactly n messages, with their attributes.
func (q queue) hold(n int, visibility int32) []types.Message {
	var held []types.Message
	for len(held) < n {
		more := q.receiveWith(sqs.ReceiveMessageInput{
			MaxNumberOfMessages: int32(n - len(held)), VisibilityTimeout: visibility, WaitTimeSeconds: 10,
			MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"}, MessageAttributeNames: []string{"All"},
		})
		if len(more) == 0 {
			q.t.Fatalf("received %d of %d messages, after: %s", len(held), n, q.seen())
		}
		held = append(held, more...)
	}
	return held
}

func (q queue) delete(m types.Message) error {
	_, err := q.sqs.DeleteMessage(q.ctx, &sqs.DeleteMessageInput{QueueUrl: q.url, ReceiptHandle: m.ReceiptHandle})
	return err
}

func (q queue) change(m types.Message, seconds int32) error {
	_, err := q.sqs.ChangeMessageVisibility(q.ctx, &sqs.ChangeMessageVisibilityInput{QueueUrl: q.url, ReceiptHandle: m.ReceiptHandle, VisibilityTimeout: seconds})
	return err
}

// deleteBatch notes its result.
func (q queue) deleteBatch(messages ...types.Message) {
	in := &sqs.DeleteMessageBatchInput{QueueUrl: q.url}
	for i, m := range messages {
		in.Entries = append(in.Entries, types.DeleteMessageBatchRequestEntry{Id: aws.String(strconv.Itoa(i)), ReceiptHandle: m.ReceiptHandle})
	}
	if out, err := q.sqs.DeleteMessageBatch(q.ctx, in); err != nil {
		q.noteResult(err)
	} else {
		q.noteBatch(len(out.Successful), out.Failed)
	}
}

// changeBatch notes its result.
func (q queue) changeBatch(seconds int32, messages ...types.Message) {
	in := &sqs.ChangeMessageVisibilityBatchInput{QueueUrl: q.url}
	for i, m := range messages {
		in.Entries = append(in.Entries, types.ChangeMessageVisibilityBatchRequestEntry{
			Id: aws.String(strconv.Itoa(i)), ReceiptHandle: m.ReceiptHandle, VisibilityTimeout: seconds,
		})
	}
	if out, err := q.sqs.ChangeMessageVisibilityBatch(q.ctx, in); err != nil {
		q.noteResult(err)
	} else {
		q.noteBatch(len(out.Successful), out.Failed)
	}
}

// sendBatch notes its result.
func (q queue) sendBatch(entries ...types.SendMessageBatchRequestEntry) {
	for i := range entries {
		entries[i].Id = aws.String(strconv.Itoa(i))
	}
	if out, err := q.sqs.SendMessageBatch(q.ctx, &sqs.SendMessageBatchInput{QueueUrl: q.url, Entries: entries}); err != nil {
		q.noteResult(err)
	} else {
		q.noteBatch(len(out.Successful), out.Failed)
	}
}
