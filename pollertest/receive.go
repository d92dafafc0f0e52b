package pollertest

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// receiveInput is a receive as the wire has it. The Go SDK leaves out a zero,
// which asks for the default; other SDKs can send one.
type receiveInput struct {
	sqs.ReceiveMessageInput
	MaxNumberOfMessages *int32
	VisibilityTimeout   *int32
	WaitTimeSeconds     *int32
}

// ReceiveMessage is the SQS action of that name.
func (s *Server) ReceiveMessage(ctx context.Context, in *sqs.ReceiveMessageInput, _ ...func(*sqs.Options)) (*sqs.ReceiveMessageOutput, error) {
	unlessZero := func(n int32) *int32 {
		if n == 0 {
			return nil
		}
		return &n
	}
	return s.receiveMessage(ctx, &receiveInput{
		ReceiveMessageInput: *in,
		MaxNumberOfMessages: unlessZero(in.MaxNumberOfMessages),
		VisibilityTimeout:   unlessZero(in.VisibilityTimeout),
		WaitTimeSeconds:     unlessZero(in.WaitTimeSeconds),
	})
}

func (s *Server) receiveMessage(ctx context.Context, in *receiveInput, _ ...func(*sqs.Options)) (*sqs.ReceiveMessageOutput, error) {
	r := newRequest(ctx, "ReceiveMessage", in.QueueUrl)
	r.Max = int(aws.ToInt32(in.MaxNumberOfMessages))
	r.Wait = seconds(aws.ToInt32(in.WaitTimeSeconds))
	r.Visibility = seconds(aws.ToInt32(in.VisibilityTimeout))
	r.AttemptID = aws.ToString(in.ReceiveRequestAttemptId)
	p := &poll{request: r, selection: selectionOf(in)}

	err := s.doOnQueue(r, func(q *Queue) error {
		p.limit, p.wait, p.visibility = 1, q.settings.wait, q.settings.visibility
		if in.MaxNumberOfMessages != nil {
			p.limit = r.Max
		}
		if in.WaitTimeSeconds != nil {
			p.wait = r.Wait
		}
		if in.VisibilityTimeout != nil {
			p.visibility = r.Visibility
		}
		switch {
		case p.limit < 1 || p.limit > maxBatchEntries:
			return invalidParameter("MaxNumberOfMessages", p.limit, "Must be between 1 and 10")
		case p.wait < 0 || p.wait > maxWait:
			return invalidParameter("WaitTimeSeconds", p.wait.Seconds(), "Must be between 0 and 20")
		case p.visibility < 0 || p.visibility > maxVisibility:
			return invalidParameter("VisibilityTimeout", p.visibility.Seconds(), "Must be between 0 and 43200")
		case q.fifo && in.ReceiveRequestAttemptId != nil && !isToken(r.AttemptID):
			return invalidParameter("ReceiveRequestAttemptId", r.AttemptID, tokenRule)
		}
		if q.shallows.spoil(&r.Fault, q.depth().visible); r.Fault.Limit > 0 {
			p.limit = min(p.limit, r.Fault.Limit)
		}
		return q.receive(p)
	})
	if err != nil {
		return nil, err
	}
	return &sqs.ReceiveMessageOutput{Messages: p.delivered}, nil
}

// selection names the attributes that a receive asked for.
type selection struct {
	system []types.MessageSystemAttributeName
	custom []string
}

func selectionOf(in *receiveInput) selection {
	system := slices.Clip(in.MessageSystemAttributeNames)
	for _, name := range in.AttributeNames { //nolint:staticcheck // Deprecated, but clients still send it.
		system = append(system, types.MessageSystemAttributeName(name))
	}
	if slices.Contains(system, types.MessageSystemAttributeNameAll) {
		system = types.MessageSystemAttributeNameAll.Values()
	}
	return selection{system: system, custom: in.MessageAttributeNames}
}

func (s selection) wantsCustom(name string) bool {
	return slices.ContainsFunc(s.custom, func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, ".*")
		return pattern == "All" || pattern == "*" || pattern == name || wild && strings.HasPrefix(name, prefix)
	})
}

// render copies a message for a caller, who may change the copy.
func (q *Queue) render(m *message, s selection) types.Message {
	out := types.Message{
		MessageId:     aws.String(m.id),
		ReceiptHandle: aws.String(m.handle),
		Body:          aws.String(m.body),
		MD5OfBody:     aws.String(m.bodyMD5),
	}
	for _, name := range s.system {
		if value := q.systemAttribute(m, name); value != "" {
			if out.Attributes == nil {
				out.Attributes = map[string]string{}
			}
			out.Attributes[string(name)] = value
		}
	}
	out.MessageAttributes = copyAttributes(m.attributes, s.wantsCustom)
	out.MD5OfMessageAttributes = attributesMD5(out.MessageAttributes)
	return out
}

func (q *Queue) systemAttribute(m *message, name types.MessageSystemAttributeName) string {
	switch name {
	case types.MessageSystemAttributeNameSenderId:
		return account
	case types.MessageSystemAttributeNameSentTimestamp:
		return strconv.FormatInt(m.sentAt.UnixMilli(), 10)
	case types.MessageSystemAttributeNameApproximateReceiveCount:
		return strconv.Itoa(m.receives)
	case types.MessageSystemAttributeNameApproximateFirstReceiveTimestamp:
		return strconv.FormatInt(m.firstReceivedAt.UnixMilli(), 10)
	case types.MessageSystemAttributeNameMessageGroupId:
		return m.group
	case types.MessageSystemAttributeNameMessageDeduplicationId:
		return m.dedupID
	case types.MessageSystemAttributeNameAWSTraceHeader:
		return m.trace
	case types.MessageSystemAttributeNameSequenceNumber:
		return aws.ToString(q.sequenceNumber(m.arrival))
	case types.MessageSystemAttributeNameDeadLetterQueueSourceArn:
		if m.source != nil {
			return m.source.ARN()
		}
	case types.MessageSystemAttributeNameAll:
	}
	return ""
}

// sequenceNumber has 20 digits and overflows an int64, as on AWS.
func (q *Queue) sequenceNumber(arrival uint64) *string {
	if !q.fifo {
		return nil
	}
	return aws.String(strconv.FormatUint(1e19+arrival, 10))
}
