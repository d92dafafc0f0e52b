package sim

import "slices"

// tally counts the situations that the rules are about, to show that the
// scenarios lead to them.
func (h *history) tally(reached map[string]int) {
	note := func(situation string, happened bool) {
		n := reached[situation]
		if happened {
			n++
		}
		reached[situation] = n
	}
	for _, run := range h.runs {
		for _, r := range run.routes {
			for _, reason := range []string{"idle", "deadline", "max-messages", "max-duration", "unavailable", "canceled", "error"} {
				note("stop:"+reason, !run.killed && r.report.StopReason == reason)
			}
			for _, q := range r.requests {
				note("receive-replayed", q.call.Replayed)
			}
			note("abandoned", !run.killed && r.report.Abandoned > 0)
			note("delete-given-up", !run.killed && r.report.DeleteFailed > 0)
			for _, d := range r.deliveries {
				note("killed-in-a-call", run.killed && len(d.calls) > 0 && run.process.died.before(d.calls[0].end))
				note("delete-retried", len(d.deletes) > 1)
				note("extended", len(d.changes) > 1)
				note("lease-lost", slices.ContainsFunc(d.changes, entry.refused) && len(d.calls) == 0)
				note("retried-in-place", len(d.attempts) > 1)
				note("head-skipped", slices.ContainsFunc(d.attempts, (*attempt).failedForGood) && slices.ContainsFunc(d.followers(), (*delivery).committed))
			}
		}
	}
	for _, q := range h.queues {
		for _, m := range q.messages {
			note("rejected", m.copied != never)
			note("redriven", m.redriven != never)
			note("expired-while-held", slices.ContainsFunc(m.attempts, func(a *attempt) bool {
				return a.start.before(m.expired) && m.expired.before(a.end)
			}))
			note("duplicate", len(filter(m.attempts, func(a *attempt) bool { return a.committed })) > 1)
		}
	}
}
