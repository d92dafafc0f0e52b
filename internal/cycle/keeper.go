package cycle

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/poller/poller/internal/health"
	"github.com/poller/poller/internal/lease"
	"github.com/poller/poller/internal/pace"
	"github.com/poller/poller/internal/queue"
)

const (
	// shelfCallLimit bounds a request about kept lanes.
	shelfCallLimit = 3 * time.Second
	// shelfRetry is the pause after one has failed.
	shelfRetry = 5 * time.Second
)

// coverFor is the least time for which a kept lane is hidden: it outlasts a missed tick.
func coverFor(interval time.Duration) time.Duration {
	return min(max(interval, time.Minute)*5/2, MaxBackoff)
}

// A keeper moves lanes to and from the shelf, and keeps those on it hidden.
type keeper struct {
	cfg      *Config
	clock    *clock
	window   *window
	requests *requests
	info     *queueInfo
	pacer    *pace.Pacer
	target   *health.Target
	shelf    *shelf
	recorder *recorder
	settler  *settler
	cover    time.Duration
	endless  bool

	resuming, renewing bool
}

// canKeep is false once the caller has cancelled the run: the process is about to end.
func (k *keeper) canKeep(l *lane) bool {
	return !l.lost && k.window.caller.Err() == nil && k.shelf.room() > 0
}

// keep puts what is left of a lane on the shelf, or else backs it off for at least otherwise.
func (k *keeper) keep(l *lane, t terms, otherwise time.Duration) {
	if !k.canKeep(l) {
		k.settler.endLane(l, max(otherwise, t.dueAt.Sub(k.clock.now)))
		return
	}
	k.settler.keep(l, &keptLane{terms: t}, k.hideFor(t.dueAt, l.head().receives))
}

// hideFor grows with the receives spent and with the outage, since a lane that
// comes back to a cold process spends another.
func (k *keeper) hideFor(dueAt time.Time, receives int) time.Duration {
	hide := max(k.cover<<min(max(receives-1, 0), 4), k.target.TroubleAge(k.clock.now))
	return max(min(hide, MaxBackoff), dueAt.Sub(k.clock.now)+k.cover)
}

// leftOver takes a lane that a halted run will not start. An untried one goes back
// to SQS at once, unless it is the target that held it up or it has receives to lose.
func (k *keeper) leftOver(l *lane) {
	head := l.head()
	worn := k.info.attrs.MaxReceives > 0 && (head.receives > 1 || k.info.lastReceive(head.receives))
	troubled := k.target.Refusing() || k.target.Down(k.clock.now) || k.pacer.Limited()
	switch {
	case head.record.Refusals > 0:
		k.keep(l, terms{dueAt: l.restUntil}, k.cfg.RetryDelay)
	case k.endless && errors.Is(k.window.err, ErrStuck), // the service goes on, and would receive it again
		k.window.err == nil && (troubled || worn || l.cycle.waited || l.received.Before(k.window.started)):
		k.keep(l, terms{}, 0)
	default:
		k.settler.endLane(l, 0)
	}
}

func (k *keeper) occasion() occasion {
	return occasion{now: k.clock.now, runStarted: k.window.started, targetDown: k.target.Down(k.clock.now)}
}

// resume takes lanes that are due off the shelf. SQS must first confirm that they
// are still ours: the queue may have been purged.
func (k *keeper) resume(most int, then func(lanes []*keptLane, hiddenAt time.Time)) {
	now := k.clock.now
	k.shelf.dropExpired(now)
	lanes := k.shelf.take(most, k.occasion().suits)
	if len(lanes) == 0 {
		return
	}
	k.resuming = true
	k.hide(lanes, func(*keptLane) time.Duration { return k.info.attrs.Visibility }, func(hidden []*keptLane) {
		if k.resuming = false; len(hidden) > 0 {
			then(hidden, now)
		}
	})
}

// renew keeps the shelf's lanes hidden past the next tick, a batch at a time.
func (k *keeper) renew() {
	if len(k.shelf.lanes) == 0 || k.renewing || k.window.phase == cancelled || k.window.err != nil {
		return
	}
	now, lead := k.clock.now, k.cover*3/5
	k.shelf.dropExpired(now)
	k.clock.wakeAt(k.shelf.nextEvent(now, lead))
	lanes := k.shelf.take(queue.MaxBatch, func(l *keptLane) bool { return !l.renewAt(lead).After(now) })
	if len(lanes) == 0 {
		return
	}
	k.renewing = true
	giveBack := func(l *keptLane) bool { return l.spent && !l.waitsForCall() }
	k.hide(lanes, func(l *keptLane) time.Duration {
		if giveBack(l) {
			l.hung = nil
			return k.cfg.RetryDelay
		}
		return k.hideFor(l.dueAt, l.receives)
	}, func(hidden []*keptLane) {
		k.renewing = false
		for _, l := range hidden {
			if !l.spent || l.hung != nil {
				l.renewAfter = now.Add(lead / 2).Round(0) // at SQS's limit of 12 hours, it gains nothing
				k.shelf.put(l)
			}
		}
	})
}

// hide sets the timeouts of lanes that are off the shelf, and passes on those that
// SQS confirms. The others go back on it if a retry may help.
func (k *keeper) hide(lanes []*keptLane, timeout func(*keptLane) time.Duration, then func(hidden []*keptLane)) {
	sent := k.clock.now.Round(0)
	var changes []queue.Change
	for _, l := range lanes {
		hide := lease.Allowed(sent, l.received, timeout(l))
		for _, m := range l.messages {
			changes = append(changes, queue.Change{Handle: *m.raw.ReceiptHandle, Hide: hide})
		}
	}
	k.requests.ask(func(ctx context.Context) func() {
		errs := k.cfg.Queue.ChangeVisibility(ctx, changes, shelfCallLimit)
		return func() {
			k.recorder.batched(errs)
			var hidden []*keptLane
			for _, l := range lanes {
				n := len(l.messages)
				if k.settle(l, sent.Add(changes[0].Hide), errs[:n]) {
					hidden = append(hidden, l)
				}
				changes, errs = changes[n:], errs[n:]
			}
			then(hidden)
		}
	})
}

// settle takes the errors of one lane's entries, and reports whether there were none.
func (k *keeper) settle(l *keptLane, until time.Time, errs []error) bool {
	i := slices.IndexFunc(errs, func(err error) bool { return err != nil })
	if i < 0 {
		l.hiddenUntil = until
		return true
	}
	k.requests.note("could not keep a message hidden: it may be delivered again", nil, errs[i])
	if !slices.ContainsFunc(errs, func(err error) bool { return err != nil && !queue.Retryable(err) }) {
		retryAt := k.clock.now.Add(shelfRetry).Round(0)
		l.hiddenUntil = earlier(l.hiddenUntil, until) // the change may have been made
		l.dueAt, l.renewAfter = later(l.dueAt, retryAt), retryAt
		k.shelf.put(l)
	}
	return false
}
