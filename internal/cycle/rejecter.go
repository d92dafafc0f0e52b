package cycle

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/poller/poller/internal/queue"
)

// A rejecter copies messages to the dead-letter queue. While a call is under way,
// those rejected meanwhile wait to share the next.
type rejecter struct {
	settler *settler
	waiting []rejection
	sending int
	// overlap is how many calls may run beside the first. It grows only as they succeed, since each retries by itself.
	overlap int
}

type rejection struct {
	message *message
	cause   string
	backoff time.Duration // if the copy fails
	// unmatched says that the filter turned it away, which is no failure.
	unmatched bool
}

// add takes a message that its lane has moved past. The lane goes on once its copies are made.
func (r *rejecter) add(j rejection) {
	j.message.fail()
	j.message.lane.copyBegan()
	r.waiting = append(r.waiting, j)
}

// addUntried takes one that has not been in a call in this cycle.
func (r *rejecter) addUntried(j rejection) {
	r.settler.ledger.start(j.message)
	r.add(j)
}

func (r *rejecter) send() {
	for len(r.waiting) > 0 && (r.sending == 0 || r.mayOverlap()) {
		r.sendBatch()
	}
}

// mayOverlap reports whether another call may start beside those under way. FIFO copies must arrive in order.
func (r *rejecter) mayOverlap() bool {
	s := r.settler
	if s.window.phase == cancelled { // there is no time to wait out one that hangs
		return !s.ledger.fifo && r.sending <= r.overlap+1
	}
	return !s.ledger.fifo && r.sending <= r.overlap && len(r.waiting) >= queue.MaxBatch
}

func (r *rejecter) sendBatch() {
	s := r.settler
	var copies []queue.Rejected
	size := 0
	for _, j := range r.waiting {
		if size += j.message.size; len(copies) == queue.MaxBatch || len(copies) > 0 && size > queue.MaxMessageBytes {
			break
		}
		copies = append(copies, queue.Rejected{
			Message: j.message.raw,
			Failure: queue.Failure{Error: j.cause, Source: s.info.attrs.ARN, MessageID: j.message.id, Time: s.clock.now},
		})
	}
	batch, deadLetter := r.waiting[:len(copies)], s.info.attrs.DeadLetter
	r.waiting, r.sending = r.waiting[len(copies):], r.sending+1
	s.requests.ask(func(ctx context.Context) func() {
		ids, errs := s.cfg.Queue.Reject(ctx, deadLetter, copies)
		return func() {
			if r.overlap = 0; slices.Contains(errs, nil) {
				r.overlap = r.sending
			}
			r.sending--
			for i, j := range batch {
				r.copied(j, ids[i], errs[i])
			}
		}
	})
}

// copied deletes a rejected message only if its copy is safe.
func (r *rejecter) copied(j rejection, copyID string, err error) {
	s, m := r.settler, j.message
	m.lane.copyEnded()
	if err != nil {
		s.backOff(m, j.cause+"; could not reject it: "+err.Error(), j.backoff)
		if queue.KindOf(err) == queue.Fatal {
			s.requests.stop(err)
		}
		return
	}
	if !j.unmatched {
		s.recorder.messageFailed(s.window.caller, m, j.cause, "none: rejected to the dead-letter queue", slog.String("deadLetterId", copyID))
	}
	s.commit(m, rejected)
	if m.lane.copying == 0 {
		s.resume(m.lane)
	}
}
