package poller

import (
	"cmp"
	"context"
	"time"

	"github.com/poller/poller/internal/cycle"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
)

// readyTimeout bounds Route.Ready in a run with no nearer end.
const readyTimeout = 15 * time.Second

// A route is a checked [Route] and its state between runs.
type route struct {
	name        string
	core        *cycle.Route
	ready       func(context.Context) error
	hours       settings.Hours
	maxMessages int
	maxDuration time.Duration
	interval    time.Duration
}

// newRoute takes settings that have passed their checks.
func newRoute(cfg Config, r Route) *route {
	ref, _ := settings.ParseQueue(r.Queue)
	hours, _ := r.hours()
	return &route{
		name: r.name(), ready: r.Ready, hours: hours,
		maxMessages: r.MaxMessages, maxDuration: r.MaxDuration, interval: cfg.ScheduleInterval,
		core: cycle.NewRoute(cycle.Config{
			Queue:          queue.New(cfg.SQS, ref),
			Handler:        adapter{route: r, queue: ref.Name}.call,
			Batched:        r.BatchHandler != nil,
			SingleDeletes:  r.SingleDeletes,
			Concurrency:    cmp.Or(r.Concurrency, defaultConcurrency),
			BatchSize:      cmp.Or(r.BatchSize, queue.MaxBatch),
			ParallelCycles: r.ParallelCycles,
			MaxHeldBytes:   max(cfg.MaxHeldBytes/len(cfg.Routes), 1),
			Spacing:        r.RateLimit.spacing(),
			Linger:         r.Linger,
			WaitTime:       cmp.Or(r.WaitTime, defaultWaitTime),
			IdleTimeout:    r.IdleTimeout,
			HandlerTimeout: r.HandlerTimeout,
			RetryDelay:     cmp.Or(r.RetryDelay, defaultRetryDelay),
			Logger:         cfg.Logger.With("route", r.name()),
		}),
	}
}

func (r Route) name() string {
	ref, _ := settings.ParseQueue(r.Queue)
	return cmp.Or(r.Name, ref.Name)
}

func (r Route) hours() (settings.Hours, error) {
	if r.ActiveHours == "" {
		return settings.Hours{}, nil
	}
	return settings.ParseHours(r.ActiveHours)
}

// spacing is the time from one start to the next, rounded up; zero for no limit.
func (r Rate) spacing() time.Duration {
	if r.Messages < 1 || r.Per < 1 {
		return 0
	}
	return (r.Per-1)/time.Duration(r.Messages) + 1
}

func (r *route) run(ctx context.Context, b budget, ev event, crew *crew) cycle.Result {
	if !r.hours.Open(b.start) {
		return cycle.Result{StopReason: cycle.StopInactive}
	}
	if err := b.check(r.core.HandlerTimeout); err != nil {
		if ev.helper != nil {
			return cycle.Result{StopReason: cycle.StopDeadline} // its tick is over, or nearly
		}
		return failed(err)
	}
	limits := r.limits(b, ev)
	if crew != nil {
		limits.Crew = routeCrew{crew, r.name, limits.Cutoff.Add(b.margin)}
	}
	if err := r.checkReady(ctx, limits.Cutoff); err != nil {
		if ctx.Err() != nil {
			return cycle.Result{StopReason: cycle.StopCanceled}
		}
		return failed(err)
	}
	return r.core.Run(ctx, limits)
}

// limits takes the tightest of the deadline, the settings and the event.
func (r *route) limits(b budget, ev event) cycle.Limits {
	l := b.limits()
	l.MaxMessages = tighter(r.maxMessages, ev.maxMessages)
	l.Tick, l.Interval = ev.tick, r.interval
	if ev.helper != nil {
		l.Sharers = ev.helper.Sharers
	}
	endBy := func(t time.Time, reason cycle.StopReason) {
		if !t.IsZero() && (l.Cutoff.IsZero() || t.Before(l.Cutoff)) {
			l.Cutoff, l.CutoffReason = t, reason
		}
	}
	if d := tighter(r.maxDuration, ev.maxDuration); d > 0 {
		endBy(b.start.Add(d), cycle.StopMaxDuration)
	}
	endBy(r.hours.Close(b.start), cycle.StopInactive)
	if by := l.Cutoff.Add(max(b.margin, maxSettleTime)); !l.Cutoff.IsZero() && (l.SettleBy.IsZero() || by.Before(l.SettleBy)) {
		l.SettleBy = by
	}
	return l
}

func (r *route) checkReady(ctx context.Context, cutoff time.Time) error {
	if r.ready == nil {
		return nil
	}
	timeout := readyTimeout
	if !cutoff.IsZero() {
		timeout = min(timeout, time.Until(cutoff))
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return r.ready(ctx)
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
