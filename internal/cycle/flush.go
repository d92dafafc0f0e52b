package cycle

import (
	"cmp"
	"context"
	"time"

	"github.com/poller/poller/internal/lease"
	"github.com/poller/poller/internal/queue"
)

const (
	// A FIFO linger holds a group up; a standard one only risks a duplicate if
	// the process dies.
	fifoLinger     = 50 * time.Millisecond
	standardLinger = time.Second
	maxPacedLinger = 15 * time.Second
)

// lingerUntil is how long a delete or a release that is due now may wait for its cycle.
func (r *run) lingerUntil() time.Time {
	switch {
	case r.phase == cancelled:
		return r.cancelledAt.Add(r.Grace) // by when every cycle has ended
	case r.fifo:
		return r.now.Add(cmp.Or(r.Linger, fifoLinger))
	}
	// Under a rate limit every cycle is slow, which is no reason to split its batch.
	paced := min(r.pace.gap/time.Duration(r.pace.size), maxPacedLinger) * time.Duration(r.batchSize)
	return r.now.Add(cmp.Or(r.Linger, min(standardLinger+paced, maxPacedLinger)))
}

// flush sends the deletes that are due.
func (r *run) flush() {
	for {
		f, next := r.deletes.Take(r.now)
		if f == nil {
			r.wakeAt(next)
			return
		}
		handles, sent := f.Handles(), r.now
		r.ask(func(ctx context.Context) func() {
			errs := r.delete(ctx, handles)
			return func() {
				if errs[0] == nil {
					r.noteTrip(r.now.Sub(sent))
				}
				if !r.SingleDeletes {
					r.countBatch(errs)
					r.countFlush(f.Reason, len(errs), sent.Sub(f.Since))
				}
				r.deletes.Done(r.now, r.SettleBy, f, errs, r.deleted)
			}
		})
	}
}

func (rt *Route) delete(ctx context.Context, handles []string) []error {
	if rt.SingleDeletes {
		return []error{rt.Queue.Delete(ctx, handles[0])}
	}
	return rt.Queue.DeleteBatch(ctx, handles)
}

func (r *run) deleted(m *message, err error) {
	if err == nil {
		r.Deleted++
	} else {
		r.DeleteFailed++
		r.noteMessageError("could not delete a handled message: it may be delivered again", m, err)
		r.lose(m.lane) // its followers should come after that delivery
	}
	r.settle(m)
	if c := m.awaitedBy; c != nil {
		c.awaited--
		r.finish(c)
	}
}

// keepLeases sends the extensions, backoffs and releases that are due.
func (r *run) keepLeases() {
	batches, expired, next := r.leases.Take(r.now)
	r.wakeAt(next)
	r.leasesEnded(expired)
	for _, b := range batches {
		r.ask(func(ctx context.Context) func() {
			errs := r.Queue.ChangeVisibility(ctx, b.Changes, b.Limit)
			return func() {
				r.countBatch(errs)
				r.leasesEnded(r.leases.Done(r.now, b, errs))
			}
		})
	}
	if len(expired) > 0 {
		r.wakeAt(r.now) // their cycles may have ended
	}
}

func (r *run) leasesEnded(endings []lease.Ending[*message]) {
	// Those being let go come first: losing a lane lets go of more.
	for _, e := range endings {
		if e.Message.lettingGo {
			r.noteMessageError("could not back off or release a message: it returns when it expires", e.Message, e.Err)
			r.settle(e.Message)
		}
	}
	for _, e := range endings {
		m := e.Message
		racedDelete := m.raw == nil && !e.Expired && queue.KindOf(e.Err) == queue.Refused
		if m.lettingGo || racedDelete {
			continue
		}
		r.noteMessageError("lost the lease on a message: it may be delivered again", m, cmp.Or(e.Err, errExpired))
		r.lose(m.lane)
	}
}
