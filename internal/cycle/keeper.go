package cycle

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/poller/poller/internal/gate"
	"github.com/poller/poller/internal/lease"
	"github.com/poller/poller/internal/queue"
)

const (
	// shelfCallLimit bounds a request about kept lanes.
	shelfCallLimit = 3 * time.Second
	// shelfRetry is the pause after one has failed.
	shelfRetry = 5 * time.Second
)

// A keeper moves lanes to and from the shelf, and keeps those on it hidden.
type keeper struct {
	cfg      *Config
	clock    *clock
	window   *window
	requests *requests
	info     *queueInfo
	gate     *gate.Gate
	keys     *gate.Keys
	ledger   *ledger
	shelf    *shelf
	recorder *recorder
	settler  *settler
	endless  bool
	// duty is the fraction of the time that the route is running.
	duty float64
	// onRelease hears that SQS will deliver a key's lanes again.
	onRelease func()

	resuming, renewing bool
	releasedAt         time.Time
}

// canKeep is false once the caller has cancelled the run: the process is about to end.
func (k *keeper) canKeep(l *lane) bool { return !l.lost && k.window.caller.Err() == nil }

// keep puts what is left of a lane on the shelf. If it cannot, the lane backs off; otherwise is the least delay.
func (k *keeper) keep(l *lane, t terms, otherwise time.Duration) {
	now, policy, life := k.clock.now, k.info.policy(), k.info.lifeOf(l.head())
	if !k.canKeep(l) || !t.troubled && t.hung == nil && !k.shelf.hasRoom() {
		if t.troubled {
			otherwise = max(otherwise, policy.Spread(life.at(now)))
		}
		k.settler.endLane(l, max(otherwise, t.dueAt.Sub(now)))
		return
	}
	kept := newKeptLane(now, l, t, life, policy.Lead(), policy.MayReturnEarly(life.at(now), k.keys.Get(now, l.head().key).Down(now)))
	k.settler.hide(l, k.hideFor(kept), func(until time.Time) bool {
		kept.hidden(kept.keptAt, until.Round(0))
		if !k.shelf.put(kept) {
			return false
		}
		k.recorder.kept(len(kept.handles))
		return true
	})
}

// putOff keeps an untried lane until its key gets to it. It is hidden for 1.5 times the
// likely wait. So it needs no renewal, and a new process still finds it near its turn.
func (k *keeper) putOff(l *lane) {
	now, key := k.clock.now, l.head().key
	wait := 1.5 * float64(k.shelf.backlogs.of(key).messages) * float64(k.keys.Ration(k.keys.Get(now, key)).Turn) / k.duty
	k.keep(l, terms{dueAt: l.arrived, turnAt: now.Add(time.Duration(min(wait, float64(queue.MaxHold)))), troubled: true}, 0)
}

func (k *keeper) hideFor(l *keptLane) time.Duration {
	m, rest := l.life.at(k.clock.now), max(l.dueAt.Sub(k.clock.now), 0)
	if wait := l.turnAt.Sub(k.clock.now); wait >= 0 {
		return k.info.policy().Waiting(m, wait)
	}
	if l.troubled {
		return k.info.policy().Kept(m, rest)
	}
	return k.info.policy().Untried(m, rest)
}

// leftOver disposes of a lane that will not start soon. As a rule it goes back to SQS at once. It is kept if it
// has failed or has a key, if the target held it up, or if another receive would be wasted or risky.
func (k *keeper) leftOver(l *lane) {
	now, head := k.clock.now, l.head()
	worn := k.info.attrs.MaxReceives > 0 && (head.receives > 1 || k.info.lastReceive(head.receives))
	switch {
	case l.cause != "":
		k.keep(l, terms{dueAt: l.restUntil, troubled: true, cause: l.cause}, k.pastOutage(head, k.cfg.RetryDelay))
	case k.keys.Keyed() && k.canKeep(l) && k.window.err == nil:
		k.putOff(l)
	case k.endless && errors.Is(k.window.err, ErrStuck), // the service goes on, and would receive it again
		k.window.err == nil && (k.gate.Slowed(now) || worn || l.cycle.waited || l.received.Before(k.window.started)):
		otherwise := time.Duration(0)
		if worn && head.receives > 1 && k.window.caller.Err() != nil {
			otherwise = k.pastOutage(head, queue.MaxWait) // or the open polls of replicas that stop together would each receive it
		}
		k.keep(l, terms{troubled: k.gate.Unavailable(now) && k.canKeep(l)}, otherwise)
	default:
		k.settler.endLane(l, 0)
	}
}

// pastOutage lengthens a delay in an outage, to the time for which the message would have been kept.
// Or the next process would spend a receive on it at once, and meet it ahead of new messages.
func (k *keeper) pastOutage(m *message, delay time.Duration) time.Duration {
	policy, life := k.info.policy(), k.info.lifeOf(m).at(k.clock.now)
	if hide := policy.Kept(life, 0); k.gate.Down(k.clock.now) && hide+policy.Cover() <= life.Left {
		return hide
	}
	return delay
}

