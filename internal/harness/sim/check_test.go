package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// The checker knows the promises and the history, and nothing of how the poller
// works. Each rule states its conditions.

type violation struct{ rule, detail string }

func (v violation) String() string { return v.rule + ": " + v.detail }

func (h *history) violate(rule, format string, args ...any) {
	h.violations = append(h.violations, violation{rule, fmt.Sprintf(format, args...)})
}

func (h *history) check() {
	for _, run := range h.runs {
		for _, c := range run.process.calls { // a context that ends in the instant of a return may come first
			c.late = c.late || c.end.at >= min(c.limit, c.route.cutoff())
		}
	}
	for _, q := range h.queues {
		for _, m := range q.messages {
			apply(h, rulesFor(q, messageRules, keyedMessageRules), m)
		}
	}
	for _, run := range h.runs {
		// A service stops itself for a mistake at a time that does not show.
		stoppedItself := run.process.Serves && run.err != nil
		for _, r := range run.routes {
			if apply(h, rulesFor(r.queue, routeRules, keyedRouteRules), r); !run.killed && !stoppedItself {
				apply(h, rulesFor(r.queue, endedRouteRules, keyedEndedRouteRules), r)
			}
		}
		if !run.killed {
			apply(h, endedRunRules, run)
		}
	}
	if len(h.Queues[0].Tenants) > 0 {
		checkTenants(h)
	} else {
		checkProgress(h)
	}
}

func rulesFor[S subject](q *queue, usual, keyed []rule[S]) []rule[S] {
	if q.keyed() {
		return keyed
	}
	return usual
}

type subject interface{ *message | *route | *run }

// A rule notes in the history each way in which its subject breaks it.
type rule[S subject] func(*history, S)

var (
	messageRules = []rule[*message]{
		checkDeletedAfterSuccess, checkOrder, checkHealthySpared, checkKeptHidden,
		checkRetriedForPeriod, checkOutageRiddenOut,
	}
	// routeRules hold up to the instant of a kill.
	routeRules = []rule[*route]{
		checkExclusion, checkStoppedGroups, checkKept, checkFilter, checkBatches, checkMaxDelay,
		checkStarts, checkRate, checkRequests, checkSpin,
	}
	endedRouteRules = []rule[*route]{
		checkGrace, checkNotKeptForEver, checkDeleteCalls, checkCommitsDeleted, checkLinger, checkLeases,
		checkHandedBack, checkRenewals, checkAttemptIDs, checkSteadyWork, checkOutage, checkFollowersSpared,
		checkLastReceiveWarning, checkReport, checkStopReason, checkCaughtUp, checkRejectedAfterPeriod,
	}
	endedRunRules = []rule[*run]{checkEnd, checkStopsInTime}
)

func apply[S subject](h *history, rules []rule[S], to S) {
	for _, check := range rules {
		check(h, to)
	}
}

// slack is the time for a request to wait out another, and then to be answered.
func (h *history) slack() time.Duration { return 3*h.Latency + 10*ms }

// Promise 1: nothing lost.

// checkDeletedAfterSuccess judges each delete as it is sent, whether or not it works.
func checkDeletedAfterSuccess(h *history, m *message) {
	for _, d := range m.deliveries {
		if len(d.deletes) == 0 {
			continue
		}
		sent := d.deletes[0].start
		earned := slices.ContainsFunc(m.attempts, func(a *attempt) bool {
			return a.committed && a.call.route == d.cycle.route && a.call.end.before(sent)
		})
		if !earned && !m.discarded() && !m.copied.before(sent) {
			h.violate("nothing lost", "%v deleted %v at %v with no success and no copy", d.cycle.route, m, sent.at)
		}
	}
}

func (m *message) discarded() bool { return m.unmatched() && m.queue.Unmatched == "delete" }

// checkCopies finds in the dead-letter queue all that was sent there, and only
// what a filter or a handler rejected.
func (w *world) checkCopies() {
	for _, q := range w.queues {
		if q.deadLetters == nil {
			continue
		}
		dead := map[string]bool{}
		for _, m := range q.deadLetters.Messages() {
			dead[m.Body] = true
		}
		for _, m := range q.messages {
			if (m.copied != never || m.redriven != never) && !dead[m.body] {
				w.violate("nothing lost", "%v is not in the dead-letter queue", m)
			}
			if m.copied != never && !w.mayBeRejected(m) {
				w.violate("healthy not rejected", "%v was copied to the dead-letter queue with no permanent failure", m)
			}
		}
	}
}

// mayBeRejected says that the message is unmatched or failed permanently, or that
// it failed its last receive in a process which rejects those, by the redrive
// policy as the process last read it. Under RetryFor any message may be that has
// failed, or waits behind one that has: checkRetriedForPeriod says when.
func (h *history) mayBeRejected(m *message) bool {
	if m.queue.RetryFor > 0 && m.hasFailed() {
		return true
	}
	return m.unmatched() && !m.discarded() || slices.ContainsFunc(m.deliveries, func(d *delivery) bool {
		last := d.cycle.route.process.RejectLastReceive && d.receiveCount >= m.queue.maxReceivesAt(h.lastDescribed(d))
		return slices.ContainsFunc(d.attempts, func(a *attempt) bool { return a.outcome == permanent }) ||
			last && len(d.calls) > 0 && !d.committed()
	})
}

