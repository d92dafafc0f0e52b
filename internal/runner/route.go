package runner

import (
	"context"
	"time"

	"github.com/poller/poller/internal/cycle"
	"github.com/poller/poller/internal/gate"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/internal/share"
)

// readyTimeout bounds Route.Ready in a run with no nearer end.
const readyTimeout = 15 * time.Second

// A Route is one queue's settings: the engine's, and those that bound each run.
type Route struct {
	Name   string
	Engine cycle.Config
	// Ready, if set, is called before each run's first receive.
	Ready func(context.Context) error
	// IsOutage tells an error of Ready that is the target's trouble from a mistake.
	IsOutage func(error) bool
	// Lease is nil unless its limit has a table. Routes may share one.
	Lease *share.Lease
	Hours settings.Hours
	// MaxMessages and MaxDuration are zero for no bound.
	MaxMessages int
	MaxDuration time.Duration
}

// A route is a [Route] and its state between runs.
type route struct {
	Route
	core     *cycle.Route
	interval time.Duration
}

func (r *route) run(ctx context.Context, b budget, ev event, crew *crew) cycle.Result {
	if !r.Hours.Open(b.start) {
		return cycle.Result{StopReason: cycle.StopInactive, Status: cycle.Status{HeldBack: gate.ByHours}}
	}
	if err := b.check(r.Engine.HandlerTimeout); err != nil {
		if ev.helper != nil {
			return cycle.Result{StopReason: cycle.StopDeadline} // its tick is over, or nearly
		}
		return failed(err)
	}
	limits := r.limits(b, ev)
	if crew != nil {
		limits.Crew = routeCrew{crew, r.Name, limits.Cutoff.Add(b.margin)}
	}
	if err := r.checkReady(ctx, limits.Cutoff); err != nil {
		switch {
		case ctx.Err() != nil:
			return cycle.Result{StopReason: cycle.StopCanceled}
		case r.IsOutage(err):
			return cycle.Result{StopReason: cycle.StopUnavailable, LastError: err.Error(), Health: cycle.Down, Status: cycle.Status{HeldBack: gate.ByOutage}}
		}
		return failed(err)
	}
	return r.core.Run(ctx, limits)
}

// limits takes the tightest of the deadline, the settings and the event.
func (r *route) limits(b budget, ev event) cycle.Limits {
	l := b.limits()
	l.MaxMessages = tighter(r.MaxMessages, ev.maxMessages)
	l.Tick, l.Interval = ev.tick, r.interval
	if ev.helper != nil {
		l.Sharers = ev.helper.Sharers
	}
	endBy := func(t time.Time, reason cycle.StopReason) {
		if !t.IsZero() && (l.Cutoff.IsZero() || t.Before(l.Cutoff)) {
			l.Cutoff, l.CutoffReason = t, reason
		}
	}
	if d := tighter(r.MaxDuration, ev.maxDuration); d > 0 {
		endBy(b.start.Add(d), cycle.StopMaxDuration)
	}
	endBy(r.Hours.Close(b.start), cycle.StopInactive)
	if by := l.Cutoff.Add(max(b.margin, maxSettleTime)); !l.Cutoff.IsZero() && (l.SettleBy.IsZero() || by.Before(l.SettleBy)) {
		l.SettleBy = by
	}
	return l
}

func (r *route) checkReady(ctx context.Context, cutoff time.Time) error {
	if r.Ready == nil {
		return nil
	}
	timeout := readyTimeout
	if !cutoff.IsZero() {
		timeout = min(timeout, time.Until(cutoff))
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return r.Ready(ctx)
}

func failed(err error) cycle.Result {
	return cycle.Result{StopReason: cycle.StopError, Err: err, LastError: err.Error()}
}

// tighter returns the lower of two bounds, where zero is no bound.
func tighter[T int | time.Duration](a, b T) T {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}
