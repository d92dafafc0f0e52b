package sim

import (
	"cmp"
	"time"
)

// checkRequests wants every request well formed, and no poll cancelled.
func checkRequests(h *history, r *route) {
	for _, q := range r.requests {
		if q.fault == "" && q.call.Code != "" && q.call.Action != "DeleteMessage" {
			h.violate("valid requests", "%v: SQS refused the %s at %v: %s", r, q.call.Action, q.start.at, q.call.Code)
		}
		if q.kind != receives || !q.arrived {
			continue
		}
		if q.call.Wait < sec || q.call.Visibility == 0 {
			h.violate("valid requests", "%v: the receive at %v names no wait or no visibility timeout", r, q.start.at)
		}
		if q.fault == "" && q.err != nil && q.call.Code == "" && !r.killed {
			h.violate("no cancelled poll", "%v gave up on the receive of %v at %v", r, q.start.at, q.end.at)
		}
	}
}

// checkSpin bounds, in any second, the requests that bring or name no message,
// and the requests about any one message.
func checkSpin(h *history, r *route) {
	// A pause that doubles from 25 ms allows six tries in a second, and one that
	// shrinks toward the end of a run or of a lease about twice that. Jitter may
	// halve each pause.
	const spare, perPoll, perMessage = 30, 6, 24
	crowded := func(requests []*request, limit func(from, to time.Duration) int) {
		first := 0
		for i, q := range requests {
			for q.start.at-requests[first].start.at >= sec {
				first++
			}
			if n := i - first; n >= perMessage && n >= limit(q.start.at-sec, q.start.at) {
				h.violate("no spinning", "%v: the %s at %v follows %d like it within a second", r, q.kind, q.start.at, n)
				return
			}
		}
	}
	// Each poll that the slots need may be retrying, and each message that came or
	// was resolved in that second may lead to one more request: a fresh poll, a
	// lookup or a copy. Copies that wait their turn are made later, and count only if they fail.
	polls := cmp.Or(r.process.Concurrency, 10)/min(cmp.Or(r.process.BatchSize, 10), 10) + 1
	fruitless := filter(r.requests, func(q *request) bool {
		return len(q.deliveries) == 0 && (q.kind != sends || q.err != nil || q.fault != "")
	})
	crowded(fruitless, func(from, to time.Duration) int {
		within := func(at time.Duration) bool { return from <= at && at <= to }
		moved := filter(r.deliveries, func(d *delivery) bool { return within(d.cycle.end.at) || within(d.resolved()) })
		return spare + perPoll*polls + len(moved)
	})
	for _, d := range r.deliveries {
		for _, entries := range [][]entry{d.deletes, d.changes} {
			var requests []*request
			for _, e := range entries {
				requests = append(requests, e.request)
			}
			crowded(requests, func(_, _ time.Duration) int { return perMessage })
		}
	}
}