func (m *message) hasFailed() bool {
	return slices.ContainsFunc(m.deliveries, func(d *delivery) bool { return len(d.calls) > 0 && !d.committed() }) ||
		m.previous != nil && m.nearRetention(m.copied.at) && m.previous.hasFailed()
}

// lastDescribed is when the process last read the queue's attributes, before the
// delivery was resolved. A service's first reading only looks for a mistake.
func (h *history) lastDescribed(d *delivery) (at time.Duration) {
	for _, r := range h.routesOf(d.cycle.route) {
		lookups := filter(r.requests, func(q *request) bool { return q.call.Action == "GetQueueAttributes" && q.err == nil })
		for i, q := range lookups {
			if check := i == 0 && r.process.Serves; !check && q.end.at < d.resolved() {
				at = max(at, q.effect)
			}
		}
	}
	return at
}

// Promise 2: one delete call a cycle.

// checkDeleteCalls gives each cycle one call, at its end. Any other must be a
// linger, the final flush or a retry.
func checkDeleteCalls(h *history, r *route) {
	ended := map[*request]bool{}
	for _, q := range r.requests {
		if q.kind != deletes {
			continue
		}
		if single := q.call.Action == "DeleteMessage"; q.arrived && single != r.process.SingleDeletes {
			h.violate("one delete a cycle", "%v called %s", r, q.call.Action)
		}
		if r.process.SingleDeletes || q.start.at >= r.cutoff() || slices.ContainsFunc(q.deliveries, func(d *delivery) bool {
			retry := d.deletes[0].request != q && !d.deletes[0].confirmed()
			return retry || q.start.at-d.resolved() >= r.shortestLinger()
		}) {
			continue
		}
		cycle := q.deliveries[0].cycle
		early := slices.ContainsFunc(cycle.brought, func(d *delivery) bool {
			return len(d.deletes) > 0 && q.start.at < d.deletes[0].start.at
		})
		if early || ended[cycle] {
			h.violate("one delete a cycle", "%v: the delete at %v is no cycle's end, linger, final flush or retry", r, q.start.at)
		}
		ended[cycle] = true
	}
}

// resolved is when the last call with the delivery returned; with none, when it arrived.
func (d *delivery) resolved() time.Duration {
	if len(d.calls) == 0 {
		return d.cycle.end.at
	}
	return d.calls[len(d.calls)-1].end.at
}

// committed says that a call reported the delivery's success while its context
// lasted, or that the filter deletes it. The poller may accept a later success or discard it.
func (d *delivery) committed() bool {
	return d.discarded() || slices.ContainsFunc(d.attempts, func(a *attempt) bool { return a.committed && !a.call.late })
}

func (r *route) shortestLinger() time.Duration {
	switch {
	case r.process.Linger > 0:
		return r.process.Linger
	case r.queue.FIFO:
		return 50 * ms
	}
	return sec
}

// longestLinger is the most that a delete or a backoff waits for others, by default.
const longestLinger = 15 * sec

// longestLinger is by default a second, a batch at the route's pace and four calls.
func (r *route) longestLinger(at moment) time.Duration {
	switch {
	case r.process.Linger > 0:
		return r.process.Linger
	case r.sawTrouble(at): // the pace that it learned does not show
		return longestLinger
	}
	_, longest := r.callTimes(at)
	return min(sec+time.Duration(min(cmp.Or(r.process.BatchSize, 10), 10))*r.process.gap()*11/10+4*longest, longestLinger)
}

// checkLinger bounds a delete's wait by the linger and by the final flush, if no
// request met a fault. By default a finished FIFO group waits only 50 ms for a
// slot that is free.
func checkLinger(h *history, r *route) {
	if r.faulted() {
		return
	}
	for _, d := range r.deliveries {
		if !d.committed() || len(d.deletes) == 0 || len(d.twins()) > 1 {
			continue
		}
		due := d.resolved()
		for _, follower := range d.laneMates() {
			if due = max(due, follower.resolved()); !follower.committed() {
				due = forever // when the poller gave it up does not show
			}
		}
		sent := d.deletes[0].start
		if sent.at > min(due+r.longestLinger(sent), max(r.cutoff(), d.resolved()))+h.slack() {
			h.violate("linger", "%v kept the delete of %v waiting until %v", r, d.message, sent.at)
		}
		if r.queue.FIFO && r.process.Linger == 0 && sent.at > due+50*ms+2*h.slack() && h.wantsWork(r, due, sent) {
			h.violate("linger", "%v kept the group of %v locked until %v, beside a free slot", r, d.message, sent.at)
		}
	}
}

// wantsWork says that for all of a time the route had a free slot and no message
// for it, and no bound, trouble or near end to keep it from receiving.
func (h *history) wantsWork(r *route, from time.Duration, to moment) bool {
	p := r.process
	gathers := p.Ticks || p.maxDelay() > 0 || to.at >= r.stopped // it may have caught up
	bounded := gathers || p.PerMinute > 0 || p.MaxMessages > 0 || p.MaxHeldBytes > 0 || p.ParallelCycles > 0
	busy := filter(r.callsBy(to), func(c *call) bool { return c.slotFreed() > from })
	came := slices.ContainsFunc(r.deliveries, func(d *delivery) bool { return from <= d.cycle.end.at && d.cycle.end.before(to) })
	return !bounded && !came && len(busy) < cmp.Or(p.Concurrency, 10) && !r.sawTrouble(to) &&
		r.cutoff()-to.at > h.timeForMore(r)*time.Duration(1+len(r.deliveries))
}
