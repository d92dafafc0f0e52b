package cycle

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/queue"
)

// rejects are messages on their way to the dead-letter queue. One call is made
// at a time, so that those rejected meanwhile share the next.
type rejects struct {
	waiting []*message
	sending bool
}

func (r *run) sendRejects() {
	if r.rejects.sending || len(r.rejects.waiting) == 0 {
		return
	}
	var raws []*types.Message
	size := 0
	for _, m := range r.rejects.waiting {
		if size += m.size; len(raws) == queue.MaxBatch || len(raws) > 0 && size > queue.MaxMessageBytes {
			break
		}
		raws = append(raws, m.raw)
	}
	batch, deadLetter := r.rejects.waiting[:len(raws)], r.info.DeadLetter
	r.rejects = rejects{waiting: r.rejects.waiting[len(raws):], sending: true}
	r.ask(func(ctx context.Context) func() {
		errs := r.Queue.CopyTo(ctx, deadLetter, raws)
		return func() {
			r.rejects.sending = false
			for i, m := range batch {
				r.copied(m, errs[i])
			}
		}
	})
}

// copied deletes a rejected message only if its copy is safe.
func (r *run) copied(m *message, err error) {
	if err != nil {
		r.backOff(m, Outcome{Cause: "could not reject it: " + err.Error()})
		if queue.KindOf(err) == queue.Fatal {
			r.stopWith(err)
		}
		return
	}
	r.commit(m, &r.Rejected)
	r.resume(m.lane)
}
