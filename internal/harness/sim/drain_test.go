package sim

import (
	"time"

	"github.com/poller/poller/pollertest"
)

// drain ends all faults, and ticks until the queues are empty. It uses a process
// that lived through the faults, to show that they left no mark on it.
func (w *world) drain(p *process) {
	w.locked(func() { w.healed = true })
	const allowed = 3 // runs in a row that get nowhere: a rate limit or a probe may cost one
	w.tickWhileKept(p)
	for stuck, left := 0, w.left(); len(left) > 0; {
		next := time.Now().Add(time.Minute)
		for _, m := range left {
			if m.VisibleAt.After(next) {
				next = m.VisibleAt
			}
		}
		time.Sleep(time.Until(next))
		w.run(p, p.drainingRun())
		before := len(left)
		if left = w.left(); len(left) < before {
			stuck = 0
		} else if stuck++; stuck > allowed {
			w.locked(func() {
				w.violate("drains", "%d messages are left, and %d runs without a fault took none", before, stuck)
			})
			return
		}
	}
}

// tickWhileKept ticks on time for as long as the process may be keeping a message
// that is soon due. It must not keep one for ever.
func (w *world) tickWhileKept(p *process) {
	const longestKeep = longestBackoff + 2*shortestKeep
	since, left := time.Now(), len(w.left())
	for left > 0 && w.keeps(p, longestKeep) {
		time.Sleep(45 * sec)
		w.run(p, p.drainingRun())
		if n := len(w.left()); n < left {
			since, left = time.Now(), n
		} else if time.Since(since) > 2*longestKeep {
			w.locked(func() { w.violate("drains", "messages are still kept, after %v without a fault", time.Since(since)) })
			return
		}
	}
}

// keeps says that the process has let go of a message for long, which is still hidden but due within the limit.
func (w *world) keeps(p *process, limit time.Duration) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Since(w.epoch)
	for _, d := range w.byHandle {
		if d.cycle.route.process == p && d.parked() && d.deleted == never && d.expired == never {
			if left := d.expiry(forever) - now; left > 0 && left < limit {
				return true
			}
		}
	}
	return false
}

// drainingRun is short. A service has no end to hurry for, so it must outlast its batch window.
func (p *process) drainingRun() runSpec {
	if p.Serves {
		return runSpec{Deadline: 10*sec + p.BatchWindow}
	}
	return runSpec{Deadline: 10 * sec}
}

func (w *world) left() []pollertest.Message {
	var left []pollertest.Message
	for _, q := range w.queues {
		left = append(left, q.source.Messages()...)
	}
	return left
}
