// Package queue makes the SQS calls for one queue. It gives each call a timeout,
// counts it, and sorts its errors into those worth retrying and the rest.
package queue

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller/internal/sdkfix"
	"github.com/poller/poller/internal/settings"
)

// Limits of the service.
const (
	MaxBatch        = settings.MaxReceive
	MaxAttributes   = 10
	MaxMessageBytes = 1 << 20
	MaxVisibility   = 12 * time.Hour
	MaxWait         = 20 * time.Second
	// MaxHold stays clear of MaxVisibility, which SQS counts from the receive, on its own clock.
	MaxHold = MaxVisibility - time.Minute
)

const (
	// Shorter would cut off a TLS handshake on a small function.
	minCallTimeout = 500 * time.Millisecond
	// Longer would let one hung call outlast most leases.
	maxCallTimeout = 5 * time.Second
)

// Client is the part of the SDK's client in use.
type Client interface {
	GetQueueUrl(context.Context, *sqs.GetQueueUrlInput, ...func(*sqs.Options)) (*sqs.GetQueueUrlOutput, error)
	GetQueueAttributes(context.Context, *sqs.GetQueueAttributesInput, ...func(*sqs.Options)) (*sqs.GetQueueAttributesOutput, error)
	ReceiveMessage(context.Context, *sqs.ReceiveMessageInput, ...func(*sqs.Options)) (*sqs.ReceiveMessageOutput, error)
	DeleteMessage(context.Context, *sqs.DeleteMessageInput, ...func(*sqs.Options)) (*sqs.DeleteMessageOutput, error)
	DeleteMessageBatch(context.Context, *sqs.DeleteMessageBatchInput, ...func(*sqs.Options)) (*sqs.DeleteMessageBatchOutput, error)
	ChangeMessageVisibilityBatch(context.Context, *sqs.ChangeMessageVisibilityBatchInput, ...func(*sqs.Options)) (*sqs.ChangeMessageVisibilityBatchOutput, error)
	SendMessageBatch(context.Context, *sqs.SendMessageBatchInput, ...func(*sqs.Options)) (*sqs.SendMessageBatchOutput, error)
}

// A Queue is safe for concurrent use once [Queue.Describe] has succeeded.
type Queue struct {
	settings.QueueRef
	client Client

	receives, deletes, changes, others atomic.Int64
}

// Requests counts calls by kind.
type Requests struct {
	Receive, Delete, Visibility, Other int
}

// New returns the queue that ref names. It makes no call.
func New(client Client, ref settings.QueueRef) *Queue {
	return &Queue{QueueRef: ref, client: client}
}

// TakeRequests returns the calls made since it was last called.
func (q *Queue) TakeRequests() Requests {
	return Requests{
		Receive:    int(q.receives.Swap(0)),
		Delete:     int(q.deletes.Swap(0)),
		Visibility: int(q.changes.Swap(0)),
		Other:      int(q.others.Swap(0)),
	}
}

// options turns the SDK's retries off. They know nothing of the deadline, hide
// requests from the count, and share one token bucket, so that failed receives
// could use up the final flush's retries.
func (q *Queue) options(o *sqs.Options) {
	o.Retryer = aws.NopRetryer{}
	o.RetryMaxAttempts = 0
	o.HTTPClient = sdkfix.PlainBody(o.HTTPClient)
	o.Region = cmp.Or(q.Region, o.Region) // the SDK never takes it from a queue's URL
}

// attempt makes one counted request. Its error is an [*Error].
func attempt(ctx context.Context, queue string, act action, count *atomic.Int64, timeout time.Duration, request func(context.Context) error) error {
	err := ctx.Err()
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		count.Add(1)
		err = request(ctx)
	}
	if err != nil {
		return callError(act, queue, err)
	}
	return nil
}

// callTimeout leaves half of the remaining time for a retry.
func callTimeout(ctx context.Context) time.Duration { return timeoutUpTo(ctx, maxCallTimeout) }

func timeoutUpTo(ctx context.Context, longest time.Duration) time.Duration {
	deadline, ok := ctx.Deadline()
	if !ok {
		return longest
	}
	return min(max(time.Until(deadline)/2, minCallTimeout), longest)
}
