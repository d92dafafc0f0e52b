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
	// The first ticks come on time, so that what was kept is resumed.
	for tick := 0; tick < 3 && len(w.left()) > 0; tick++ {
		time.Sleep(45 * sec)
		w.run(p, runSpec{Deadline: 10 * sec})
	}
	for stuck, left := 0, w.left(); len(left) > 0; {
		next := time.Now().Add(time.Minute)
		for _, m := range left {
			if m.VisibleAt.After(next) {
				next = m.VisibleAt
			}
		}
		time.Sleep(time.Until(next))
		w.run(p, runSpec{Deadline: 10 * sec})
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

func (w *world) left() []pollertest.Message {
	var left []pollertest.Message
	for _, q := range w.queues {
		left = append(left, q.source.Messages()...)
	}
	return left
}
