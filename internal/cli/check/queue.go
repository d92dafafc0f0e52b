// Package check looks at a queue without receiving from it, and says what
// seems unwise.
package check

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
)

// Timeout bounds each look at a queue or a target.
const Timeout = 10 * time.Second

// A Queue is what SQS says of a queue. Its counts are approximate.
type Queue struct {
	Name string `json:"name"`
	// Error says why the rest is unknown.
	Error            string `json:"error,omitempty"`
	Waiting          int    `json:"waiting"`
	InFlight         int    `json:"inFlight"`
	Delayed          int    `json:"delayed"`
	RetentionSeconds int    `json:"retentionSeconds"`
	// MaxReceiveCount and DeadLetter are the redrive policy, if there is one.
	MaxReceiveCount int    `json:"maxReceiveCount,omitempty"`
	DeadLetter      *Queue `json:"deadLetter,omitempty"`

	fifo, missing bool
	// These are what it takes to change the redrive policy.
	url, region, endpoint, deadLetterARN string
	// These are looked up only for a queue without a dead-letter queue.
	holdsDeadLetters, sourcesUnknown bool
}

// Inspect describes a queue and its dead-letter queue.
func Inspect(ctx context.Context, client queue.Client, ref settings.QueueRef) Queue {
	remote := queue.New(client, ref)
	q, info := describe(ctx, remote)
	if q.Error != "" {
		return q
	}
	if info.DeadLetter == "" {
		ctx, cancel := context.WithTimeout(ctx, Timeout)
		defer cancel()
		sources, err := remote.Sources(ctx)
		q.holdsDeadLetters, q.sourcesUnknown = len(sources) > 0, err != nil
		return q
	}
	own, _ := settings.ParseQueue(info.ARN)
	q.url, q.region, q.deadLetterARN = remote.URL, cmp.Or(ref.Region, own.Region), info.DeadLetterARN
	if sdk, ok := client.(*sqs.Client); ok {
		q.endpoint = aws.ToString(sdk.Options().BaseEndpoint)
	}
	q.MaxReceiveCount = info.MaxReceives
	deadRef, err := settings.ParseQueue(info.DeadLetterARN)
	if err != nil {
		q.DeadLetter = &Queue{Error: "cannot read the redrive policy: " + err.Error()}
		return q
	}
	dead, _ := describe(ctx, queue.New(client, deadRef))
	q.DeadLetter = &dead
	return q
}

// Depth returns how many messages are waiting, or 0 if SQS does not say.
func Depth(ctx context.Context, client queue.Client, ref settings.QueueRef) int {
	q, _ := describe(ctx, queue.New(client, ref))
	return q.Waiting
}

func describe(ctx context.Context, q *queue.Queue) (Queue, queue.Info) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	info, err := q.Describe(ctx, ctx.Done())
	if err != nil {
		return Queue{Name: q.Name, Error: err.Error(), missing: queue.Missing(err)}, info
	}
	return Queue{
		Name: q.Name, Waiting: info.Depth, InFlight: info.InFlight, Delayed: info.Delayed,
		RetentionSeconds: int(info.Retention.Seconds()), fifo: q.FIFO(),
	}, info
}
