package sim

import (
	"slices"
	"time"

	"github.com/poller/poller/pollertest"
)

// idleRuns in a row may get nowhere: a rate limit or a probe may cost one.
const idleRuns = 3

// drain ends all faults, and ticks until only bad messages are left. It uses a
// process that lived through the faults, to show that they left no mark on it.
func (w *world) drain(p *process) {
	w.locked(func() { w.healed = true })
	way := &headway{world: w, queued: w.queued(), tried: map[try]int{}}
	w.tickWhileKept(p, way)
	for stuck, left := 0, w.left(); len(left) > 0; left = w.left() {
		first := slices.MinFunc(left, func(a, b pollertest.Message) int { return w.canRunAt(a).Compare(w.canRunAt(b)) })
		time.Sleep(max(time.Until(w.canRunAt(first)), time.Minute))
		r := w.run(p, p.drainingRun())
		if way.made(r) || w.nextTicksGetOn(r, way) {
			stuck = 0
		} else if !w.askedToWait(r) && !slices.ContainsFunc(r.routes, (*route).hadFalseEmpty) { // a shallow queue never heals
			stuck++
		}
		if stuck > idleRuns {
			w.locked(func() {
				w.violate("drains", "%d messages are left, and %d runs without a fault got nowhere", len(left), stuck)
			})
			return
		}
	}
}

// nextTicksGetOn makes the tick for which a run has kept messages untried, and so on
// for as many as it takes to get past the bad ones.
func (w *world) nextTicksGetOn(r *run, way *headway) bool {
	past := min(leastPastRefused, max(int(r.process.drainingRun().Deadline/max(r.process.gap(), ms)), 1))
	for range 1 + (w.queued()-len(w.left()))/past {
		if !slices.ContainsFunc(r.routes, func(r *route) bool { return r.report.Kept > 0 && r.report.Released > 0 }) {
			break
		}
		time.Sleep(45 * sec)
		if r = w.run(r.process, r.process.drainingRun()); way.made(r) {
			return true
		}
	}
	return false
}

// askedToWait says that a target's Retry-After lasts into the run.
func (w *world) askedToWait(r *run) (asked bool) {
	w.locked(func() {
		for _, c := range r.process.calls {
			asked = asked || slices.ContainsFunc(c.attempts, func(a *attempt) bool {
				return a.outcome == unavailable && a.retryAfter > 0 && c.end.at+a.retryAfter > r.start.at
			})
		}
	})
	return asked
}

// canRunAt is when a message and all of its FIFO group are visible. Under an in-flight limit that takes the whole queue.
func (w *world) canRunAt(m pollertest.Message) time.Time {
	var own *message
	w.locked(func() { own = w.byBody[m.Body] })
	at := m.VisibleAt
	if q := own.queue; q.FIFO || q.InFlightLimit > 0 {
		for _, other := range q.source.Messages() {
			if (q.InFlightLimit > 0 || other.Group == m.Group) && other.VisibleAt.After(at) {
				at = other.VisibleAt
			}
		}
	}
	return at
}

// A headway tells the runs that get somewhere. A run does if a message leaves, and also
// if it gets past a bad one, tries one in a call of another size, or first repeats that.
// Under a bound on messages, a bad one may fill each run until its backoff outlasts a tick.
type headway struct {
	world  *world
	queued int
	tried  map[try]int // since a message last left
}

type try struct {
	message  *message
	callSize int
}

func (h *headway) made(r *run) (made bool) {
	if queued := h.world.queued(); queued < h.queued {
		h.queued, h.tried = queued, map[try]int{}
		return true
	}
	h.world.locked(func() {
		for _, route := range r.routes {
			for _, c := range route.calls {
				for _, d := range c.deliveries {
					key := try{d.message, len(c.deliveries)}
					h.tried[key]++
					made = made || h.tried[key] <= 2 || r.process.MaxMessages > 0 && !d.resumed() && d.usualBackoff() < 2*time.Minute
				}
			}
		}
	})
	return made
}

func (r *route) hadFalseEmpty() bool {
	return slices.ContainsFunc(r.requests, func(q *request) bool { return q.fault == falselyEmpty })
}

// tickWhileKept ticks on time for as long as the process may be keeping a message.
// However long it hid them for, some must go within 20 minutes, and so on.
func (w *world) tickWhileKept(p *process, way *headway) {
	for since, kept := time.Now(), w.kept(p); len(w.left()) > 0 && len(kept) > 0; {
		time.Sleep(45 * sec)
		if way.made(w.run(p, p.drainingRun())) {
			since, kept = time.Now(), w.kept(p)
			continue
		}
		still := w.kept(p)
		kept = filter(kept, func(d *delivery) bool { return slices.Contains(still, d) })
		if len(kept) > 0 && time.Since(since) > longestReturn+idleRuns*time.Minute {
			w.locked(func() { w.violate("drains", "messages are still kept, after %v without a fault", time.Since(since)) })
			return
		}
	}
}

// kept is what the process has let go of for long, is still hidden, and is either soon due or sure to be kept.
func (w *world) kept(p *process) (kept []*delivery) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Since(w.epoch)
	for _, d := range w.byHandle {
		if d.cycle.route.process == p && d.parked() && d.gone() == forever && !d.heldUpForGood() && !d.mayWaitBehindBad() {
			if left := d.expiry(forever) - now; left > 0 && (left < longestBackoff || d.putAside()) {
				kept = append(kept, d)
			}
		}
	}
	return kept
}

// mayWaitBehindBad says that bad messages may fill the room for kept bodies. If only
// they are tried, the target seems down, and the rest wait until SQS shows them again.
func (d *delivery) mayWaitBehindBad() bool {
	return d.cycle.route.process.MaxHeldBytes > 0 && d.queue.Bad != badSpec{}
}

// putAside says that the target refused the message, and that nothing has made its process forget it since.
func (d *delivery) putAside() bool {
	r := d.cycle.route
	if !d.failedInTime() || !d.inControl() || r.disturbed() || d.heldAtStop() || r.process.MaxHeldBytes > 0 {
		return false
	}
	return d.attempts[len(d.attempts)-1].outcome == unavailable && d.healthy()
}

// drainingRun is short. A service has no end to hurry for, so it must outlast its batch window.
func (p *process) drainingRun() runSpec {
	if p.Serves {
		return runSpec{Deadline: 10*sec + p.BatchWindow}
	}
	return runSpec{Deadline: 10 * sec}
}

// queued counts bad messages too: a filter may take one out.
func (w *world) queued() (n int) {
	for _, q := range w.queues {
		n += len(q.source.Messages())
	}
	return n
}

// left is the messages that can yet pass.
func (w *world) left() []pollertest.Message {
	var left []pollertest.Message
	for _, q := range w.queues {
		left = append(left, q.source.Messages()...)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return filter(left, func(m pollertest.Message) bool { return !w.byBody[m.Body].heldUpForGood() })
}

// heldUpForGood says that the message is bad, or behind a bad one that is still in its FIFO group.
func (m *message) heldUpForGood() bool {
	return m.bad && m.gone() == forever || m.previous != nil && m.previous.heldUpForGood()
}
