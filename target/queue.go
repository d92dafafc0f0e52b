package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
)

const defaultMaxMoves = 3

var errUnanswered = errors.New("sqs:SendMessage gave no result for the message")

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
	info        *cache[queueInfo]
}

// queueInfo is what SQS says about a queue.
type queueInfo struct {
	url, arn string
	maxBytes int
}

// NewQueue checks cfg and returns its target.
func NewQueue(cfg QueueConfig) (*Queue, error) {
	q := &Queue{client: cfg.SQS, maxMoves: cmp.Or(cfg.MaxMoves, defaultMaxMoves)}
	q.info = newCache(q.lookUpTarget)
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
	info, err := q.info.get(ctx)
	if err != nil {
		return blameTarget(ctx, err)
	}
	entries := make([]parcel[sendEntry], len(msgs))
	for i := range msgs {
		if msgs[i].QueueARN == info.arn {
			return poller.Unavailable(errTargetsItself(info.arn))
		}
		entries[i] = q.newEntry(&msgs[i], info.maxBytes)
	}
	return orNil(sendSplit(ctx, entries, queue.MaxMessageBytes, q.send))
}

// Ready checks that the queue exists and is not the source. After a success it
// makes no request.
func (q *Queue) Ready(ctx context.Context) error {
	_, err := q.info.get(ctx)
	return err
}

// Probe makes the checks of [Queue.Ready] afresh. SQS has no way to test
// sqs:SendMessage without sending.
func (q *Queue) Probe(ctx context.Context) error {
	_, err := q.info.replace(ctx, q.info.value.Load())
	return err
}

func (q *Queue) send(ctx context.Context, entries []parcel[sendEntry]) (poller.Failures, error) {
	in := &sqs.SendMessageBatchInput{QueueUrl: &q.info.value.Load().url, Entries: make([]sendEntry, len(entries))}
	for i, e := range entries {
		in.Entries[i] = e.payload
		in.Entries[i].Id = aws.String(strconv.Itoa(i))
	}
	callCtx, cancel := context.WithTimeout(ctx, awsTimeout)
	defer cancel()
	out, err := q.client.SendMessageBatch(callCtx, in, queue.InRegion(q.ref))
	switch {
	case err == nil:
		return q.refusals(entries, out), nil
	case !refusedContent(err):
		return nil, blameTarget(ctx, awsError("sqs:SendMessage", q.ref.Name, err))
	case len(entries) > 1:
		// One entry can spoil a whole call. Sent one by one, the others get through.
		return sendSplit(ctx, entries, 0, q.send), nil
	default:
		return failAll(entries, awsError("sqs:SendMessage", q.ref.Name, err)), nil
	}
}

// refusals has an error for each entry that SQS did not confirm.
func (q *Queue) refusals(entries []parcel[sendEntry], out *sqs.SendMessageBatchOutput) poller.Failures {
	results := make(map[string]error, len(entries))
	for _, sent := range out.Successful {
		results[aws.ToString(sent.Id)] = nil
	}
	for _, failed := range out.Failed {
		err := fmt.Errorf("sqs:SendMessage on %s refused the message: %s", q.ref.Name, aws.ToString(failed.Code))
		if !failed.SenderFault {
			err = poller.Unavailable(err)
		}
		results[aws.ToString(failed.Id)] = err
	}
	failures := poller.Failures{}
	for i, e := range entries {
		if err, answered := results[strconv.Itoa(i)]; !answered {
			failures[e.id] = errUnanswered
		} else if err != nil {
			failures[e.id] = err
		}
	}
	return failures
}

func (q *Queue) lookUpTarget(ctx context.Context) (*queueInfo, error) {
	info, err := q.lookUp(ctx, q.ref)
	if err != nil {
		return nil, fmt.Errorf("target queue: %w", err)
	}
	if q.source.Name != q.ref.Name {
		return info, nil
	}
	// Namesakes may be in different regions or accounts. Only the ARNs tell.
	source, err := q.lookUp(ctx, q.source)
	if err != nil {
		return nil, fmt.Errorf("source queue: %w", err)
	}
	if source.arn == info.arn {
		return nil, errTargetsItself(info.arn)
	}
	return info, nil
}

func (q *Queue) lookUp(ctx context.Context, ref settings.QueueRef) (*queueInfo, error) {
	url := ref.URL
	if url == "" {
		out, err := q.client.GetQueueUrl(ctx, queue.URLRequest(ref), queue.InRegion(ref))
		if err != nil {
			return nil, awsError("sqs:GetQueueUrl", ref.Name, err)
		}
		url = aws.ToString(out.QueueUrl)
	}
	out, err := q.client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl:       &url,
		AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameQueueArn, types.QueueAttributeNameMaximumMessageSize},
	}, queue.InRegion(ref))
	if err != nil {
		return nil, awsError("sqs:GetQueueAttributes", ref.Name, err)
	}
	arn := out.Attributes["QueueArn"]
	if arn == "" {
		return nil, fmt.Errorf("sqs:GetQueueAttributes on %s gave no QueueArn", ref.Name)
	}
	maxBytes, _ := strconv.Atoi(out.Attributes["MaximumMessageSize"])
	return &queueInfo{url: url, arn: arn, maxBytes: cmp.Or(maxBytes, queue.MaxMessageBytes)}, nil
}

func errTargetsItself(arn string) error {
	return &ConfigError{"Queue", fmt.Errorf("%s is the queue being read; a queue cannot target itself", arn)}
}
