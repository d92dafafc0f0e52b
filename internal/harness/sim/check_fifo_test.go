package sim

import (
	"cmp"
	"slices"
	"time"
)

// Promise 3: FIFO order holds.

// checkOrder holds across processes, kills and every fault.
func checkOrder(h *history, m *message) {
	if len(m.attempts) == 0 {
		return
	}
	first := m.attempts[0].start
	for p := m.previous; p != nil; p = p.previous {
		// Within one call, order is the batch handler's to keep.
		together := slices.ContainsFunc(p.attempts, func(a *attempt) bool { return a.call == m.attempts[0].call && a.start.before(first) })
		if !together && !p.outOfTheWay(first) {
			h.violate("order", "%v first started at %v, before %v had succeeded", m, first.at, p)
			return
		}
	}
}

// outOfTheWay says that by then the message had succeeded, passed its retention,
// or was bound for the dead-letter queue; or that no handler is to see it.
func (m *message) outOfTheWay(by moment) bool {
	return m.unmatched() || m.redriven.before(by) || m.copied.before(by) || m.expired.before(by) ||
		slices.ContainsFunc(m.attempts, func(a *attempt) bool {
			return a.end.before(by) && (a.outcome == succeeds || a.lastOfReceive() && (a.failedForGood() || a.refusedForGood()))
		})
}

// failedForGood says that the handler returned a plain error or RetryAfter on
// the message's last receive, by the redrive policy of that moment. Under RetryFor
// a last receive settles nothing: the message is out of the way once it has been copied.
func (a *attempt) failedForGood() bool {
	limit := a.delivery.queue.maxReceivesAt(a.end.at)
	return limit > 0 && a.delivery.receiveCount >= limit && (a.outcome == fails || a.outcome == asksToWait) && a.delivery.queue.RetryFor == 0
}

// refusedForGood says that the message was refused on its last receive, an hour or
// more after its first refusal, and that others passed in between.
func (a *attempt) refusedForGood() bool {
	m, limit := a.delivery.message, a.delivery.queue.maxReceivesAt(a.end.at)
	if limit == 0 || a.delivery.receiveCount < limit || a.outcome != unavailable || m.queue.RetryFor > 0 {
		return false
	}
	first := m.attempts[slices.IndexFunc(m.attempts, func(earlier *attempt) bool { return earlier.outcome != succeeds })]
	return a.end.at-first.end.at >= time.Hour && slices.ContainsFunc(a.call.route.callsBy(a.end), func(c *call) bool {
		return c.had(succeeds) && c.end.at >= first.start.at
	})
}

// tries are the attempts under the delivery's handle, in any run.
func (d *delivery) tries() []*attempt {
	return filter(d.message.attempts, func(a *attempt) bool { return a.delivery.receipt() == d.receipt() })
}

func (a *attempt) lastOfReceive() bool {
	tries := a.delivery.tries()
	return tries[len(tries)-1] == a
}

// checkExclusion counts calls that earlier runs of the process abandoned too.
func checkExclusion(h *history, r *route) {
	for _, c := range r.calls {
		running := filter(r.process.calls, func(other *call) bool {
			return other.route.queue == r.queue && other.start.before(c.start) && c.start.before(other.end)
		})
		if len(running) >= cmp.Or(r.process.Concurrency, 10) {
			h.violate("concurrency", "%v started a call at %v beside %d others", r, c.start.at, len(running))
		}
		if r.queue.FIFO && slices.ContainsFunc(running, c.sharesGroup) {
			h.violate("one call a group", "%v started %v at %v while its group had a call", r, c.deliveries[0].message, c.start.at)
		}
	}
}

func (c *call) sharesGroup(other *call) bool {
	return slices.ContainsFunc(c.deliveries, func(d *delivery) bool {
		return slices.ContainsFunc(other.deliveries, func(o *delivery) bool { return o.group == d.group })
	})
}

// checkStoppedGroups wants no call once a group's lease is lost, and no release
// ahead of a message that is running.
func checkStoppedGroups(h *history, r *route) {
	if !r.queue.FIFO {
		return
	}
	for _, d := range r.deliveries {
		for _, c := range d.calls {
			// The poller cannot tell how long the receive's answer was on its way.
			if expiry := d.expiry(c.start.at + 1); c.start.at > expiry+h.Latency {
				h.violate("lost lease stops group", "%v started %v at %v, visible since %v", r, d.message, c.start.at, expiry)
			}
			if slices.ContainsFunc(d.changes, func(e entry) bool { return e.refused() && e.fault != denied && e.end.at < c.start.at }) {
				h.violate("lost lease stops group", "%v started %v at %v, after SQS had refused its handle", r, d.message, c.start.at)
			}
		}
		for _, e := range d.changes {
			if e.result().Applied && e.result().Visibility == 0 && slices.ContainsFunc(d.followers(), e.duringCall) {
				h.violate("no release ahead", "%v released %v at %v, ahead of a running message", r, d.message, e.start.at)
			}
		}
	}
}

func (e entry) duringCall(d *delivery) bool {
	return slices.ContainsFunc(d.calls, func(c *call) bool { return e.start.before(c.end) })
}

// checkAttemptIDs wants a receive that got no answer repeated under its id
// before the queue is called idle, and an id that was answered never used again.
func checkAttemptIDs(h *history, r *route) {
	if !r.queue.FIFO {
		return
	}
	last := map[string]*request{}
	for _, q := range r.requests {
		if q.kind != receives || !q.arrived {
			continue
		}
		if earlier := last[q.call.AttemptID]; q.call.AttemptID == "" || earlier != nil && earlier.err == nil {
			h.violate("attempt id", "%v: the receive at %v has no fresh id", r, q.start.at)
		}
		last[q.call.AttemptID] = q
	}
	for _, q := range last {
		if q.err != nil && len(q.call.Messages) > 0 && r.report.StopReason == "idle" {
			h.violate("attempt id", "%v never repeated the receive at %v, whose answer was lost", r, q.start.at)
		}
	}
}
