package queue

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// Entries are named by position: one message id can be held twice.
var entryIDs = [MaxBatch]string{"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"}

// Delete makes one DeleteMessage call.
func (q *Queue) Delete(ctx context.Context, handle string) error {
	return attempt(ctx, q.Name, actDelete, &q.deletes, callTimeout(ctx), func(ctx context.Context) error {
		_, err := q.client.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: &q.URL, ReceiptHandle: &handle}, q.options)
		return err
	})
}

// DeleteBatch makes one DeleteMessageBatch call, and returns each handle's error.
func (q *Queue) DeleteBatch(ctx context.Context, handles []string) []error {
	in := &sqs.DeleteMessageBatchInput{QueueUrl: &q.URL, Entries: make([]types.DeleteMessageBatchRequestEntry, len(handles))}
	for i := range handles {
		in.Entries[i] = types.DeleteMessageBatchRequestEntry{Id: &entryIDs[i], ReceiptHandle: &handles[i]}
	}
	var out *sqs.DeleteMessageBatchOutput
	err := attempt(ctx, q.Name, actDelete, &q.deletes, callTimeout(ctx), func(ctx context.Context) (err error) {
		out, err = q.client.DeleteMessageBatch(ctx, in, q.options)
		return err
	})
	if err != nil {
		return slices.Repeat([]error{err}, len(handles))
	}
	return entryErrors(actDelete, q.Name, len(handles), len(out.Successful), out.Failed)
}

// A Change hides a message for a time from now. Zero releases it.
type Change struct {
	Handle string
	Hide   time.Duration
}

// ChangeVisibility makes one ChangeMessageVisibilityBatch call, of at most the
// given length, and returns each change's error.
func (q *Queue) ChangeVisibility(ctx context.Context, changes []Change, limit time.Duration) []error {
	in := &sqs.ChangeMessageVisibilityBatchInput{QueueUrl: &q.URL, Entries: make([]types.ChangeMessageVisibilityBatchRequestEntry, len(changes))}
	for i, c := range changes {
		in.Entries[i] = types.ChangeMessageVisibilityBatchRequestEntry{Id: &entryIDs[i], ReceiptHandle: &c.Handle, VisibilityTimeout: seconds(c.Hide)}
	}
	var out *sqs.ChangeMessageVisibilityBatchOutput
	err := attempt(ctx, q.Name, actChange, &q.changes, min(limit, callTimeout(ctx)), func(ctx context.Context) (err error) {
		out, err = q.client.ChangeMessageVisibilityBatch(ctx, in, q.options)
		return err
	})
	if err != nil {
		return slices.Repeat([]error{err}, len(changes))
	}
	return entryErrors(actChange, q.Name, len(changes), len(out.Successful), out.Failed)
}

// entryErrors puts a batch's failures in the order of its entries. An answer
// that does not account for every entry confirms none.
func entryErrors(act action, queue string, sent, accepted int, failed []types.BatchResultErrorEntry) []error {
	errs, answered := make([]error, sent), accepted
	for _, entry := range failed {
		if i := slices.Index(entryIDs[:sent], aws.ToString(entry.Id)); i >= 0 && errs[i] == nil {
			errs[i] = entryError(act, queue, entry)
			answered++
		}
	}
	if answered != sent {
		incomplete := entryError(act, queue, types.BatchResultErrorEntry{Code: aws.String("the answer was incomplete")})
		incomplete.unsure = true
		return slices.Repeat([]error{incomplete}, len(errs))
	}
	return errs
}
