package cycle

import (
	"context"
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/queue"
)

// rejects are messages on their way to the dead-letter queue. One call is made
// at a time, so that those rejected meanwhile share the next.
type rejects struct {
	waiting []reject
	sending bool
}

type reject struct {
	*message
	outcome Outcome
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
		ids, errs := r.Queue.CopyTo(ctx, deadLetter, raws)
		return func() {
			r.rejects.sending = false
			for i, m := range batch {
				r.copied(m.message, m.outcome, ids[i], errs[i])
			}
		}
	})
}

// copied deletes a rejected message only if its copy is safe.
func (r *run) copied(m *message, o Outcome, copyID string, err error) {
	if err != nil {
		r.backOff(m, Outcome{Cause: o.Cause + "; could not reject it: " + err.Error()})
		if queue.KindOf(err) == queue.Fatal {
			r.stopWith(err)
		}
		return
	}
	r.logFailure(m, o, "none: rejected to the dead-letter queue", slog.String("deadLetterId", copyID))
	r.commit(m, &r.Rejected)
	r.resume(m.lane)
}
