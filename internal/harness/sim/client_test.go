package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// A client is all of the world that a process can touch. It writes down each
// request, and lets none through once the process is dead.
type client struct {
	*world
	process *process
}

var errDead = errors.New("the process is dead")

// maxRequests ends a spin, which could otherwise hold virtual time still. It is for
// each stretch of patience, and beside what each handler call and each delivery's lease may take.
const maxRequests = 5000

type requestKey struct{}

// A claim is an entry of a delete or a change.
type claim struct {
	handle string
	hide   time.Duration
}

// send makes one request. The server's hooks find it in the context.
func send[In, Out, Option any](ctx context.Context, c client, kind callKind, queue string, handles []claim,
	method func(context.Context, In, ...Option) (*Out, error), in In,
) (*Out, *request, error) {
	name := fmt.Sprint(c.process.name, kind, queue, handles, asksFor(in))
	c.turns.Await(name)
	r := c.begin(kind, queue, handles)
	if r == nil {
		<-ctx.Done()
		c.turns.Await(name)
		return nil, nil, errDead
	}
	out, err := method(context.WithValue(ctx, requestKey{}, r), in)
	c.turns.Await(r.name)
	c.locked(func() { r.end, r.err = c.now(), err })
	return out, r, err
}

// asksFor tells a process's polls apart.
func asksFor[In any](in In) [2]int32 {
	if poll, ok := any(in).(*sqs.ReceiveMessageInput); ok {
		return [2]int32{poll.MaxNumberOfMessages, poll.WaitTimeSeconds}
	}
	return [2]int32{}
}

func (c client) begin(kind callKind, queue string, handles []claim) *request {
	c.mu.Lock()
	defer c.mu.Unlock()
	run := c.process.current
	switch {
	case c.process.died != never:
		return nil
	case run == nil:
		c.violate("silent after return", "a %s request at %v, between runs", kind, c.now().at)
		return nil
	}
	r := &request{kind: kind, start: c.now(), end: never}
	r.name = fmt.Sprint("request ", r.start.order)
	if kind == metrics {
		run.metrics = append(run.metrics, r)
		return r
	}
	r.route = run.routeFor(queue)
	if r.route.requests = append(r.route.requests, r); len(r.route.requests) > maxRequests*(1+int((r.start.at-run.start.at)/patience))+2*len(r.route.calls)+20*len(r.route.deliveries) {
		c.violate("no spinning", "%v made over %d requests", r.route, maxRequests)
		run.killed, c.process.died = true, c.now()
	}
	for i, claim := range handles {
		d := c.byHandle[claim.handle]
		if r.deliveries = append(r.deliveries, d); kind == deletes {
			d.deletes = append(d.deletes, entry{request: r, index: i})
		} else {
			d.changes = append(d.changes, entry{r, i, claim.hide})
		}
	}
	return r
}

// routeFor takes the name or URL of a queue, or of its dead-letter queue.
func (r *run) routeFor(queue string) *route {
	name := queue[strings.LastIndexByte(queue, '/')+1:]
	return r.routes[name[1]-'0']
}

func (c client) ReceiveMessage(ctx context.Context, in *sqs.ReceiveMessageInput, _ ...func(*sqs.Options)) (*sqs.ReceiveMessageOutput, error) {
	out, r, err := send(ctx, c, receives, *in.QueueUrl, nil, c.server.ReceiveMessage, in)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process.died != never {
		return nil, errDead
	}
	for i, raw := range out.Messages {
		d := &delivery{message: c.byBody[*raw.Body], handle: *raw.ReceiptHandle, cycle: r, visibility: r.call.Visibility}
		d.receiveCount, _ = strconv.Atoi(raw.Attributes["ApproximateReceiveCount"])
		c.byHandle[*raw.ReceiptHandle] = d
		if slices.ContainsFunc(out.Messages[i+1:], func(later types.Message) bool { return *later.MessageId == *raw.MessageId }) {
			continue // twice in one answer counts once, under the later handle
		}
		d.record()
	}
	r.deliveries = r.brought
	return out, nil
}

