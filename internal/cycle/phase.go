package cycle

import (
	"cmp"
	"time"

	"github.com/poller/poller/internal/queue"
)

// settleAfterCancel is how long a cancelled run may take to settle, once its
// open polls have had their time.
const settleAfterCancel = 5 * time.Second

// A phase is how far a run has wound down. It only ever advances.
type phase int

const (
	receiving phase = iota
	draining        // receives no more; what is held still runs
	halted          // starts no more calls, and releases what waits for one
	cancelled       // the calls under way have been cancelled too
)

// enter winds the run down to p. The stop reason is an error if there was one,
// else the reason that cut work short, else the first.
func (r *run) enter(p phase, reason StopReason) {
	if p <= r.phase {
		return
	}
	if r.phase == receiving {
		close(r.stopped)
		r.callOffPolls()
	}
	cutsWorkShort := r.phase == draining && r.unresolved > 0
	if r.phase == receiving || cutsWorkShort && r.Err == nil {
		r.StopReason = reason
	}
	r.phase = p
}

// stopWith stops the route for an error that fails the invocation.
func (r *run) stopWith(err error) {
	if queue.KindOf(err) == queue.Fatal {
		r.enter(halted, StopError)
	}
	r.enter(draining, StopError)
	r.StopReason, r.Err, r.LastError = StopError, cmp.Or(r.Err, err), err.Error()
}

// watchClock cancels the run at its cutoff or at the caller's wish, and abandons
// calls that have ignored the end of their context.
func (r *run) watchClock() {
	pastCutoff := !r.Cutoff.IsZero() && !r.now.Before(r.Cutoff)
	if r.phase < cancelled && (pastCutoff || r.handlerCtx.Err() != nil) {
		reason := r.CutoffReason
		if !pastCutoff && r.ctx.Err() != nil {
			reason = StopCanceled
			if by := r.now.Add(r.WaitTime + settleAfterCancel); r.SettleBy.IsZero() || by.Before(r.SettleBy) {
				r.settleBy(by)
			}
		}
		r.enter(cancelled, reason)
		r.cancelledAt = r.now
		r.deletes.FlushAll(r.now)
	}
	r.abandonOverdue()
}
