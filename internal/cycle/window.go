package cycle

import (
	"cmp"
	"context"
	"time"

	"github.com/poller/poller/internal/queue"
)

// settleAfterCancel is how long a cancelled run may take to settle, once its
// open polls have had their time.
const settleAfterCancel = 5 * time.Second

// A phase is how far a run has wound down.
type phase int

const (
	receiving phase = iota
	draining        // receives no more; what is held still runs
	halted          // starts no more calls, and lets go of what waits for one
	cancelled       // the calls under way have been cancelled too
)

// A window is a run's time: its phase, which only advances, its cutoffs, and the
// contexts that end with them.
type window struct {
	started      time.Time
	cutoff       time.Time // zero for none
	cutoffReason StopReason
	settleBy     time.Time // zero for none
	grace        time.Duration

	phase       phase
	reason      StopReason
	err         error
	cancelledAt time.Time
	// hasWork reports whether any message is unresolved.
	hasWork func() bool

	caller   context.Context
	handlers context.Context // ends at the cutoff
	sqs      context.Context // outlives cancellation, and ends at settleBy
	stopped  chan struct{}   // closed when the run is past receiving
	cancels  []context.CancelFunc
}

func newWindow(ctx context.Context, now time.Time, limits Limits, hasWork func() bool) *window {
	w := &window{
		started: now, cutoff: limits.Cutoff, cutoffReason: limits.CutoffReason, settleBy: limits.SettleBy, grace: limits.Grace,
		hasWork: hasWork, caller: ctx, stopped: make(chan struct{}),
	}
	w.handlers = w.until(ctx, w.cutoff)
	w.sqs = w.until(context.WithoutCancel(ctx), w.settleBy)
	return w
}

func (w *window) until(ctx context.Context, deadline time.Time) context.Context {
	if deadline.IsZero() {
		return ctx
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	w.cancels = append(w.cancels, cancel)
	return ctx
}

func (w *window) close() {
	for _, cancel := range w.cancels {
		cancel()
	}
}

// enter winds the run down to p. The stop reason is an error if there was one,
// else the reason that cut work short, else the first.
func (w *window) enter(p phase, reason StopReason) {
	if p <= w.phase {
		return
	}
	if w.phase == receiving {
		close(w.stopped)
	}
	cutsWorkShort := w.phase == draining && w.hasWork()
	if w.phase == receiving || cutsWorkShort && w.err == nil {
		w.reason = reason
	}
	w.phase = p
}

// fail stops the route for an error that fails the invocation.
func (w *window) fail(err error) {
	if queue.KindOf(err) == queue.Fatal {
		w.enter(halted, StopError)
	}
	w.enter(draining, StopError)
	w.reason, w.err = StopError, cmp.Or(w.err, err)
}

// advance cancels the run at its cutoff or at the caller's wish, and reports
// whether it has just done so. An open poll may take up to pollWait.
func (w *window) advance(now time.Time, pollWait time.Duration) (justCancelled bool) {
	pastCutoff := w.endsBefore(now.Add(1))
	if w.phase == cancelled || !pastCutoff && w.handlers.Err() == nil {
		return false
	}
	reason := w.cutoffReason
	if !pastCutoff && w.caller.Err() != nil {
		reason = StopCanceled
		w.settleBy = earlier(w.settleBy, now.Add(pollWait+settleAfterCancel))
		w.sqs = w.until(context.WithoutCancel(w.caller), w.settleBy)
	}
	w.enter(cancelled, reason)
	w.cancelledAt = now
	return true
}

// ended is closed when advance has something to do, and nil once it has done it.
func (w *window) ended() <-chan struct{} {
	if w.phase == cancelled {
		return nil
	}
	return w.handlers.Done()
}

// endsBefore reports whether there is a cutoff, and t is past it.
func (w *window) endsBefore(t time.Time) bool { return !w.cutoff.IsZero() && t.After(w.cutoff) }
