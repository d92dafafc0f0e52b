package queue

import (
	"context"
	"crypto/rand"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

var (
	allAttributes       = []string{"All"}
	allSystemAttributes = []types.MessageSystemAttributeName{types.MessageSystemAttributeNameAll}
)

// A Poll is one logical receive.
type Poll struct {
	Max              int
	Wait, Visibility time.Duration
	// LastStart is the latest time for a retry; zero means any.
	LastStart time.Time
	// Retrying, if not nil, is set once an attempt has failed.
	Retrying *atomic.Bool
}

// Receive long-polls, and retries until quit is closed. It never cuts a poll
// short, since SQS would go on assigning messages to the dead call.
func (q *Queue) Receive(ctx context.Context, quit <-chan struct{}, p Poll) (messages []types.Message, err error) {
	in := sqs.ReceiveMessageInput{
		QueueUrl:                    &q.URL,
		MaxNumberOfMessages:         int32(p.Max),
		VisibilityTimeout:           seconds(p.Visibility),
		MessageAttributeNames:       allAttributes,
		MessageSystemAttributeNames: allSystemAttributes,
	}
	if q.FIFO() {
		// A retry under the same id recovers a lost answer, whose groups would stay locked.
		in.ReceiveRequestAttemptId = aws.String(rand.Text())
	}
	wait := p.Wait
	err = retry(quit, p.LastStart, func() error {
		in := in
		in.WaitTimeSeconds = seconds(wait)
		timeout := wait + callTimeout(ctx)
		wait = time.Second // LastStart leaves room for no more
		return attempt(ctx, q.Name, actReceive, &q.receives, timeout, func(ctx context.Context) error {
			out, err := q.client.ReceiveMessage(ctx, &in, q.options)
			if err == nil {
				messages = out.Messages
			} else if p.Retrying != nil {
				p.Retrying.Store(true)
			}
			return err
		})
	})
	return messages, err
}

// Size is what a message counts for against SQS's size limit.
func Size(body string, attributes map[string]types.MessageAttributeValue) int {
	size := len(body)
	for name, value := range attributes {
		size += len(name) + len(aws.ToString(value.DataType)) + len(aws.ToString(value.StringValue)) + len(value.BinaryValue)
	}
	return size
}

// seconds rounds up, so that a short delay does not become a release.
func seconds(d time.Duration) int32 { return int32((d + time.Second - 1) / time.Second) }
