package cycle

import (
	"cmp"
	"context"
	"time"

	"github.com/poller/poller/internal/queue"
)

const (
	// settleAfterCancel is how long a cancelled run may take to settle, once its
	// open polls have had their time.
	settleAfterCancel = 5 * time.Second
	// settleAfterGrace keeps a grace of 25 s inside the 30 s that ECS and Kubernetes allow.
	settleAfterGrace = 4 * time.Second
)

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
	started       time.Time
	cutoff        time.Time // zero for none
	cutoffReason  StopReason
	settleBy      time.Time     // zero for none
	grace         time.Duration // from a call's cancellation until it is abandoned
	stopGrace     time.Duration // from the caller's cancellation until the calls are cancelled
	callLimit     time.Duration // from a call's start until its cancellation; zero for none
	cancelCallsAt time.Time     // zero until the caller cancels

	phase       phase
	reason      StopReason
	err         error
	cancelledAt time.Time
	// hasWork reports whether any message is unresolved.
	hasWork func() bool

	caller   context.Context
	handlers context.Context // ends at the cutoff, or stopGrace after the caller cancels
	sqs      context.Context // outlives cancellation, and ends at settleBy
	stopped  chan struct{}   // closed when the run is past receiving

	cancelHandlers, cancelSQS context.CancelFunc
	cancels                   []context.CancelFunc
}

func newWindow(ctx context.Context, now time.Time, limits Limits, hasWork func() bool) *window {
	w := &window{
		started: now, cutoff: limits.Cutoff, cutoffReason: limits.CutoffReason, settleBy: limits.SettleBy, grace: limits.Grace,
		stopGrace: limits.StopGrace, callLimit: limits.CallLimit, hasWork: hasWork, caller: ctx, stopped: make(chan struct{}),
	}
	calls := ctx
	if w.stopGrace > 0 {
		calls = context.WithoutCancel(ctx)
	}
	w.handlers, w.cancelHandlers = context.WithCancel(w.until(calls, w.cutoff))
	w.sqs, w.cancelSQS = context.WithCancel(w.until(context.WithoutCancel(ctx), w.settleBy))
	w.cancels = append(w.cancels, w.cancelHandlers, w.cancelSQS)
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

// stuck stops a run whose every slot is held by an abandoned call.
func (w *window) stuck() {
	w.enter(halted, StopUnavailable)
	w.err = cmp.Or(w.err, ErrStuck)
}

// advance winds the run down at its cutoff or at the caller's wish. It reports
// whether it has just cancelled the calls, and when to ask again (zero for never).
// An open poll may take up to pollWait.
func (w *window) advance(now time.Time, pollWait time.Duration) (justCancelled bool, wake time.Time) {
	if w.phase == cancelled {
		return false, time.Time{}
	}
	pastCutoff, reason := w.endsBefore(now.Add(1)), w.cutoffReason
	if !pastCutoff && w.caller.Err() != nil {
		if reason = StopCanceled; w.cancelCallsAt.IsZero() {
			w.beginStop(now, pollWait)
		}
		if w.cancelCallsAt.After(now) {
			return false, w.cancelCallsAt
		}
		w.cancelHandlers()
	} else if !pastCutoff && w.handlers.Err() == nil {
		return false, time.Time{}
	}
	w.enter(cancelled, reason)
	w.cancelledAt = now
	return true, time.Time{}
}

func (w *window) beginStop(now time.Time, pollWait time.Duration) {
	w.enter(halted, StopCanceled)
	w.cancelCallsAt = now.Add(w.stopGrace)
	w.settleBy = earlier(w.settleBy, later(now.Add(pollWait+settleAfterCancel), w.cancelCallsAt.Add(settleAfterGrace)))
	w.sqs = w.until(w.sqs, w.settleBy)
	// Requests that are under way have a context without that deadline.
	timer := time.AfterFunc(w.settleBy.Sub(now), w.cancelSQS)
	w.cancels = append(w.cancels, func() { timer.Stop() })
}

// inGrace reports whether the caller has stopped the run, and its calls may yet go on.
func (w *window) inGrace(now time.Time) bool {
	return w.phase == halted && w.err == nil && w.cancelCallsAt.After(now)
}

// events are closed when advance has something to do, and nil once it has done it.
func (w *window) events() (callerCancelled, callsCancelled <-chan struct{}) {
	switch {
	case w.phase == cancelled:
		return nil, nil
	case w.stopGrace > 0 && w.cancelCallsAt.IsZero():
		return w.caller.Done(), w.handlers.Done()
	}
	return nil, w.handlers.Done()
}

// endsBefore reports whether there is a cutoff, and t is past it.
func (w *window) endsBefore(t time.Time) bool { return !w.cutoff.IsZero() && t.After(w.cutoff) }
