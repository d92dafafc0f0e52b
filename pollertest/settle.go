package pollertest

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// DeleteMessage is the SQS action of that name.
func (s *Server) DeleteMessage(ctx context.Context, in *sqs.DeleteMessageInput, _ ...func(*sqs.Options)) (*sqs.DeleteMessageOutput, error) {
	r := newRequest(ctx, "DeleteMessage", in.QueueUrl)
	r.addHandle(in.ReceiptHandle, 0)
	if err := s.doSingle(r, r.deleteEntry); err != nil {
		return nil, err
	}
	return &sqs.DeleteMessageOutput{}, nil
}

// DeleteMessageBatch is the SQS action of that name.
func (s *Server) DeleteMessageBatch(ctx context.Context, in *sqs.DeleteMessageBatchInput, _ ...func(*sqs.Options)) (*sqs.DeleteMessageBatchOutput, error) {
	r := newRequest(ctx, "DeleteMessageBatch", in.QueueUrl)
	ids := make([]string, len(in.Entries))
	for i, e := range in.Entries {
		ids[i] = aws.ToString(e.Id)
		r.addHandle(e.ReceiptHandle, 0)
	}
	accepted, failed, err := s.doBatch(r, ids, r.deleteEntry)
	if err != nil {
		return nil, err
	}
	out := &sqs.DeleteMessageBatchOutput{Failed: failed}
	for _, i := range accepted {
		out.Successful = append(out.Successful, types.DeleteMessageBatchResultEntry{Id: &ids[i]})
	}
	return out, nil
}

// ChangeMessageVisibility is the SQS action of that name.
func (s *Server) ChangeMessageVisibility(ctx context.Context, in *sqs.ChangeMessageVisibilityInput, _ ...func(*sqs.Options)) (*sqs.ChangeMessageVisibilityOutput, error) {
	r := newRequest(ctx, "ChangeMessageVisibility", in.QueueUrl)
	r.addHandle(in.ReceiptHandle, in.VisibilityTimeout)
	if err := s.doSingle(r, r.changeEntry); err != nil {
		return nil, err
	}
	return &sqs.ChangeMessageVisibilityOutput{}, nil
}

// ChangeMessageVisibilityBatch is the SQS action of that name.
func (s *Server) ChangeMessageVisibilityBatch(ctx context.Context, in *sqs.ChangeMessageVisibilityBatchInput, _ ...func(*sqs.Options)) (*sqs.ChangeMessageVisibilityBatchOutput, error) {
	r := newRequest(ctx, "ChangeMessageVisibilityBatch", in.QueueUrl)
	ids := make([]string, len(in.Entries))
	for i, e := range in.Entries {
		ids[i] = aws.ToString(e.Id)
		r.addHandle(e.ReceiptHandle, e.VisibilityTimeout)
	}
	accepted, failed, err := s.doBatch(r, ids, r.changeEntry)
	if err != nil {
		return nil, err
	}
	out := &sqs.ChangeMessageVisibilityBatchOutput{Failed: failed}
	for _, i := range accepted {
		out.Successful = append(out.Successful, types.ChangeMessageVisibilityBatchResultEntry{Id: &ids[i]})
	}
	return out, nil
}

func (r *request) addHandle(text *string, visibility int32) {
	r.handles = append(r.handles, aws.ToString(text))
	r.Entries = append(r.Entries, Entry{Visibility: seconds(visibility)})
}

func (r *request) deleteEntry(q *Queue, i int) (bool, *refusal) {
	text, now := r.handles[i], q.server.now
	h, refused := q.ownHandle(text)
	if refused != nil {
		return false, refused
	}
	m := q.messages[h.message]
	latest := m != nil && m.handle == text
	switch {
	case now.Sub(h.issued) > maxVisibility:
		return false, r.expired(text)
	case latest && (!q.fifo || m.state == &q.inFlight):
		q.remove(m)
		return true, nil
	case !q.fifo, m == nil && now.Before(h.due):
		return false, nil // superseded, or deleted twice
	}
	return false, r.expired(text)
}

func (r *request) changeEntry(q *Queue, i int) (bool, *refusal) {
	text, timeout := r.handles[i], r.Entries[i].Visibility
	if timeout < 0 || timeout > maxVisibility {
		return false, invalidParameter("VisibilityTimeout", timeout.Seconds(), "Must be between 0 and 43200")
	}
	h, refused := q.ownHandle(text)
	if refused != nil {
		return false, refused
	}
	m := q.messages[h.message]
	held := m != nil && m.handle == text && m.state == &q.inFlight
	switch {
	case m == nil:
		return false, invalidParameter("ReceiptHandle", text, "Message does not exist or is not available for visibility timeout change")
	case !held && q.fifo:
		return false, r.expired(text)
	case !held:
		return false, nil // so success does not prove that the caller holds the message
	case q.server.now.Sub(h.issued)+timeout >= maxVisibility:
		return false, invalidParameter("VisibilityTimeout", timeout.Seconds(), "Total VisibilityTimeout for the message is beyond the limit [43200 seconds]")
	case timeout == 0:
		q.show(m)
	default:
		q.hide(m, &q.inFlight, timeout)
	}
	return true, nil
}

// ownHandle parses a handle that this queue issued. Errors about a handle
// quote it, as AWS's do, so that tests can see one leak into a log.
func (q *Queue) ownHandle(text string) (handle, *refusal) {
	h, ok := parseHandle(text)
	if !ok || h.queue != q.serial {
		return h, refuse("ReceiptHandleIsInvalid", "The input receipt handle %q is not a valid receipt handle.", text)
	}
	return h, nil
}

// expired has a different code in a batch than in a single call.
func (r *request) expired(text string) *refusal {
	refused := invalidParameter("ReceiptHandle", text, "The receipt handle has expired")
	if strings.HasSuffix(r.Action, "Batch") {
		refused.shape = "ReceiptHandleIsInvalid"
	}
	return refused
}