// resume takes lanes that are due off the shelf. most bounds the messages, and retries the lanes that have failed.
func (k *keeper) resume(most, retries int, then func(lanes []*keptLane, hiddenAt time.Time)) {
	now := k.clock.now
	k.confirm(k.shelf.take(now, &k.shelf.due, most, func(l *keptLane) bool {
		if l.cause == "" || l.dueAt.After(now) {
			return !l.dueAt.After(now)
		}
		retries--
		return retries >= 0
	}), then)
}

// resumeExpiring takes the lanes that must be rejected, which need no turn.
func (k *keeper) resumeExpiring(most int, then func(lanes []*keptLane, hiddenAt time.Time)) {
	k.confirm(k.shelf.take(k.clock.now, &k.shelf.expires, most, func(*keptLane) bool { return true }), then)
}

// confirm asks SQS whether lanes are still ours: the queue may have been purged.
func (k *keeper) confirm(lanes []*keptLane, then func(lanes []*keptLane, hiddenAt time.Time)) {
	if len(lanes) == 0 {
		return
	}
	now := k.clock.now
	k.resuming = true
	k.hide(lanes, func(*keptLane) time.Duration { return k.info.attrs.Visibility }, func(hidden []*keptLane) {
		if k.resuming = false; len(hidden) > 0 {
			then(hidden, now)
		}
	})
}

// tend makes the next request that the shelf needs, a batch at a time.
func (k *keeper) tend() {
	if k.shelf.messages == 0 || k.renewing || k.window.phase == cancelled || k.window.err != nil {
		return
	}
	if k.renew(); !k.renewing && k.window.phase == receiving {
		k.release()
	}
	k.clock.wakeAt(k.shelf.nextEvent(k.clock.now))
}

// release lets SQS deliver again the lanes whose bodies were dropped, once the target has recovered or their
// key calls them up. If no body is left to try the target with, it releases one batch to find out.
func (k *keeper) release() {
	now := k.clock.now
	blind := k.shelf.probes == 0 && !k.resuming && k.ledger.openCycles == 0 && now.Sub(k.releasedAt) >= gate.OutageRest
	lanes := k.shelf.take(now, &k.shelf.handles, queue.MaxBatch, func(l *keptLane) bool {
		return !l.dueAt.After(now) && (blind || l.stage == called || k.gate.RecoveredAt().After(l.keptAt) && !k.gate.Down(now))
	})
	if k.renewing = len(lanes) > 0; k.renewing {
		k.releasedAt = now
		k.hide(lanes, func(*keptLane) time.Duration { return 0 }, func([]*keptLane) {
			if k.renewing = false; k.keys.Keyed() {
				k.onRelease()
			}
		})
	}
}

// renew keeps lanes hidden past the next tick. Those that would soon need it fill up the batch.
func (k *keeper) renew() {
	now := k.clock.now
	var lanes []*keptLane
	for first := k.shelf.renewals.first(); len(lanes) == 0; first = k.shelf.renewals.first() {
		if first == nil || first.renewAt.After(now) {
			return
		}
		lanes = slices.DeleteFunc(k.shelf.take(now, &k.shelf.renewals, queue.MaxBatch, func(l *keptLane) bool {
			return !l.renewAt.After(now.Add(l.lead / 4))
		}), func(l *keptLane) bool {
			// A lane without its bodies is left to come back by itself. It is renewed only
			// in an outage, or while it waits for its key.
			return l.handlesOnly && (!k.gate.Down(now) && !k.keys.Keyed() || k.info.policy().Expires(l.life.at(now), 2*l.lead))
		})
	}
	k.renewing = true
	k.hide(lanes, func(l *keptLane) time.Duration {
		if l.spent && l.hung == nil {
			return k.cfg.RetryDelay
		}
		return k.hideFor(l)
	}, func(hidden []*keptLane) {
		k.renewing = false
		for _, l := range hidden {
			if l.cause != "" && k.info.attrs.DeadLetter != "" && k.info.policy().Expires(l.life.at(now), 2*l.lead) {
				l.expire()
			}
			if !l.spent || l.hung != nil {
				k.shelf.putBack(l)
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
		for _, handle := range l.handles {
			changes = append(changes, queue.Change{Handle: handle, Hide: hide})
		}
	}
	k.requests.ask(func(ctx context.Context) func() {
		errs := k.cfg.Queue.ChangeVisibility(ctx, changes, shelfCallLimit)
		return func() {
			k.recorder.batched(errs)
			var hidden []*keptLane
			for _, l := range lanes {
				n := len(l.handles)
				if k.settle(l, sent, changes[0].Hide, errs[:n]) {
					hidden = append(hidden, l)
				}
				changes, errs = changes[n:], errs[n:]
			}
			then(hidden)
		}
	})
}

// settle takes the errors of one lane's entries, and reports whether there were none.
func (k *keeper) settle(l *keptLane, sent time.Time, hide time.Duration, errs []error) bool {
	i := slices.IndexFunc(errs, func(err error) bool { return err != nil })
	if i < 0 {
		l.hidden(sent, sent.Add(hide))
		return true
	}
	k.requests.note("could not keep a message hidden: it may be delivered again", nil, errs[i])
	if !slices.ContainsFunc(errs, func(err error) bool { return err != nil && !queue.Retryable(err) }) {
		l.notHidden(sent.Add(hide), k.clock.now.Add(shelfRetry).Round(0))
		k.shelf.putBack(l)
	}
	return false
}
