package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
)

const (
	// sendTimeout bounds one send, retries included.
	sendTimeout = 20 * time.Second
	// unsureDelay leaves room for a few runs in FIFO's five minutes of
	// deduplication. Shorter would spend a message's receives on an outage.
	unsureDelay = 30 * time.Second
)

// QueueConfig describes a [Queue] target. SQS and Queue are required; elsewhere zero
// means the default.
type QueueConfig struct {
	SQS poller.SQSClient
	// Queue gets the messages. It is a URL, an ARN or a name; a URL or an ARN
	// also sets the region.
	Queue string
	// Source is the route's queue. It lets [Queue.Ready] refuse a queue that
	// targets itself before any receive; [Queue.Handle] refuses that regardless.
	Source string
	// MaxMoves is how often one message may be moved. After that it is a
	// [poller.Permanent] failure. The default is 3.
	MaxMoves int
}

// Queue moves messages to another queue, with their bodies, attributes, groups
// and trace headers.
type Queue struct {
	client      poller.SQSClient
	ref, source settings.QueueRef
	maxMoves    int
	destination *cache[describedQueue]
}

// A describedQueue is a queue with what SQS says about it.
type describedQueue struct {
	*queue.Queue
	queue.Info
}

// NewQueue checks cfg and returns its target.
func NewQueue(cfg QueueConfig) (*Queue, error) {
	q := &Queue{client: cfg.SQS, maxMoves: cmp.Or(cfg.MaxMoves, settings.SQSMaxMoves.Default)}
	q.destination = newCache(q.lookUpTarget)
	var bad problems
	var err error
	if cfg.SQS == nil {
		bad.check("SQS", errors.New("not set"))
	}
	q.ref, err = settings.ParseQueue(cfg.Queue)
	bad.check("Queue", err)
	if cfg.Source != "" {
		q.source, err = settings.ParseQueue(cfg.Source)
		bad.check("Source", err)
	}
	if cfg.MaxMoves < 0 {
		bad.check("MaxMoves", fmt.Errorf("%d is negative", cfg.MaxMoves))
	}
	if len(bad) > 0 {
		return nil, errors.Join(bad...)
	}
	return q, nil
}

// Handle is a [poller.BatchHandler]. It sends the messages in as few calls as
// their size allows. Between FIFO queues a call holds one message of each
// group, since SQS may accept an entry after it refused an earlier one.
func (q *Queue) Handle(ctx context.Context, msgs []poller.Message) error {
	to, err := q.destination.get(ctx)
	if err != nil {
		return blameTarget(ctx, err)
	}
	entries := make([]parcel[queue.Outgoing], len(msgs))
	for i := range msgs {
		if msgs[i].QueueARN == to.ARN {
			return poller.Unavailable(errTargetsItself(to.ARN))
		}
		entries[i] = q.newEntry(&msgs[i], to.MaxBytes)
	}
	return sendSplit(ctx, entries, callLimit{queue.MaxBatch, queue.MaxMessageBytes}, q.send).Err()
}

// Ready checks that the queue exists and is not the source. After a success it
// makes no request.
func (q *Queue) Ready(ctx context.Context) error {
	_, err := q.destination.get(ctx)
	return err
}

// Probe makes the checks of [Queue.Ready] afresh. SQS has no way to test
// sqs:SendMessage without sending.
func (q *Queue) Probe(ctx context.Context) error {
	_, err := q.destination.replace(ctx, q.destination.value.Load(), 0)
	return err
}

func (q *Queue) send(ctx context.Context, parcels []parcel[queue.Outgoing]) (poller.Failures, error) {
	to := q.destination.value.Load()
	messages := make([]queue.Outgoing, len(parcels))
	for i, p := range parcels {
		messages[i] = p.payload
	}
	callCtx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	results, err := to.Send(callCtx, messages)
	switch {
	case err == nil:
	case !queue.RefusedContent(err):
		return nil, blameTarget(ctx, q.soonIfUnsure(err))
	case len(parcels) > 1:
		// One entry can spoil a whole call. Sent one by one, the others get through.
		return sendSplit(ctx, parcels, callLimit{parcels: 1}, q.send), nil
	default:
		results = []queue.Sent{{Err: err}}
	}
	failures := poller.Failures{}
	for i, p := range parcels {
		switch err := results[i].Err; {
		case err == nil:
		case queue.KindOf(err) != queue.Refused:
			failures[p.id] = poller.Unavailable(q.soonIfUnsure(err))
		case queue.RefusedContent(err) && p.size > to.MaxBytes:
			failures[p.id] = fmt.Errorf("%w: the message has %d bytes, and the queue takes %d", err, p.size, to.MaxBytes)
		default:
			failures[p.id] = err
		}
	}
	return failures, nil
}

// soonIfUnsure brings back a message that may have reached a FIFO queue while
// SQS would still drop its repeat. A dead letter's usual backoff is longer.
func (q *Queue) soonIfUnsure(err error) error {
	if q.ref.FIFO() && queue.Unsure(err) {
		return fmt.Errorf("%w; it may have arrived: %w", err, poller.RetryAfter(unsureDelay))
	}
	return err
}

func (q *Queue) lookUpTarget(ctx context.Context) (*describedQueue, error) {
	to, err := q.lookUp(ctx, q.ref)
	if err != nil {
		return nil, fmt.Errorf("target queue: %w", err)
	}
	if q.source.Name != q.ref.Name {
		return to, nil
	}
	// Namesakes may be in different regions or accounts. Only the ARNs tell.
	source, err := q.lookUp(ctx, q.source)
	if err != nil {
		return nil, fmt.Errorf("source queue: %w", err)
	}
	if source.ARN == to.ARN {
		return nil, errTargetsItself(to.ARN)
	}
	return to, nil
}

func (q *Queue) lookUp(ctx context.Context, ref settings.QueueRef) (*describedQueue, error) {
	found := queue.New(q.client, ref)
	info, err := found.Describe(ctx, ctx.Done())
	if err != nil {
		return nil, err
	}
	if info.ARN == "" {
		return nil, fmt.Errorf("sqs:GetQueueAttributes on queue %s gave no QueueArn", ref.Name)
	}
	return &describedQueue{found, info}, nil
}

func errTargetsItself(arn string) error {
	return &ConfigError{"Queue", fmt.Errorf("%s is the queue being read; a queue cannot target itself", arn)}
}
