package sim

import (
	"cmp"
	"slices"
	"time"
)

// From outside, a process keeps a message by hiding it for long, and resumes it
// by changing that again with the same handle. The log tells that from a renewal.

const (
	shortestKeep   = 150 * sec
	longestBackoff = 15 * time.Minute
	// longestTimeout is as long as SQS hides a message from one receive.
	longestTimeout = 12 * time.Hour
)

// resumed says that no receive brought the delivery.
func (d *delivery) resumed() bool { return d.kept != nil }

// parking is the change by which the delivery's run let go of it for long: a
// keep, or a long backoff. It is -1 if there is none. One that names the queue's
// own timeout is an extension, unless it comes too early for that.
func (d *delivery) parking() int {
	return slices.IndexFunc(d.changes, func(e entry) bool {
		if e.hide <= d.visibility && d.holdLeft(e.start.at) < d.visibility { // SQS allows no longer
			return !d.committed() && e.start.at >= d.resolved()
		}
		if e.hide == d.visibility {
			return e.hide >= shortestKeep && e.start.at-d.cycle.end.at < d.visibility/4
		}
		return e.hide >= min(shortestKeep, d.holdLeft(e.start.at))
	})
}

// holdLeft is for how much longer the delivery's receive can hide it.
func (d *delivery) holdLeft(at time.Duration) time.Duration {
	return d.receipt().cycle.effect + longestHold - at
}

// renewals are the changes after SQS confirmed the parking.
func (d *delivery) renewals() []entry {
	if i := d.parking(); i >= 0 {
		if n := slices.IndexFunc(d.changes[i:], entry.confirmed); n >= 0 {
			return d.changes[i+n+1:]
		}
	}
	return nil
}

// heldChanges are those up to the one that let go of the delivery.
func (d *delivery) heldChanges() []entry { return d.changes[:len(d.changes)-len(d.renewals())] }

func (d *delivery) parked() bool {
	return d.parking() >= 0 && slices.ContainsFunc(d.changes[d.parking():], entry.confirmed)
}

// checkKept wants no call with a kept message until SQS has confirmed, while it
// was still hidden, that its handle is good; and none before the time that its
// handler asked for.
func checkKept(h *history, r *route) {
	for _, d := range r.deliveries {
		if i := d.parking(); i >= 0 && slices.ContainsFunc(d.calls, func(c *call) bool { return d.changes[i].start.before(c.start) }) {
			h.violate("kept is confirmed", "%v let go of %v at %v, and then ran it", r, d.message, d.changes[i].start.at)
		}
		if d.resumed() && len(d.calls) > 0 {
			if expiry := d.kept.expiry(d.cycle.effect); expiry < d.cycle.effect && !d.superseded(expiry) {
				h.violate("kept is confirmed", "%v resumed %v at %v, visible since %v", r, d.message, d.cycle.effect, expiry)
			}
			if slices.ContainsFunc(d.kept.changes, entry.refused) {
				h.violate("kept is confirmed", "%v ran %v after SQS had refused its handle", r, d.message)
			}
		}
		for _, a := range d.attempts {
			p := a.previous()
			told := p != nil && p.outcome == unavailable && p.heard() && p.leads() && p.end.before(a.call.start) // an abandoned call may be older
			if told && a.start.at < p.end.at+p.retryAfter {
				h.violate("retry-after is kept", "%v ran %v at %v, which was told at %v to wait %v", r, d.message, a.start.at, p.end.at, p.retryAfter)
			}
		}
	}
}

// previous is the attempt before this one on the same receive, or nil.
func (a *attempt) previous() *attempt {
	tries := a.delivery.tries()
	if i := slices.Index(tries, a); i > 0 {
		return tries[i-1]
	}
	return nil
}

// leads says that no message ahead of it in its FIFO group failed in the same call.
func (a *attempt) leads() bool {
	return !slices.ContainsFunc(a.call.attempts, func(other *attempt) bool {
		return other.outcome != succeeds && slices.Contains(other.delivery.followers(), a.delivery)
	})
}

// mayKeep says that there is a reason to keep a message. A failed one needs a cut
// call, a troubled target, or a period that its receives must last. For an untried one it is enough
// that it has few receives left, that a poll which waited brought it, or that it was kept before.
func (h *history) mayKeep(d *delivery) bool {
	r, limit := d.cycle.route, d.queue.MaxReceives
	stoppedFirst := r.stopped < min(r.deadlineCutoff(), r.durationCutoff())
	if d.resolved() > r.stopped || stoppedFirst && len(d.calls) == 0 && !d.queue.FIFO && d.changes[d.parking()].start.at > r.stopped+h.slack() {
		return false // the process is about to end
	}
	if r.process.Serves && r.hungInEverySlot() {
		return true
	}
	if d.queue.RetryFor > 0 && limit > 0 && slices.ContainsFunc(d.laneMates(), func(mate *delivery) bool { return len(mate.calls) > 0 && !mate.committed() }) {
		return true
	}
	worn := limit > 0 && (d.receiveCount > 1 || limit == 1)
	return len(d.calls) == 0 && (worn || d.resumed() || h.waited(d.cycle)) || slices.ContainsFunc(d.calls, (*call).cut) || r.sawTrouble(r.end)
}

// callsBy are the calls of the route's process on its queue that had started by then.
func (r *route) callsBy(by moment) []*call {
	return filter(r.process.calls, func(c *call) bool { return c.route.queue == r.queue && c.start.before(by) })
}

// sawTrouble says that by then the process had met a refusal, a call that a whole
// run was too short for, or enough failures for an outage.
func (r *route) sawTrouble(by moment) bool { return r.showTrouble(r.callsBy(by)) }

func (r *route) showTrouble(calls []*call) bool {
	failed := map[*message]bool{}
	for _, c := range calls {
		if c.had(unavailable) || c.outlastedItsRun() {
			return true
		}
		for _, d := range c.deliveries {
			if !c.accepted() {
				for _, held := range append(d.followers(), d) {
					failed[held.message] = true
				}
			}
		}
	}
	return r.process.OutageFailures >= 0 && len(failed) >= r.process.outageFailures()
}

func (p processSpec) outageFailures() int { return cmp.Or(p.OutageFailures, 100) }

// accepted says that the poller heard in time of a success in the call.
func (c *call) accepted() bool {
	return !c.late && slices.ContainsFunc(c.attempts, func(a *attempt) bool { return a.committed })
}

// cut says that the call was under way at its run's end.
func (c *call) cut() bool { return c.end.at >= c.route.cutoff() }

// outlastedItsRun says that the call was cut, though it began in the first tenth of its run.
func (c *call) outlastedItsRun() bool {
	r := c.route
	return c.cut() && c.start.at-r.start.at <= (r.cutoff()-r.start.at)/10
}
