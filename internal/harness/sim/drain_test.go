package sim

import (
	"math"
	"slices"
	"time"

	"github.com/poller/poller/pollertest"
)

// drain ends all faults, and ticks until only bad messages are left. It uses a
// process that lived through the faults, to show that they left no mark on it.
func (w *world) drain(p *process) {
	w.locked(func() { w.healed = true })
	allowed := 3 // runs in a row that get nowhere: a rate limit or a probe may cost one
	for _, q := range w.queues {
		allowed += int(math.Ceil(q.ticksPastBad(p.processSpec)))
		if p.takesFew() { // retries may have every other run
			allowed += 2 * q.badCount()
		}
	}
	w.tickWhileKept(p, time.Duration(allowed)*time.Minute)
	for stuck, left := 0, w.left(); len(left) > 0; {
		next := time.Now().Add(time.Minute)
		for _, m := range left {
			if m.VisibleAt.After(next) {
				next = m.VisibleAt
			}
		}
		time.Sleep(time.Until(next))
		misled := slices.ContainsFunc(w.run(p, p.drainingRun()).routes, (*route).hadFalseEmpty) // a shallow queue never heals
		before := len(left)
		if left = w.left(); len(left) < before {
			stuck = 0
		} else if !misled {
			stuck++
		}
		if stuck > allowed {
			w.locked(func() {
				w.violate("drains", "%d messages are left, and %d runs without a fault took none", before, stuck)
			})
			return
		}
	}
}

func (r *route) hadFalseEmpty() bool {
	return slices.ContainsFunc(r.requests, func(q *request) bool { return q.fault == falselyEmpty })
}

// tickWhileKept ticks on time for as long as the process may be keeping a message.
// However long it hid them for, some must go within 20 minutes, and so on.
func (w *world) tickWhileKept(p *process, spare time.Duration) {
	since, left := time.Now(), len(w.left())
	for left > 0 && w.keeps(p) {
		time.Sleep(45 * sec)
		w.run(p, p.drainingRun())
		if n := len(w.left()); n < left {
			since, left = time.Now(), n
		} else if time.Since(since) > longestReturn+spare {
			w.locked(func() { w.violate("drains", "messages are still kept, after %v without a fault", time.Since(since)) })
			return
		}
	}
}

// keeps says that the process has let go of a message for long, which is still hidden,
// and either soon due or sure to be kept.
func (w *world) keeps(p *process) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Since(w.epoch)
	for _, d := range w.byHandle {
		if d.cycle.route.process == p && d.parked() && d.gone() == forever && !d.heldUpForGood() {
			if left := d.expiry(forever) - now; left > 0 && (left < longestBackoff || d.putAside()) {
				return true
			}
		}
	}
	return false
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
