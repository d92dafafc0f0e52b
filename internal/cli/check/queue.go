// Package check looks at a queue without receiving from it, and says what
// seems unwise.
package check

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"

	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
)

// Timeout bounds each look at a queue or a target.
const Timeout = 10 * time.Second

// Client is the part of SQS that a check calls. None of it touches a message.
type Client interface {
	GetQueueUrl(context.Context, *sqs.GetQueueUrlInput, ...func(*sqs.Options)) (*sqs.GetQueueUrlOutput, error)
	GetQueueAttributes(context.Context, *sqs.GetQueueAttributesInput, ...func(*sqs.Options)) (*sqs.GetQueueAttributesOutput, error)
}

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
}

// Inspect describes a queue and its dead-letter queue.
func Inspect(ctx context.Context, client Client, ref settings.QueueRef) Queue {
	q, policyText := describe(ctx, client, ref)
	if policyText == "" {
		return q
	}
	var policy struct {
		DeadLetterTargetArn string
		MaxReceiveCount     json.Number // SQS gives a number or a string
	}
	err := json.Unmarshal([]byte(policyText), &policy)
	deadRef, refErr := settings.ParseQueue(policy.DeadLetterTargetArn)
	if err != nil || refErr != nil {
		q.DeadLetter = &Queue{Error: fmt.Sprintf("cannot read the redrive policy %.200q", policyText)}
		return q
	}
	dead, _ := describe(ctx, client, deadRef)
	q.DeadLetter, q.MaxReceiveCount = &dead, number(policy.MaxReceiveCount.String())
	return q
}

// Depth returns how many messages are waiting, or 0 if SQS does not say.
func Depth(ctx context.Context, client Client, ref settings.QueueRef) int {
	q, _ := describe(ctx, client, ref)
	return q.Waiting
}

func describe(ctx context.Context, client Client, ref settings.QueueRef) (q Queue, redrivePolicy string) {
	q = Queue{Name: ref.Name, fifo: ref.FIFO()}
	attrs, action, err := attributes(ctx, client, ref)
	if err != nil {
		_, q.missing = errors.AsType[*types.QueueDoesNotExist](err)
		switch refused, ok := errors.AsType[smithy.APIError](err); {
		case q.missing:
			q.Error = "no such queue in this account and region, or sqs:" + action + " is denied"
		case ok:
			q.Error = fmt.Sprintf("sqs:%s: %s: %s", action, refused.ErrorCode(), refused.ErrorMessage())
		default:
			q.Error = err.Error()
		}
		return q, ""
	}
	q.Waiting = number(attrs["ApproximateNumberOfMessages"])
	q.InFlight = number(attrs["ApproximateNumberOfMessagesNotVisible"])
	q.Delayed = number(attrs["ApproximateNumberOfMessagesDelayed"])
	q.RetentionSeconds = number(attrs["MessageRetentionPeriod"])
	return q, attrs["RedrivePolicy"]
}

// attributes also returns the action that it got as far as.
func attributes(ctx context.Context, client Client, ref settings.QueueRef) (attrs map[string]string, action string, err error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	if ref.URL == "" {
		out, err := client.GetQueueUrl(ctx, queue.URLRequest(ref), queue.InRegion(ref))
		if err != nil {
			return nil, "GetQueueUrl", err
		}
		ref.URL = aws.ToString(out.QueueUrl)
	}
	out, err := client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl:       &ref.URL,
		AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameAll},
	}, queue.InRegion(ref))
	if err != nil {
		return nil, "GetQueueAttributes", err
	}
	return out.Attributes, "", nil
}

// number reads an attribute; one that is absent counts as 0.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
