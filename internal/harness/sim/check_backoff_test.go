package sim

import (
	"cmp"
	"slices"
	"time"
)

// These rules are about how long a message that stays in its queue is hidden.

// checkHandedBack wants, in a run without faults, each failure backed off by the
// right delay and each untried message released, or either kept if there is a reason.
func checkHandedBack(h *history, r *route) {
	if r.faulted() {
		return
	}
	for _, d := range r.deliveries {
		// An abandoned message is left to expire, and so is one held ahead of it.
		overran := slices.ContainsFunc(append(d.followers(), d), (*delivery).overran)
		if len(d.deletes) > 0 || overran || d.committed() || d.superseded(r.end.at) || d.expired.before(r.end) {
			continue
		}
		if len(d.changes) == 0 {
			h.violate("handed back", "%v left %v neither deleted, backed off nor released", r, d.message)
			continue
		}
		held := d.heldChanges()
		last := held[len(held)-1]
		low, high := d.allowedDelay()
		if d.parked() && h.mayKeep(d) {
			low, high = max(low, shortestKeep), max(high, longestBackoff)+shortestKeep
		}
		if r.sawTrouble(last.start) || d.queue.RetryFor > 0 {
			high = max(high, h.longestSpread(d, last.start.at))
		}
		if last.hide > high && len(d.calls) > 0 {
			high = max(high, r.longestBooked(last.start))
		}
		if low = min(low, d.holdLeft(last.start.at)); d.laneExpired() {
			low = 0 // what is left of its lane is released
		}
		if got := last.result().Visibility; got < low || got > high || last.start.at < d.resolved() {
			h.violate("handed back", "%v last gave %v a timeout of %v at %v; want %v to %v", r, d.message, got, last.start.at, low, high)
		}
	}
}

// checkRenewals holds each renewal to the same bound, unless the handler asked for more.
func checkRenewals(h *history, r *route) {
	for _, d := range r.deliveries {
		asked := time.Duration(0)
		for _, mate := range d.laneMates() {
			for _, a := range mate.tries() {
				asked = max(asked, a.retryAfter)
			}
		}
		for _, e := range d.renewals() {
			if most := max(max(asked, d.visibility, longestBackoff)+shortestKeep, h.longestSpread(d, e.start.at)); e.hide > most {
				h.violate("handed back", "%v renewed %v for %v at %v; want at most %v", e.route, d.message, e.hide, e.start.at, most)
			}
		}
	}
}

// longestBooked is the backoff that leaves new messages half of the time, if that is over the
// longest usual one. It is at most twice the time that repeated failures have taken, with the
// time between ticks counted in proportion.
func (r *route) longestBooked(by moment) (booked time.Duration) {
	for _, c := range r.callsBy(by) {
		if slices.ContainsFunc(c.deliveries, func(d *delivery) bool { return d.receiveCount > 1 && !d.committed() }) {
			took := max(c.end.at-c.start.at, slowestLearnedTurn, r.process.gap())
			if runs := max(c.route.cutoff()-c.route.start.at, sec); r.process.Ticks && runs < time.Minute {
				took = time.Duration(float64(took) * time.Minute.Seconds() / runs.Seconds())
			}
			booked += 2 * took
		}
	}
	if booked <= longestBackoff {
		return 0
	}
	return booked + sec
}

// ageFactor times its age is the longest that a message is hidden for a target's trouble.
const ageFactor = 10

// longestSpread is the most for which a message may be hidden so that its receives
// last: under RetryFor, the rest of the period. A FIFO group is as old as its oldest,
// and a queue with no redrive policy has no receives to save.
func (h *history) longestSpread(d *delivery, at time.Duration) time.Duration {
	if d.queue.MaxReceives == 0 {
		return 0
	}
	first := forever
	for _, mate := range d.laneMates() {
		first = min(first, mate.firstHandedOut)
	}
	if d.queue.RetryFor > 0 {
		if first = d.firstHandedOut; d.receiveCount == 1 { // the answer may be one that was lost, and asked for again
			first = d.receipt().cycle.end.at
		}
		return min(first+d.queue.RetryFor-at+max(d.cycle.route.process.Linger, longestLinger)+h.slack()+sec, longestTimeout) // SQS counts whole seconds
	}
	age := max(at-first, cmp.Or(d.cycle.route.process.RetryDelay, 10*sec))
	return min(ageFactor*(age+h.slack()+sec), longestTimeout) // a poller cannot tell just when a long poll got it
}

func (d *delivery) allowedDelay() (low, high time.Duration) {
	if len(d.attempts) == 0 {
		if d.queue.FIFO || len(d.calls) > 0 {
			return 0, longestTimeout // it shares the delay of a failure before it
		}
		if d.resumed() && slices.ContainsFunc(d.deliveries, func(other *delivery) bool { return len(other.calls) > 0 }) {
			return 0, longestBackoff // it may have failed before it was kept
		}
		if r := d.cycle.route; d.receiveCount > 1 && d.heldAtStop() {
			if r.sawTrouble(r.end) {
				return 0, longestBackoff // in an outage, as if it had been refused
			}
			return 0, 20 * sec // past the open polls of others that are stopping
		}
		return 0, 0
	}
	a := d.attempts[len(d.attempts)-1]
	switch r := d.cycle.route; {
	case !a.leads():
		return 0, longestTimeout // untried, whatever the batch handler said
	case d.queue.FIFO && d.queue.MaxReceives > 0 && d.receiveCount >= d.queue.MaxReceives:
		return 0, longestTimeout // it may be released, for SQS to redrive
	case d.queue.FIFO && d.overdueAt(a.call.end.at+sec) && d.isFollower():
		return 0, longestTimeout // its time went in waiting, so it gets a few quick tries
	case a.heard() && a.outcome == unavailable && a.retryAfter > 0: // it may have rested under its lease
		rested := d.heldChanges()[len(d.heldChanges())-1].start.at - a.end.at
		return max(a.retryAfter-rested, sec), longestBackoff
	case a.heard() && a.outcome == asksToWait:
		want := max(a.retryAfter, sec)
		if d.overdueAt(a.call.end.at + sec) {
			return min(want, longestTimeout-longestBackoff), max(want, longestBackoff) // given up, with nowhere to go
		}
		return min(want, longestTimeout-longestBackoff), want
	case a.outcome == asksToWait:
		return sec, longestTimeout
	case a.heard() && a.outcome == fails && d.queue.RetryFor == 0 && !r.sawTrouble(r.end):
		usual := d.usualBackoff()
		return usual, min(usual+usual/5+sec, longestBackoff)
	}
	return sec, longestBackoff
}

// laneExpired says that a message of its lane passed its retention during the run.
func (d *delivery) laneExpired() bool {
	return slices.ContainsFunc(d.laneMates(), func(mate *delivery) bool { return mate.expired.before(d.cycle.route.end) })
}

// usualBackoff doubles with each receive. Up to a fifth of jitter comes on top.
func (d *delivery) usualBackoff() time.Duration {
	return min(cmp.Or(d.cycle.route.process.RetryDelay, 10*sec)<<min(d.receiveCount-1, 10), longestBackoff)
}
