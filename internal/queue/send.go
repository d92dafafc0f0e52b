package queue

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// TraceHeader names the system attribute that holds a message's X-Ray header.
const TraceHeader = string(types.MessageSystemAttributeNameAWSTraceHeader)

// An Outgoing is a message to send. Its methods never change Attributes, which
// may be a received message's own.
type Outgoing struct {
	Body       string
	Attributes map[string]types.MessageAttributeValue
	// These are left out where they are empty.
	Group, DeduplicationID, Trace string
}

// Size is what the message counts for against SQS's size limit.
func (o Outgoing) Size() int { return Size(o.Body, o.Attributes) }

// With returns the message with an attribute set, and whether a queue that takes
// maxBytes has room for that.
func (o Outgoing) With(name, dataType, value string, maxBytes int) (_ Outgoing, fits bool) {
	attributes := make(map[string]types.MessageAttributeValue, len(o.Attributes)+1)
	maps.Copy(attributes, o.Attributes)
	attributes[name] = types.MessageAttributeValue{DataType: &dataType, StringValue: &value}
	o.Attributes = attributes
	return o, len(attributes) <= MaxAttributes && o.Size() <= maxBytes
}

// Without returns the message without an attribute.
func (o Outgoing) Without(name string) Outgoing {
	if _, ok := o.Attributes[name]; ok {
		o.Attributes = maps.Clone(o.Attributes)
		delete(o.Attributes, name)
	}
	return o
}

func (o Outgoing) entry(id *string) types.SendMessageBatchRequestEntry {
	entry := types.SendMessageBatchRequestEntry{Id: id, MessageBody: &o.Body}
	if len(o.Attributes) > 0 {
		entry.MessageAttributes = make(map[string]types.MessageAttributeValue, len(o.Attributes))
	}
	for name, a := range o.Attributes {
		// SQS returns the list fields, but does not accept them.
		entry.MessageAttributes[name] = types.MessageAttributeValue{DataType: a.DataType, StringValue: a.StringValue, BinaryValue: a.BinaryValue}
	}
	if o.Group != "" {
		entry.MessageGroupId = &o.Group
	}
	if o.DeduplicationID != "" {
		entry.MessageDeduplicationId = &o.DeduplicationID
	}
	if o.Trace != "" {
		entry.MessageSystemAttributes = map[string]types.MessageSystemAttributeValue{
			TraceHeader: {DataType: aws.String("String"), StringValue: &o.Trace},
		}
	}
	return entry
}

// Sent is what became of one message: its new id, or an error.
type Sent struct {
	ID  string
	Err error
}

// Send makes one SendMessageBatch call. It retries a failed call, but not a
// failed entry. An error is that of the whole call.
func (q *Queue) Send(ctx context.Context, messages []Outgoing) ([]Sent, error) {
	return q.sendTo(ctx, q.Name, q.URL, messages)
}

func (q *Queue) sendTo(ctx context.Context, name, url string, messages []Outgoing) ([]Sent, error) {
	in := &sqs.SendMessageBatchInput{QueueUrl: &url, Entries: make([]types.SendMessageBatchRequestEntry, len(messages))}
	size := 0
	for i, m := range messages {
		in.Entries[i] = m.entry(&entryIDs[i])
		size += m.Size()
	}
	// A full call gets twice the usual time: cut off on a slow link, it would be sent twice.
	longest := maxCallTimeout + maxCallTimeout*time.Duration(size>>16)/(MaxMessageBytes>>16)
	var out *sqs.SendMessageBatchOutput
	unsure := false // an earlier try may have got through, whatever the last one says
	err := retry(ctx.Done(), deadlineOf(ctx), func() error {
		err := attempt(ctx, name, actSend, &q.others, timeoutUpTo(ctx, longest), func(ctx context.Context) (err error) {
			out, err = q.client.SendMessageBatch(ctx, in, q.options)
			return err
		})
		if unsure = unsure || KindOf(err) == Transient; unsure {
			markUnsure(err)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	results := make([]Sent, len(messages))
	for i, err := range entryErrors(actSend, name, len(messages), len(out.Successful), out.Failed) {
		if results[i].Err = err; unsure {
			markUnsure(err)
		}
	}
	for _, entry := range out.Successful {
		if i := slices.Index(entryIDs[:len(results)], aws.ToString(entry.Id)); i >= 0 && results[i].Err == nil {
			results[i].ID = aws.ToString(entry.MessageId)
		}
	}
	return results, nil
}
