package sim

import (
	"cmp"
	"slices"
	"testing"
)

// floors are how often in 1,000 histories a situation must be reached, where
// once is not enough. The rules of promises 5 and 6 have so many conditions that
// a change to the scenarios could leave them next to nothing to judge.
var floors = map[string]int{
	"steady-work":             150,
	"steady-work-out-of-time": 25,
	"steady-work-waited-for":  4,
	"tick-caught-up":          100,
	"timely":                  10,
	"outage":                  30,
	"healthy-in-trouble":      400,
	"healthy-kept-twice":      100,
	"failed-after-period":     4,
	"last-receive-in-outage":  4,
	"mix":                     40,
	"mix:bad-under-a-limit":   20,
	"failed-within-period":    100,
	"keys":                    50,
	"tenants":                 20,
}

// checkTally wants each situation reached, and those with a floor often enough.
func checkTally(t *testing.T, reached map[string]int, histories int) {
	for situation, n := range reached {
		if want := max(floors[situation]*histories/1000, 1); n < want {
			t.Errorf("%d histories reached %q %d times; its rules need %d to count as tested", histories, situation, n, want)
		}
	}
}

// excuses count the mixes in which a healthy message missed its bounds, and was crowded out.
type excuses struct{ mixes, withDeadLetters int }

func (e *excuses) add(h *history) {
	if h.Schedule.Every == 0 || h.Queues[0].keyed() {
		return
	}
	worked, delivered, crowdedOut := h.workedBy(), h.deliveredBy(), h.crowdedOut()
	missed := filter(h.queues[0].messages, func(m *message) bool {
		return m.healthy() && h.setback(m, worked, delivered) != violation{} && crowdedOut(m)
	})
	if len(missed) > 0 {
		e.mixes++
	}
	if slices.ContainsFunc(missed, (*message).deadLettered) {
		e.withDeadLetters++
	}
}

// check allows one mix in a hundred, and one more for luck.
func (e *excuses) check(t *testing.T, mixes int) {
	t.Logf("a healthy message was crowded out in %d of %d mixes, and dead-lettered in %d of those", e.mixes, mixes, e.withDeadLetters)
	if e.mixes > 1+mixes/100 {
		t.Errorf("%d of %d mixes crowded a healthy message out; want at most one in a hundred", e.mixes, mixes)
	}
}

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
	h.tallyMix(note)
	for _, run := range h.runs {
		for _, r := range run.routes {
			if !r.queue.keyed() {
				h.tallyRoute(r, note)
			}
			note("put-off", r.queue.keyed() && slices.ContainsFunc(r.deliveries, func(d *delivery) bool { return len(d.calls) == 0 && d.resumption != nil }))
		}
	}
	for _, q := range filter(h.queues, func(q *queue) bool { return !q.keyed() }) {
		for _, m := range q.messages {
			h.tallyMessage(m, note)
		}
	}
}

func (h *history) tallyMix(note func(string, bool)) {
	q, p := h.Queues[0], h.Processes[0]
	mix := h.Schedule.Every > 0 && !q.keyed()
	bad := mix && q.badCount() > 0
	note("mix", mix)
	note("keys", q.Keys > 0)
	note("tenants", len(q.Tenants) > 0)
	note("mix:bad-under-a-limit", bad && q.Target.Trouble != "")
	note("mix:bad-in-whole-batches", bad && p.Atomic)
	note("mix:bad-in-an-outage", bad && q.Target.Down.For > 0)
	note("mix:bad-with-replicas", bad && len(h.Processes) > 1)
	note("mix:bad-in-a-service", bad && p.Serves)
	note("mix:cold-in-an-outage", h.Schedule.Lives > 0 && q.Target.Down.For > h.Schedule.Lives)
}

