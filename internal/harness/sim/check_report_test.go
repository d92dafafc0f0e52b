package sim

import (
	"slices"

	"github.com/poller/poller"
)

// checkReport holds the report to its own arithmetic, and to what was seen.
func checkReport(h *history, r *route) {
	got := r.report
	between := func(name string, n, low, high int) {
		if n < low || n > high {
			h.violate("report", "%v: %s is %d, want %d to %d: %+v", r, name, n, low, high, got)
		}
	}
	equal := func(name string, n, want int) { between(name, n, want, want) }
	count := func(is func(*delivery) bool) int { return len(filter(r.deliveries, is)) }

	equal("the sum of outcomes", got.Succeeded+got.Failed+got.Rejected+got.Released+got.Abandoned, got.Received)
	equal("deleted + deleteFailed", got.Deleted+got.DeleteFailed, got.Succeeded+got.Rejected)
	equal("received", got.Received, len(r.deliveries))
	equal("unmatched", got.Unmatched, count((*delivery).unmatched))
	equal("resumed", got.Resumed, count((*delivery).resumed))
	// A long backoff looks like a keep until it is renewed.
	between("kept", got.Kept, count(func(d *delivery) bool { return len(d.renewals()) > 0 }), count((*delivery).parked))
	between("kept", got.Kept, 0, got.Failed+got.Released+got.Abandoned)
	between("refusals", got.Refusals,
		len(filter(r.calls, func(c *call) bool { return c.turnedAway && c.had(unavailable) && !c.late })),
		len(filter(r.calls, func(c *call) bool { return c.had(unavailable) })))
	equal("cycles", got.Cycles, len(filter(r.requests, func(q *request) bool { return q.kind == receives && len(q.deliveries) > 0 })))
	equal("deleted", got.Deleted, count(func(d *delivery) bool { return slices.ContainsFunc(d.deletes, entry.confirmed) }))

	// The ranges are for calls that ended with their context or after it.
	between("succeeded", got.Succeeded, count((*delivery).committed), count(func(d *delivery) bool {
		return d.discarded() || slices.ContainsFunc(d.attempts, func(a *attempt) bool { return a.committed })
	}))
	between("rejected", got.Rejected, 0, count(func(d *delivery) bool { return d.copied.before(r.end) }))
	between("released", got.Released,
		count(func(d *delivery) bool { return len(d.calls) == 0 && !d.unmatched() && !d.mayBeExpiring() }),
		count(func(d *delivery) bool {
			return len(d.attempts) == 0 || d.queue.FIFO && r.process.Batch && !d.committed()
		}))
	between("abandoned", got.Abandoned,
		count(func(d *delivery) bool { return d.resolved() > r.end.at }),
		count((*delivery).overran))

	if want := r.served(); got.Requests != want {
		h.violate("report", "%v: requests are %+v, and the server saw %+v", r, got.Requests, want)
	}
	if !r.faulted() {
		equal("requestsSaved", got.RequestsSaved, r.saved())
	}
	if got.Failed+max(got.Rejected-got.Unmatched, 0)+got.Abandoned+got.DeleteFailed > 0 && got.LastError == "" {
		h.violate("report", "%v: no lastError: %+v", r, got)
	}
}

func (r *route) served() poller.Requests {
	n := map[callKind]int{}
	for _, q := range r.requests {
		if q.arrived {
			n[q.kind]++
		}
	}
	return poller.Requests{Receive: n[receives], Delete: n[deletes], Visibility: n[changes], Other: n[sends] + n[lookups]}
}

func (r *route) saved() int {
	saved := 0
	for _, q := range r.requests {
		if q.kind != deletes && q.kind != changes || q.call.Action == "DeleteMessage" {
			continue
		}
		saved--
		for i := range q.deliveries {
			if (entry{request: q, index: i}).confirmed() {
				saved++
			}
		}
	}
	return max(saved, 0)
}
