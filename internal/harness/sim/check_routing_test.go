package sim

import (
	"cmp"
	"slices"
	"time"
)

// These rules are about what reaches a handler, and when.

// checkFilter wants no call with a message that the filter does not match.
func checkFilter(h *history, r *route) {
	for _, d := range r.deliveries {
		if d.unmatched() && len(d.calls) > 0 {
			h.violate("filter", "%v handed %v to the handler, though the filter does not match it", r, d.message)
		}
	}
}

// checkBatches holds each call to the batch size. Its messages wait no longer
// than the window, if a slot is free and nothing else holds the route back.
func checkBatches(h *history, r *route) {
	size, window := r.process.batching(r.queue)
	for _, c := range r.calls {
		if len(c.deliveries) > size {
			h.violate("batch size", "%v made a call of %d messages at %v", r, len(c.deliveries), c.start.at)
		}
		for _, d := range c.deliveries {
			if due := d.cycle.end.at + window; window > 0 && c == d.calls[0] && c.start.at > due && r.unhindered(due, c.start) {
				h.violate("batch window", "%v got %v at %v and started it at %v, beside a free slot", r, d.message, d.cycle.end.at, c.start.at)
			}
		}
	}
}

// unhindered says that for all of a time the route had a free slot, and no rate or trouble to slow it.
func (r *route) unhindered(from time.Duration, to moment) bool {
	busy := filter(r.callsBy(to), func(c *call) bool { return c.slotFreed() >= from })
	return len(busy) < cmp.Or(r.process.Concurrency, 10) && r.process.PerMinute == 0 && !r.sawTrouble(to)
}

// alone says that only the route's own process, with no bound on its receives,
// takes from the queue, and that SQS has given true answers.
func (h *history) alone(r *route) bool {
	p := r.process
	return len(h.Processes) == 1 && len(h.Faults) == 0 && r.queue.InFlightLimit == 0 &&
		p.MaxMessages == 0 && p.MaxHeldBytes == 0 && p.ParallelCycles == 0 && p.PerMinute == 0
}

// firstReceive is when SQS first handed the message out, or forever.
func (m *message) firstReceive() time.Duration {
	if len(m.deliveries) == 0 {
		return forever
	}
	return m.deliveries[0].cycle.effect
}

// waiting are the messages that were visible and had never been received by the
// given time. On a FIFO queue it leaves out those behind one that was held or failed.
func (h *history) waiting(r *route, visibleBy, until time.Duration) []*message {
	return filter(r.queue.messages, func(m *message) bool {
		for p := m.previous; p != nil; p = p.previous {
			if p.firstReceive() <= until && p.deleted.at > until {
				return false
			}
		}
		return m.visibleAt() < visibleBy && m.firstReceive() > until && m.visibleAt()+cmp.Or(r.queue.Retention, forever) > until+r.queue.Delay
	})
}

func (m *message) visibleAt() time.Duration { return m.sent + m.queue.Delay }

// misleads says that a short answer may leave older messages in the queue.
func (q queueSpec) misleads() bool { return q.Fair || q.Shallow > 0 }

// judgesCatchUp says that the run claims to have caught up, with nothing to excuse a mistake.
func (h *history) judgesCatchUp(r *route) bool {
	killed := slices.ContainsFunc(h.runs, func(other *run) bool { return other.killed && other.start.before(r.start) })
	return r.report.StopReason == "idle" && h.alone(r) && !killed && !r.hadFalseEmpty() && (!r.queue.misleads() || r.queue.DepthLag == 0)
}

// checkCaughtUp wants a run that stops as idle to have received all that was
// waiting at its start.
func checkCaughtUp(h *history, r *route) {
	if !h.judgesCatchUp(r) {
		return
	}
	allowed := 0
	if r.queue.misleads() { // only its depth shows what is left, and less than a batch may be new
		allowed = 9
	}
	if left := h.waiting(r, r.start.at, r.end.at); len(left) > allowed {
		h.violate("catches up", "%v stopped as idle at %v, and left %v, visible since %v", r, r.end.at, left[0], left[0].visibleAt())
	}
}

// timely are the arrivals that the route must receive within MaxDelay: those on a
// standard queue whose answers do not mislead, while there is time for them and the next tick would be too late.
// It leaves out a message whose retention ends sooner, and a route with no slot.
func (h *history) timely(r *route) []*message {
	p, delay := r.process, r.process.maxDelay()
	stays := p.Serves || p.Ticks && 0 < delay && delay < time.Minute && r.deadline != forever
	if !stays || r.queue.FIFO || r.queue.misleads() || !h.alone(r) || r.disturbed() || r.sawTrouble(r.end) || r.hungInEverySlot() {
		return nil
	}
	until := r.stopped
	if p.Ticks {
		until = min(r.cutoff()-h.timeForMore(r), r.start.at+time.Minute)
	}
	return filter(r.queue.messages, func(m *message) bool {
		return m.visibleAt() > r.start.at+h.slack() && m.visibleAt()+h.longestWait(r, m) < min(until, m.sent+cmp.Or(r.queue.Retention, forever))
	})
}

// longestWait is MaxDelay, and a call and a round trip for each message that went ahead.
func (h *history) longestWait(r *route, m *message) time.Duration {
	wait := r.process.maxDelay() + h.slack()
	for _, d := range r.deliveries {
		if d.cycle.effect < m.firstReceive() && d.resolved() >= m.visibleAt() {
			wait += d.resolved() - d.cycle.end.at + h.slack()
		}
	}
	return wait
}

func checkMaxDelay(h *history, r *route) {
	for _, m := range h.timely(r) {
		if m.firstReceive() > m.visibleAt()+h.longestWait(r, m) {
			h.violate("max delay", "%v left %v waiting from %v until %v", r, m, m.visibleAt(), m.firstReceive())
		}
	}
}