func (d *delivery) record() {
	r := d.cycle
	d.deliveries, r.brought, r.route.deliveries = append(d.deliveries, d), append(r.brought, d), append(r.route.deliveries, d)
}

func (c client) DeleteMessage(ctx context.Context, in *sqs.DeleteMessageInput, _ ...func(*sqs.Options)) (*sqs.DeleteMessageOutput, error) {
	out, _, err := send(ctx, c, deletes, *in.QueueUrl, []claim{{handle: *in.ReceiptHandle}}, c.server.DeleteMessage, in)
	return out, err
}

func (c client) DeleteMessageBatch(ctx context.Context, in *sqs.DeleteMessageBatchInput, _ ...func(*sqs.Options)) (*sqs.DeleteMessageBatchOutput, error) {
	var handles []claim
	for _, e := range in.Entries {
		handles = append(handles, claim{handle: *e.ReceiptHandle})
	}
	out, _, err := send(ctx, c, deletes, *in.QueueUrl, handles, c.server.DeleteMessageBatch, in)
	return out, err
}

func (c client) ChangeMessageVisibilityBatch(ctx context.Context, in *sqs.ChangeMessageVisibilityBatchInput, _ ...func(*sqs.Options)) (*sqs.ChangeMessageVisibilityBatchOutput, error) {
	var handles []claim
	for _, e := range in.Entries {
		handles = append(handles, claim{*e.ReceiptHandle, time.Duration(e.VisibilityTimeout) * sec})
	}
	out, _, err := send(ctx, c, changes, *in.QueueUrl, handles, c.server.ChangeMessageVisibilityBatch, in)
	return out, err
}

// resume makes a new delivery of a message that the log says is resumed, under the
// handle and by the change that the process last had an answer about.
func (c client) resume(m *message) {
	var kept *delivery
	by := entry{request: &request{}}
	for _, d := range m.deliveries {
		for _, e := range d.changes {
			if e.route.process == c.process && e.end != never && by.end.before(e.end) {
				kept, by = d, e
			}
		}
	}
	if kept == nil || !by.confirmed() {
		c.violate("kept is confirmed", "%v was resumed at %v, with no word from SQS", m, c.now().at)
	}
	if kept != nil {
		d := &delivery{message: m, handle: kept.handle, cycle: by.request, receiveCount: kept.receiveCount, visibility: by.hide, kept: kept, first: kept.receipt()}
		kept.resumption, c.byHandle[d.handle] = d, d
		d.record()
	}
}

func (c client) SendMessageBatch(ctx context.Context, in *sqs.SendMessageBatchInput, _ ...func(*sqs.Options)) (*sqs.SendMessageBatchOutput, error) {
	out, r, err := send(ctx, c, sends, *in.QueueUrl, nil, c.server.SendMessageBatch, in)
	if r == nil {
		return out, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, e := range r.call.Entries {
		if m := c.byBody[*in.Entries[i].MessageBody]; m != nil && e.MessageID != "" && m.copied == never {
			m.copied = r.end
		}
	}
	return out, err
}

func (c client) GetQueueUrl(ctx context.Context, in *sqs.GetQueueUrlInput, _ ...func(*sqs.Options)) (*sqs.GetQueueUrlOutput, error) { //nolint:revive // The SDK's name.
	out, _, err := send(ctx, c, lookups, *in.QueueName, nil, c.server.GetQueueUrl, in)
	return out, err
}

func (c client) GetQueueAttributes(ctx context.Context, in *sqs.GetQueueAttributesInput, _ ...func(*sqs.Options)) (*sqs.GetQueueAttributesOutput, error) {
	out, _, err := send(ctx, c, lookups, *in.QueueUrl, nil, c.server.GetQueueAttributes, in)
	return out, err
}

func (c client) PutMetricData(ctx context.Context, in *cloudwatch.PutMetricDataInput, _ ...func(*cloudwatch.Options)) (*cloudwatch.PutMetricDataOutput, error) {
	out, _, err := send(ctx, c, metrics, "", nil, c.server.PutMetricData, in)
	return out, err
}
