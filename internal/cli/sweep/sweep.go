// Package sweep goes once over the messages that a queue holds at the start. It
// keeps each hidden, so as to get to the next, and at the end releases all that
// it has not deleted. Of those it remembers ids and receipt handles, not bodies.
package sweep

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/filter"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
)

// DefaultVisibility is how long a killed sweep leaves messages hidden. Shorter
// would cost a long sweep more extensions.
const DefaultVisibility = 5 * time.Minute

// A Queue is a queue as it was at the start of a sweep.
type Queue struct {
	*queue.Queue
	queue.Info
	// Start is the start on SQS's clock. A message sent later is a newcomer.
	Start time.Time
	// started is a local time by which SQS's clock has passed Start.
	started time.Time
}

// Open looks the queue up, and fixes the start.
func Open(ctx context.Context, client queue.Client, ref settings.QueueRef) (*Queue, error) {
	found := queue.New(client, ref)
	info, err := found.Describe(ctx, ctx.Done())
	if err != nil {
		return nil, err
	}
	now := time.Now()
	if info.Date.IsZero() {
		return &Queue{found, info, now, now.Add(time.Millisecond)}, nil
	}
	// The local clock may be far off, and SQS's comes in whole seconds.
	return &Queue{found, info, info.Date.Add(time.Second - time.Millisecond), now.Add(time.Second)}, nil
}

// CheckHarmless fails if looking at the queue could dead-letter its messages.
func (q *Queue) CheckHarmless() error {
	if q.MaxReceives == 0 {
		return nil
	}
	return fmt.Errorf("%s has a redrive policy: looking at a message spends one of its %d receives, and after the last it goes to %s; add --force to go on",
		q.Name, q.MaxReceives, q.DeadLetter)
}

// Config says what to do with the messages.
type Config struct {
	// Filter chooses the messages for Handle. Nil chooses all.
	Filter *filter.Filter
	// Handle gets each chosen message once, those of a FIFO group in order. Its
	// context ends when the sweep is stopped. A message that fails stays, and so
	// does the rest of its group. A [poller.Unavailable] failure ends the sweep.
	Handle func(context.Context, []poller.Message) poller.Failures
	// Delete deletes the messages for which Handle succeeds.
	Delete bool
	// Overtake lets a FIFO message be chosen although an earlier one of its group was not.
	Overtake bool
	// Lanes is the most messages, or FIFO groups, in one call of Handle. The default is ten.
	Lanes int
	// Concurrency is the most calls of Handle at once. The default is one.
	Concurrency int
	// Visibility is how long a message is hidden at a time.
	Visibility time.Duration
	// Progress, if set, gets the counts as they change. It must not block.
	Progress func(Result)
}

// Run sweeps the queue. However it ends, it first releases what it holds. An
// ended context is no error: see [Result.Stopped].
func (q *Queue) Run(ctx context.Context, cfg Config) (Result, error) {
	cfg.Lanes = cmp.Or(cfg.Lanes, queue.MaxBatch)
	cfg.Concurrency = cmp.Or(cfg.Concurrency, 1)
	cfg.Visibility = cmp.Or(cfg.Visibility, DefaultVisibility)
	if cfg.Delete {
		// What Handle sends may die and come back, and must then be a newcomer.
		select {
		case <-time.After(time.Until(q.started)):
		case <-ctx.Done():
		}
	}
	return newLoop(ctx, q, cfg).run()
}

func (q *Queue) message(raw *types.Message) poller.Message {
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(raw.Attributes[name], 10, 64)
		return n
	}
	m := poller.Message{
		ID: aws.ToString(raw.MessageId), Body: aws.ToString(raw.Body), Attributes: raw.MessageAttributes,
		Group: raw.Attributes["MessageGroupId"], ReceiveCount: int(number("ApproximateReceiveCount")),
		Queue: q.Name, QueueARN: q.ARN, Raw: *raw,
	}
	if sent := number("SentTimestamp"); sent > 0 {
		m.SentAt = time.UnixMilli(sent).UTC()
	}
	return m
}
