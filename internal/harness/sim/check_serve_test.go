package sim

import (
	"cmp"
	"slices"
	"time"
)

// checkGrace wants no call cancelled before its timeout or the route's cutoff,
// which for a service is a grace period after it was told to stop. From that
// order on it wants no new receive, and nothing received again that was released.
func checkGrace(h *history, r *route) {
	for _, c := range r.calls {
		if c.had(interrupted) && c.end.at < min(c.limit, r.cutoff()) {
			h.violate("calls get their time", "%v cancelled the call of %v at %v, before %v", r, c.start.at, c.end.at, r.cutoff())
		}
	}
	for _, q := range r.requests {
		if q.kind == receives && q.start.at > r.stopped {
			h.violate("stops receiving", "%v was told to stop at %v, and polled at %v", r, r.stopped, q.start.at)
		}
	}
	for _, d := range r.deliveries {
		i := slices.IndexFunc(d.changes, func(e entry) bool { return e.hide == 0 && e.start.at > r.stopped })
		// A group is out of the route's hands once a call of it is abandoned, or a lease is lost.
		lost := slices.ContainsFunc(d.laneMates(), func(mate *delivery) bool {
			return mate.overran() || slices.ContainsFunc(mate.changes, entry.refused)
		})
		// It is released for SQS to dead-letter, which only a change of the redrive policy prevents.
		doomed := d.queue.FIFO && len(d.calls) > 0 && d.queue.RaisedAt > 0 && d.receiveCount >= d.queue.maxReceivesAt(d.resolved())
		if i >= 0 && !lost && !doomed && !r.faulted() && slices.ContainsFunc(d.twins(), func(twin *delivery) bool { return d.changes[i].start.before(twin.cycle.end) }) {
			h.violate("stops receiving", "%v released %v as it stopped, and received it again", r, d.message)
		}
	}
}

// checkStopsInTime gives a cancelled run its grace period or its long poll, and then
// five seconds to settle and three for its metrics.
func checkStopsInTime(h *history, run *run) {
	p := run.process
	wait := cmp.Or(p.WaitTime, sec)
	if p.maxDelay() > 0 {
		wait = cmp.Or(p.WaitTime, 20*sec)
	}
	if due := run.stopped + max(p.grace(), wait) + 8*sec; run.end.at > due {
		h.violate("ends in time", "run %d was told to stop at %v, and returned at %v", run.number, run.stopped, run.end.at)
	}
}

// checkNotKeptForEver wants a service to try a kept message again, since no later
// run will. A message rests for at most the longest backoff, or its own timeout.
// While calls fail, it may wait longer for its turn as a probe.
func checkNotKeptForEver(h *history, r *route) {
	if !r.process.Serves || r.faulted() {
		return
	}
	for _, d := range r.deliveries {
		if renewals := filter(d.renewals(), func(e entry) bool { return e.route == r }); len(renewals) > 0 {
			parked := d.changes[d.parking()].start
			kept := renewals[len(renewals)-1].start.at - parked.at
			troubled := func(c *call) bool { return parked.before(c.start) && !c.accepted() }
			if kept > max(longestBackoff, d.visibility)+2*time.Minute && !slices.ContainsFunc(r.calls, troubled) {
				h.violate("kept is resumed", "%v kept %v for %v without a try", r, d.message, kept)
			}
		}
	}
}
