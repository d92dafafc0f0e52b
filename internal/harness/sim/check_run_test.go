package sim

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Promise 4: a run ends before its deadline with its work settled.

func checkEnd(h *history, run *run) {
	if run.end.at >= run.deadline {
		h.violate("ends in time", "run %d returned at %v, with its deadline at %v", run.number, run.end.at, run.deadline)
	}
	requests, received, faulted := slices.Clone(run.metrics), 0, false
	for _, r := range run.routes {
		requests, received, faulted = append(requests, r.requests...), received+len(r.deliveries), faulted || r.faulted()
	}
	for _, q := range requests {
		if run.end.before(q.end) {
			h.violate("silent after return", "run %d returned with a %s request open", run.number, q.kind)
		}
	}
	if run.err != nil && !faulted && !slices.ContainsFunc(run.routes, func(r *route) bool { return r.stuck() || r.tooShortForRate() }) {
		h.violate("no error without a fault", "run %d: %v", run.number, run.err)
	}
	least, most := 0, 0
	unavailable := slices.ContainsFunc(run.routes, func(r *route) bool { return r.report.StopReason == "unavailable" })
	if run.process.Metrics && (received > 0 || unavailable) {
		least, most = 1, 1
	}
	if run.process.Metrics && run.process.Serves {
		most = 1 + int((run.end.at-run.start.at)/time.Minute)
	}
	// Faults may leave no time for metrics.
	if n := len(run.metrics); n > most || n < least && !faulted {
		h.violate("metrics", "run %d received %d messages and made %d metrics calls", run.number, received, n)
	}
}

// stuck says that calls which ignore their context held every slot at some time in the run.
func (r *route) stuck() bool { return r.hungInEverySlot() && r.report.StopReason == "unavailable" }

func (r *route) hungInEverySlot() bool {
	hung := filter(r.callsBy(r.end), func(c *call) bool { return c.overran() && c.end.at > r.start.at })
	return len(hung) >= cmp.Or(r.process.Concurrency, 10)
}

// checkCommitsDeleted wants a delete for every commit, and more tries after a
// failure that may pass, unless time ran out.
func checkCommitsDeleted(h *history, r *route) {
	const enoughTries = 3
	for _, d := range r.deliveries {
		if !d.committed() {
			continue
		}
		var tries []entry
		for _, twin := range d.twins() {
			tries = append(tries, twin.deletes...)
		}
		if len(tries) == 0 {
			if !r.stalled() {
				h.violate("commits are deleted", "%v never tried to delete %v", r, d.message)
			}
			continue
		}
		final := slices.ContainsFunc(tries, func(e entry) bool { return e.confirmed() || e.refused() })
		last := tries[len(tries)-1]
		if !final && len(tries) < enoughTries && last.end.at < r.cutoff() && !r.stalled() {
			h.violate("deletes are retried", "%v gave up deleting %v at %v, after %d tries", r, d.message, last.end.at, len(tries))
		}
	}
}

// stalled says that a request hung or crawled into the flush margin, so that
// what had to wait for it may have had no time.
func (r *route) stalled() bool {
	return slices.ContainsFunc(r.requests, func(q *request) bool {
		return (q.fault == hangs || q.fault == replyHangs || q.fault == slow) && q.kind != receives && q.end.at > r.cutoff()
	})
}

// checkLeases wants a message hidden for as long as it is held, if no
// visibility call met a fault and SQS did not hand it out a second time.
func checkLeases(h *history, r *route) {
	if r.faulted(changes) {
		return
	}
	for _, d := range r.deliveries {
		until := d.cycle.end.at
		for _, c := range d.calls {
			until = max(until, min(c.end.at, c.limit, r.cutoff()))
		}
		if len(d.deletes) > 0 {
			until = d.deletes[0].start.at
		}
		if expiry := d.expiry(until); expiry < until && !d.superseded(expiry) && d.expired.at > until {
			h.violate("held stays hidden", "%v held %v until %v, but it was visible from %v", r, d.message, until, expiry)
		}
	}
}

// superseded says that by then a fault of SQS had made the delivery's handle void.
func (d *delivery) superseded(by time.Duration) bool {
	at, voided := d.voided[d.receiveCount]
	return voided && at <= by
}

// overran says that the call went on after its context had ended.
func (c *call) overran() bool { return c.end.at > min(c.limit, c.route.cutoff()) }

func (d *delivery) overran() bool { return slices.ContainsFunc(d.calls, (*call).overran) }

// checkStarts holds each call to the run's bounds. In its grace period, a service may start
// a message that has no receive left.
func checkStarts(h *history, r *route) {
	for _, c := range r.calls {
		lastChance := r.process.Serves && !r.queue.FIFO && r.queue.MaxReceives > 0 && c.deliveries[0].receiveCount >= r.queue.MaxReceives
		if timeout := r.process.HandlerTimeout; c.start.at > r.cutoff() || c.start.at > r.stopped && !lastChance || c.start.at+timeout > r.deadline-r.process.margin() {
			h.violate("starts in time", "%v started a call at %v, with handlers due to end at %v", r, c.start.at, r.cutoff())
		} else if timeout > 0 && c.limit > c.start.at+timeout {
			h.violate("starts in time", "%v gave the call at %v more than its timeout", r, c.start.at)
		}
	}
	if limit := r.process.MaxMessages; limit > 0 && len(r.deliveries) > limit {
		h.violate("max messages", "%v received %d messages, over its %d", r, len(r.deliveries), limit)
	}
}

// onGrid says that the first start waits for a multiple of the rate's gap, as a tick's does at under one a second.
func (r *route) onGrid() bool { return r.process.Ticks && r.process.gap() > sec }

// tooShortForRate says that the run could end before its turn on the grid, and so may be refused.
func (r *route) tooShortForRate() bool {
	room := min(r.deadlineCutoff(), r.durationCutoff()) - r.start.at - max(r.process.HandlerTimeout, 250*ms) - 10*ms
	return r.onGrid() && room < r.process.gap() && strings.Contains(r.report.LastError, "POLLER_RATE_LIMIT")
}

// checkRate wants each call to leave the rate's gap for each of its messages,
// on one side or the other, across the runs of a process too.
func checkRate(h *history, r *route) {
	if r.process.PerMinute == 0 {
		return
	}
	gap, catchUp := r.process.gap(), 5*ms // a start may make up for this much lateness
	calls := filter(r.process.calls, func(c *call) bool { return c.route.queue == r.queue })
	for i := 1; i < len(calls); i++ {
		earlier, c := calls[i-1], calls[i]
		n := min(len(earlier.deliveries), len(c.deliveries))
		if c.route == r && c.start.at-earlier.start.at < time.Duration(n)*gap-catchUp {
			h.violate("rate", "%v started calls at %v and %v, at one message in %v", r, earlier.start.at, c.start.at, gap)
		}
	}
}
