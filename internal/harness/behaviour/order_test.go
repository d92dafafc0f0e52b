package behaviour

import (
	"context"
	"flag"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/harness/turns"
	"github.com/poller/poller/pollertest"
)

var orderSeed = flag.Uint64("order", 0, "seeds the order of a schedule's events within one instant")

// An order gives a schedule's calls and requests their turns, so that its figures repeat.
type order struct {
	turns               *turns.Giver
	processes, requests int
}

func newOrder() *order { return &order{turns: turns.New(*orderSeed)} }

// join takes a new process's route, and returns its client.
func (o *order) join(server *pollertest.Server, route *poller.Route) orderedSQS {
	o.processes++
	name := strconv.Itoa(o.processes)
	inTurn := func(first poller.Message, call func() error) error {
		o.turns.Await(name + first.ID)
		defer o.turns.Await(name + first.ID)
		return call()
	}
	if handle := route.Handler; handle != nil {
		route.Handler = func(ctx context.Context, m poller.Message) error {
			return inTurn(m, func() error { return handle(ctx, m) })
		}
	}
	if handle := route.BatchHandler; handle != nil {
		route.BatchHandler = func(ctx context.Context, msgs []poller.Message) error {
			return inTurn(msgs[0], func() error { return handle(ctx, msgs) })
		}
	}
	return orderedSQS{server, o, name}
}

// drainInOrder is drain, for a test whose counts depend on the order of events in one instant.
func (f *fixture) drainInOrder(route poller.Route) poller.RouteReport {
	f.Helper()
	o := newOrder()
	defer o.turns.Stop()
	f.fault = func(c pollertest.Call, _ int) pollertest.Fault {
		o.arrive(c)
		return pollertest.Fault{}
	}
	cfg := f.config(route)
	cfg.SQS = o.join(f.server, &cfg.Routes[0])
	return f.tick(f.build(cfg), time.Minute)
}

type turnKey struct{}

// arrive takes a request as it reaches the server.
func (o *order) arrive(c pollertest.Call) {
	if name, ok := c.Context.Value(turnKey{}).(string); ok {
		o.turns.Await(name)
	}
}

// orderedSQS covers the requests that a process makes side by side.
type orderedSQS struct {
	*pollertest.Server
	order   *order
	process string
}

// begin takes what tells a request from others of the same instant.
func (c orderedSQS) begin(ctx context.Context, what string) (_ context.Context, end func()) {
	c.order.turns.Await(c.process + what)
	c.order.requests++
	name := "request " + strconv.Itoa(c.order.requests)
	return context.WithValue(ctx, turnKey{}, name), func() { c.order.turns.Await(name) }
}

func (c orderedSQS) ReceiveMessage(ctx context.Context, in *sqs.ReceiveMessageInput, _ ...func(*sqs.Options)) (*sqs.ReceiveMessageOutput, error) {
	ctx, end := c.begin(ctx, fmt.Sprint("receive", in.MaxNumberOfMessages, in.WaitTimeSeconds))
	defer end()
	return c.Server.ReceiveMessage(ctx, in)
}

func (c orderedSQS) DeleteMessageBatch(ctx context.Context, in *sqs.DeleteMessageBatchInput, _ ...func(*sqs.Options)) (*sqs.DeleteMessageBatchOutput, error) {
	ctx, end := c.begin(ctx, "delete"+*in.Entries[0].ReceiptHandle)
	defer end()
	return c.Server.DeleteMessageBatch(ctx, in)
}

func (c orderedSQS) ChangeMessageVisibilityBatch(ctx context.Context, in *sqs.ChangeMessageVisibilityBatchInput, _ ...func(*sqs.Options)) (*sqs.ChangeMessageVisibilityBatchOutput, error) {
	ctx, end := c.begin(ctx, "change"+*in.Entries[0].ReceiptHandle)
	defer end()
	return c.Server.ChangeMessageVisibilityBatch(ctx, in)
}

func (c orderedSQS) GetQueueAttributes(ctx context.Context, in *sqs.GetQueueAttributesInput, _ ...func(*sqs.Options)) (*sqs.GetQueueAttributesOutput, error) {
	ctx, end := c.begin(ctx, "describe")
	defer end()
	return c.Server.GetQueueAttributes(ctx, in)
}
