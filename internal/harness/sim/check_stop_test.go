package sim

import (
	"cmp"
	"slices"
	"time"
)

// checkStopReason wants the reason to be one that could be true. A route may
// blame the clock only for the bound that comes first, and only if that is near
// when the run returns.
func checkStopReason(h *history, r *route) {
	left := r.cutoff() - r.end.at
	outOfTime := left <= h.timeForMore(r)
	possible := map[string]bool{
		"idle":         slices.ContainsFunc(r.requests, func(q *request) bool { return q.kind == receives && (len(q.deliveries) == 0 || r.process.Ticks) }),
		"deadline":     outOfTime && r.deadlineCutoff() <= r.durationCutoff() && r.deadline != forever,
		"max-duration": outOfTime && r.durationCutoff() <= r.deadlineCutoff() && r.process.MaxDuration > 0,
		"max-messages": r.process.MaxMessages > 0 && len(r.deliveries) == r.process.MaxMessages,
		"canceled":     r.canceled != forever,
		"error":        r.err != nil,
		"unavailable":  r.stuck() || r.showTrouble(r.sinceLastSuccess()),
	}
	if served := r.report.StopReason == "canceled" || !r.process.Serves; !served || !possible[r.report.StopReason] {
		h.violate("stop reason", "%v stopped as %q, with %v left, where more work takes up to %v",
			r, r.report.StopReason, left, h.timeForMore(r))
	}
}

// sinceLastSuccess is the process's calls on the queue that ended after its last
// successful one began.
func (r *route) sinceLastSuccess() []*call {
	calls, success := r.callsBy(r.end), time.Duration(-1)
	for _, c := range calls {
		if c.accepted() {
			success = max(success, c.start.at)
		}
	}
	return filter(calls, func(c *call) bool { return c.end.at >= success })
}

// timeForMore is the most time that a route may think one more message needs:
// a poll, a turn under the rate limit or the target's, and a call.
func (h *history) timeForMore(r *route) time.Duration {
	const (
		longestRetryPause = 2 * sec
		mistakenTrip      = 200 * ms // a poll's wait of up to this can pass for a round trip
	)
	poll := sec + h.slack()
	if slices.ContainsFunc(r.requests, func(q *request) bool { return q.kind == receives && h.waited(q) }) {
		poll = cmp.Or(r.process.WaitTime, sec) + h.slack() + 3*mistakenTrip
	}
	poll += 3 * h.slowestAnswer(r) // which it may take for the link's speed
	if r.faulted(receives) {
		poll += longestRetryPause
	}
	turn := r.process.gap()
	if r.sawTrouble(r.end) {
		turn = max(turn, slowestLearnedTurn)
	}
	for _, c := range r.callsBy(r.end) {
		for _, a := range c.attempts {
			if a.outcome == unavailable {
				turn = max(turn, a.end.at+a.retryAfter-r.end.at)
			}
		}
	}
	return poll + turn + max(r.process.HandlerTimeout, r.cautiousCallTime())
}

// slowestAnswer is the longest that a fault has held up one of the process's deletes.
func (h *history) slowestAnswer(r *route) (longest time.Duration) {
	for _, earlier := range h.routesOf(r) {
		for _, q := range earlier.requests {
			if q.kind == deletes && q.fault == slow && q.end.before(r.end) {
				longest = max(longest, q.end.at-q.start.at)
			}
		}
	}
	return longest
}

// cautiousCallTime is the process's longest call so far on the route's queue,
// and a tenth more, and twice the spread of its calls.
func (r *route) cautiousCallTime() time.Duration {
	shortest, longest := r.callTimes(r.end)
	return longest + longest/10 + 2*max(longest-shortest, 0)
}

func (r *route) callTimes(by moment) (shortest, longest time.Duration) {
	shortest = forever
	for _, c := range r.callsBy(by) {
		took := min(c.slotFreed(), c.route.end.at) - c.start.at
		shortest, longest = min(shortest, took), max(longest, took)
	}
	return shortest, longest
}

// slotFreed is when the call returned or, with single deletes, when the last of those was answered.
func (c *call) slotFreed() time.Duration {
	freed := c.end.at
	for _, d := range c.deliveries {
		if c.route.process.SingleDeletes && len(d.deletes) > 0 && d.calls[len(d.calls)-1] == c {
			freed = max(freed, d.deletes[len(d.deletes)-1].end.at)
		}
	}
	return freed
}
