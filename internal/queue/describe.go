package queue

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// defaultVisibility stands in for a timeout of zero, under which nothing could be held.
const defaultVisibility = 30 * time.Second

// Info is what the poller needs to know of a queue's attributes.
type Info struct {
	ARN        string
	Visibility time.Duration
	Retention  time.Duration
	// DeadLetter is the name of the dead-letter queue. MaxReceives is 0 without one.
	DeadLetter, DeadLetterARN string
	MaxReceives               int
	MaxBytes                  int
	// CallLimited is set where SQS allows only 300 calls a second for each action.
	CallLimited bool
	// Depth is roughly how many messages were waiting. InFlight and Delayed
	// count the hidden ones.
	Depth, InFlight, Delayed int
	// Date is SQS's own clock at the answer, cut to the second; zero if it gave none.
	Date time.Time
}

// Describe reads the queue's attributes, and the first time finds its URL. It
// retries until quit is closed.
func (q *Queue) Describe(ctx context.Context, quit <-chan struct{}) (info Info, err error) {
	if q.URL == "" {
		if err := q.locate(ctx, quit); err != nil {
			return Info{}, err
		}
	}
	// Naming a FIFO attribute is an error on a standard queue, so ask for all.
	in := &sqs.GetQueueAttributesInput{QueueUrl: &q.URL, AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameAll}}
	err = retry(quit, deadlineOf(ctx), func() error {
		return attempt(ctx, q.Name, actDescribe, &q.others, callTimeout(ctx), func(ctx context.Context) error {
			out, err := q.client.GetQueueAttributes(ctx, in, q.options)
			if err == nil {
				info = q.parseInfo(out.Attributes)
				info.Date, _ = awsmiddleware.GetServerTime(out.ResultMetadata)
			}
			return err
		})
	})
	return info, err
}

func (q *Queue) locate(ctx context.Context, quit <-chan struct{}) error {
	in := &sqs.GetQueueUrlInput{QueueName: &q.Name}
	if q.Account != "" {
		in.QueueOwnerAWSAccountId = &q.Account
	}
	return retry(quit, deadlineOf(ctx), func() error {
		return attempt(ctx, q.Name, actLocate, &q.others, callTimeout(ctx), func(ctx context.Context) error {
			out, err := q.client.GetQueueUrl(ctx, in, q.options)
			if err == nil {
				q.URL = aws.ToString(out.QueueUrl)
			}
			return err
		})
	})
}

// Sources returns the URLs of the queues whose dead letters come here, up to
// the thousand that SQS lists. It needs a client that can ask, as the SDK's can:
// [Client] is implemented by users, and cannot grow.
func (q *Queue) Sources(ctx context.Context) (urls []string, err error) {
	client, ok := q.client.(sqs.ListDeadLetterSourceQueuesAPIClient)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	err = retry(ctx.Done(), deadlineOf(ctx), func() error {
		return attempt(ctx, q.Name, actSources, &q.others, callTimeout(ctx), func(ctx context.Context) error {
			out, err := client.ListDeadLetterSourceQueues(ctx, &sqs.ListDeadLetterSourceQueuesInput{QueueUrl: &q.URL}, q.options)
			if err == nil {
				urls = out.QueueUrls
			}
			return err
		})
	})
	return urls, err
}

func (q *Queue) parseInfo(attrs map[string]string) Info {
	number := func(name string, fallback int) int {
		if n, err := strconv.Atoi(attrs[name]); err == nil && n > 0 {
			return n
		}
		return fallback
	}
	info := Info{
		ARN:         attrs["QueueArn"],
		Visibility:  time.Duration(number("VisibilityTimeout", int(defaultVisibility.Seconds()))) * time.Second,
		Retention:   time.Duration(number("MessageRetentionPeriod", 0)) * time.Second,
		MaxBytes:    number("MaximumMessageSize", MaxMessageBytes),
		CallLimited: q.FIFO() && attrs["FifoThroughputLimit"] != "perMessageGroupId",
		Depth:       number("ApproximateNumberOfMessages", 0),
		InFlight:    number("ApproximateNumberOfMessagesNotVisible", 0),
		Delayed:     number("ApproximateNumberOfMessagesDelayed", 0),
	}
	var policy struct {
		DeadLetterTargetArn string
		MaxReceiveCount     json.Number // a number or a string, as whoever set it wrote it
	}
	if json.Unmarshal([]byte(attrs["RedrivePolicy"]), &policy) == nil && policy.DeadLetterTargetArn != "" {
		info.DeadLetterARN = policy.DeadLetterTargetArn
		info.DeadLetter = policy.DeadLetterTargetArn[strings.LastIndex(policy.DeadLetterTargetArn, ":")+1:]
		info.MaxReceives, _ = strconv.Atoi(policy.MaxReceiveCount.String())
	}
	return info
}
