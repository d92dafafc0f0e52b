package pollertest

import (
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

const maxBatchEntries = 10

// checkBatch refuses a whole batch for its size or its entry ids.
func checkBatch(ids []string) *refusal {
	if len(ids) == 0 {
		return refuse("EmptyBatchRequest", "There should be at least one entry in the request.")
	}
	if len(ids) > maxBatchEntries {
		return refuse("TooManyEntriesInBatchRequest", "Maximum number of entries per request are 10. You have sent %d.", len(ids))
	}
	for i, id := range ids {
		if !isName(id, 80, "_-") {
			return refuse("InvalidBatchEntryId", "A batch entry id is 1 to 80 letters, digits, hyphens and underscores.")
		}
		if slices.Contains(ids[:i], id) {
			return refuse("BatchEntryIdsNotDistinct", "Id %s repeated.", id)
		}
	}
	return nil
}

// isName says if s is 1 to limit characters: ASCII letters, digits and extra.
func isName(s string, limit int, extra string) bool {
	return s != "" && len(s) <= limit && !strings.ContainsFunc(s, func(c rune) bool {
		alphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		return !alphanumeric && !strings.ContainsRune(extra, c)
	})
}

// entryFunc applies the entry with index i, and says if that changed anything.
type entryFunc func(q *Queue, i int) (applied bool, refused *refusal)

// applyEntry applies one entry unless a fault fails it, and records its result.
func (r *request) applyEntry(q *Queue, i int, apply entryFunc) *refusal {
	var refused *refusal
	if fault, ok := r.Fault.Entries[i]; ok {
		refused = fault.refusal()
	} else {
		r.Entries[i].Applied, refused = apply(q, i)
	}
	if refused != nil {
		r.Entries[i].Code = refused.code()
	}
	return refused
}

// applyEntries returns the indexes of the accepted entries, and the failed ones.
func (r *request) applyEntries(q *Queue, ids []string, apply entryFunc) (accepted []int, failed []types.BatchResultErrorEntry) {
	for i, id := range ids {
		refused := r.applyEntry(q, i, apply)
		if refused == nil {
			accepted = append(accepted, i)
			continue
		}
		failed = append(failed, types.BatchResultErrorEntry{
			Id:          aws.String(id),
			Code:        aws.String(refused.code()),
			Message:     aws.String(refused.text),
			SenderFault: refused.senderFault(),
		})
	}
	return accepted, failed
}

// doSingle runs an unbatched request, which fails with its one entry.
func (s *Server) doSingle(r *request, apply entryFunc) error {
	return s.doOnQueue(r, func(q *Queue) error {
		if refused := r.applyEntry(q, 0, apply); refused != nil {
			return refused
		}
		return nil
	})
}

// doBatch runs a batched request, whose entries fail one by one.
func (s *Server) doBatch(r *request, ids []string, apply entryFunc) (accepted []int, failed []types.BatchResultErrorEntry, err error) {
	err = s.doOnQueue(r, func(q *Queue) error {
		if refused := checkBatch(ids); refused != nil {
			return refused
		}
		accepted, failed = r.applyEntries(q, ids, apply)
		return nil
	})
	return accepted, failed, err
}
