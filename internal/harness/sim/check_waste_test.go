package sim

import (
	"slices"
	"strings"
	"time"
)

// Promise 5: receives are not wasted.

// checkSteadyWork wants every delivery of steady work finished. A poll that waited
// may bring more than that, if the rest is kept and so spends no receive.
func checkSteadyWork(h *history, r *route) {
	for _, d := range h.steadyWork(r) {
		if kept := h.waited(d.cycle) && d.parked(); len(d.deletes) == 0 && !kept {
			h.violate("receives what it can finish", "%v asked for %v at %v, got it at %v and did not finish it by %v",
				r, d.message, d.cycle.start.at, d.cycle.end.at, r.cutoff())
			return
		}
	}
}

// steadyWork is the deliveries that promise 5 covers: those that a standard
// queue's receive asked for once the process had timed a call, if all calls
// succeed in one and the same time, and the run meets no fault and no
// cancellation. It leaves out
//   - what a poll that waited brought with too little time left for one call,
//   - the one receive that a run which seems too short may spend to find out,
//   - and a message that passes its retention while held.
func (h *history) steadyWork(r *route) []*delivery {
	q := r.queue
	uneven := slices.ContainsFunc(q.Bursts, func(b burst) bool { return b.Uneven || b.Takes != q.Bursts[0].Takes })
	troubled := len(q.Troubles) > 0 || q.Bad != badSpec{} || q.Target != targetSpec{}
	if q.FIFO || troubled || uneven || r.killed || r.faulted() || r.canceled != forever {
		return nil
	}
	timed := forever
	for _, c := range r.process.calls {
		switch {
		case c.route.queue != q || r.end.before(c.start):
		case c.late && c.limit < c.route.cutoff(), len(c.deliveries) != len(r.process.firstCall(q).deliveries):
			return nil // the handler timeout is too short, or batches differ in size and so in time
		case !c.late:
			timed = min(timed, c.end.at+h.slack())
		}
	}
	finishedNone := !slices.ContainsFunc(r.calls, func(c *call) bool { return !c.late })
	var firstMatched *delivery
	if i := slices.IndexFunc(r.deliveries, func(d *delivery) bool { return !d.unmatched() }); i >= 0 {
		firstMatched = r.deliveries[i]
	}
	return filter(r.deliveries, func(d *delivery) bool {
		probe := d == firstMatched && d.cycle.call.Max == 1 && finishedNone
		return !d.resumed() && timed < d.cycle.start.at && !h.cameAtTheEnd(d) && !probe && !d.expired.before(r.end) && len(d.twins()) == 1
	})
}

// waited says that the queue had nothing when the receive reached it.
func (h *history) waited(receive *request) bool {
	return receive.kind == receives && receive.end.at-receive.start.at > h.Latency
}

// cameAtTheEnd says that a poll waited for the delivery until no call would fit in the run.
func (h *history) cameAtTheEnd(d *delivery) bool {
	r := d.cycle.route
	oneCall := d.takes
	if r.process.Batch {
		oneCall *= time.Duration(len(d.cycle.brought))
	}
	return h.waited(d.cycle) && d.cycle.end.at+max(oneCall, r.process.HandlerTimeout)+h.slack() > r.cutoff()
}

func (p *process) firstCall(q *queue) *call {
	return p.calls[slices.IndexFunc(p.calls, func(c *call) bool { return c.route.queue == q })]
}

func (c *call) had(o outcome) bool {
	return slices.ContainsFunc(c.attempts, func(a *attempt) bool { return a.outcome == o })
}

// checkFollowersSpared wants the message behind one that failed for good to get
// its turn, and a second try if it spent its receives waiting, in a run that met
// no fault and had time to go idle. A message that passes its retention stops its
// lane, since SQS then refuses its handle.
func checkFollowersSpared(h *history, r *route) {
	if r.faulted() || r.report.StopReason != "idle" || r.queue.RaisedAt > 0 {
		return
	}
	for _, d := range r.deliveries {
		followers := d.followers()
		if len(d.attempts) == 0 || len(followers) == 0 || d.laneExpired() {
			continue
		}
		a := d.attempts[len(d.attempts)-1]
		if kept := d.parked() && r.sawTrouble(r.end); kept || !a.failedForGood() || !a.heard() {
			continue
		}
		switch next := followers[0]; {
		case slices.ContainsFunc(next.calls, func(c *call) bool { return c.panicked && a.end.before(c.start) }): // its turn came
		case len(next.attempts) == 0:
			h.violate("followers get their turn", "%v never tried %v, behind %v on its last receive", r, next.message, d.message)
		case next.parked() && r.sawTrouble(r.end):
		case len(next.message.attempts) == 1 && next.receiveCount > 1 && r.queue.MaxReceives > 1 && next.attempts[0].failedForGood() && next.attempts[0].heard():
			h.violate("followers get their turn", "%v did not retry %v after its first real attempt", r, next.message)
		}
	}
}

// heard says that the attempt's own outcome reached the poller in time.
func (a *attempt) heard() bool { return !a.call.late && !a.call.panicked }

// checkLastReceiveWarning wants a warning when an untried message is let go on its last receive, and not kept.
func checkLastReceiveWarning(h *history, r *route) {
	q := r.queue
	if q.MaxReceives == 0 || q.RaisedAt > 0 || slices.ContainsFunc(r.warnings, func(w string) bool {
		return strings.Contains(w, "last receive") || strings.Contains(w, "further warnings")
	}) {
		return
	}
	for _, d := range r.deliveries {
		if len(d.calls) == 0 && !d.unmatched() && d.receiveCount >= q.MaxReceives && len(d.twins()) == 1 && d.parking() < 0 && !d.mayBeExpiring() {
			h.violate("last receive warning", "%v let %v go untried on its last receive, and did not warn", r, d.message)
			return
		}
	}
}