func (h *history) tallyRoute(r *route, note func(string, bool)) {
	for _, reason := range []string{"idle", "deadline", "max-messages", "max-duration", "unavailable", "canceled", "error"} {
		note("stop:"+reason, !r.killed && r.report.StopReason == reason)
	}
	for _, q := range r.requests {
		note("receive-replayed", q.call.Replayed)
	}
	steady := h.steadyWork(r)
	outOfTime := r.report.StopReason == "deadline" || r.report.StopReason == "max-duration"
	note("steady-work", len(steady) > 0)
	note("steady-work-out-of-time", len(steady) > 0 && outOfTime)
	note("steady-work-waited-for", slices.ContainsFunc(steady, func(d *delivery) bool { return h.waited(d.cycle) }))
	note("outage", !r.killed && r.inOutage() && len(r.deliveries) >= 10)
	note("failed-after-period", len(h.overdue(r)) > 0)
	note("stuck", !r.killed && r.stuck())
	note("tick-caught-up", r.process.Ticks && h.judgesCatchUp(r) && len(r.deliveries) > 0)
	note("timely", len(h.timely(r)) > 0)
	note("call-of-several-cycles", slices.ContainsFunc(r.calls, func(c *call) bool { return len(c.deliveries) > 10 }))
	note("served-through-grace", r.process.Serves && slices.ContainsFunc(r.calls, func(c *call) bool { return c.accepted() && c.end.at > r.stopped }))
	note("served-and-resumed", r.process.Serves && r.report.Resumed > 0)
	note("shuffled", r.queue.Shuffle != 0 && !r.queue.FIFO && len(r.deliveries) > 1)
	note("abandoned", !r.killed && r.report.Abandoned > 0)
	note("delete-given-up", !r.killed && r.report.DeleteFailed > 0)
	for _, d := range r.deliveries {
		note("killed-in-a-call", r.killed && len(d.calls) > 0 && r.process.died.before(d.calls[0].end))
		note("delete-retried", len(d.deletes) > 1)
		note("extended", len(d.heldChanges()) > 1)
		note("resumed", d.resumed())
		note("kept-renewed", len(d.renewals()) > 1)
		note("kept-refused", slices.ContainsFunc(d.renewals(), entry.refused))
		note("lease-lost", slices.ContainsFunc(d.changes, entry.refused) && len(d.calls) == 0)
		note("retried-in-place", len(d.attempts) > 1)
		note("head-skipped", slices.ContainsFunc(d.attempts, (*attempt).failedForGood) && slices.ContainsFunc(d.followers(), (*delivery).committed))
	}
}

func (h *history) tallyMessage(m *message, note func(string, bool)) {
	troubled := filter(h.covered(m), (*delivery).metTrouble)
	note("healthy-in-trouble", len(troubled) > 0)
	note("healthy-kept-twice", slices.ContainsFunc(troubled, func(d *delivery) bool { return d.resumption != nil && d.resumption.parked() }))
	for _, trouble := range []targetTrouble{"", tokenBucket, fixedWindow, fewAtOnce, atRandom, outage, badDeploy} {
		note("healthy-in-trouble:"+cmp.Or(string(trouble), "cut"), len(troubled) > 0 && m.queue.Target.Trouble == trouble)
	}
	note("failed-within-period", m.owedPeriod() && m.queue.MaxReceives > 0 && m.hasFailed())
	note("last-receive-in-outage", h.lastReceiveInOutage(m) != nil)
	note("unmatched-deleted", m.discarded() && m.deleted != never)
	note("unmatched-rejected", m.unmatched() && m.copied != never)
	note("last-receive-rejected", m.copied != never && len(m.attempts) > 0 && m.attempts[len(m.attempts)-1].outcome == fails)
	note("rejected", m.copied != never)
	note("redriven", m.redriven != never)
	note("expired-while-held", slices.ContainsFunc(m.attempts, func(a *attempt) bool {
		return a.start.before(m.expired) && m.expired.before(a.end)
	}))
	note("duplicate", len(filter(m.attempts, func(a *attempt) bool { return a.committed })) > 1)
}
