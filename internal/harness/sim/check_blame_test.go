package sim

import (
	"slices"
	"time"
)

// Promise 6: the target's trouble dead-letters no healthy message.

// lowMaxReceives is the highest maxReceiveCount that the promise leaves out.
const lowMaxReceives = 2

// checkHealthySpared counts the receives that a healthy message spent in vain, on
// a queue with a redrive policy. Were there more than lowMaxReceives, some policy
// that the promise covers would have dead-lettered it.
func checkHealthySpared(h *history, m *message) {
	spent := filter(h.covered(m), (*delivery).spent)
	if len(spent) > lowMaxReceives {
		h.violate("healthy not dead-lettered", "%v spent %d receives through no fault of its own, the last in %v at %v",
			m, len(spent), spent[len(spent)-1].cycle.route, spent[len(spent)-1].cycle.end.at)
	}
}

// checkKeptHidden wants a healthy message that was kept never to be delivered again.
// After four receives, a backoff is long enough to pass for keeping.
func checkKeptHidden(h *history, m *message) {
	for _, d := range h.covered(m) {
		if last := d.lastResumption(); d.receiveCount <= 4 && last.parked() && d.spent() {
			h.violate("kept stays hidden", "%v kept %v, and let it become visible at %v", last.cycle.route, m, last.expiry(forever))
		}
	}
}

func (d *delivery) lastResumption() *delivery {
	if d.resumption == nil {
		return d
	}
	return d.resumption.lastResumption()
}

// covered is the receives of a message that promise 6 covers.
func (h *history) covered(m *message) []*delivery {
	if m.queue.MaxReceives == 0 || m.unmatched() || !m.healthy() {
		return nil
	}
	return filter(m.deliveries, func(d *delivery) bool { return !d.resumed() && !h.beyondPromise(d) })
}

// healthy says that neither the message nor one ahead of it in its group ever fails by its own fault.
func (m *message) healthy() bool {
	return !m.bad && !slices.ContainsFunc(m.queue.Troubles, func(t trouble) bool { return t.covers(m) && t.Outcome != succeeds }) &&
		(m.previous == nil || m.previous.healthy())
}

// spent says that SQS delivered the message again, or dead-lettered it. A delivery that
// comes after its copy, because the delete failed, has nothing left to spend.
func (d *delivery) spent() bool {
	if d.copied.before(d.cycle.end) {
		return false
	}
	return d.redriven != never || d.copied != never || slices.ContainsFunc(d.deliveries, func(later *delivery) bool { return later.receiveCount > d.receiveCount })
}

// beyondPromise states the promise's limits. It leaves out a receive if
//   - a run that held it met a fault of SQS, was killed, or held it when told to stop,
//   - SQS voided its handle, by delivering it to another,
//   - its process made no run in time to keep it hidden, as after a cold start,
//   - the byte budget leaves no room to keep it,
//   - it has been refused for an hour while others passed,
//   - one ahead of it passed its retention while they were held,
//   - or a call of it, or of one ahead of it, failed in a way that may be the message's.
func (h *history) beyondPromise(receive *delivery) bool {
	p := receive.cycle.route.process
	if p.MaxHeldBytes > 0 && p.MaxHeldBytes < 1<<20 || receive.superseded(forever) {
		return true
	}
	for d := receive; d != nil; d = d.resumption {
		if d.cycle.route.disturbed() || d.heldAtStop() || slices.ContainsFunc(d.cycle.brought, func(other *delivery) bool {
			ahead := other == d || slices.Contains(other.followers(), d)
			expired := other != d && slices.ContainsFunc(other.changes, func(e entry) bool { return e.refused() && other.expired.before(e.end) })
			return ahead && (expired || slices.ContainsFunc(other.calls, (*call).mayBeOwnFault))
		}) {
			return true
		}
	}
	last := receive.lastResumption()
	return last.parked() && !h.couldRenew(last) || last.refusedForAnHour()
}

// refusedForAnHour says that the process saw the message refused, others pass, and the
// message refused again, over stretches that come to an hour. None counts for more than the longest backoff.
func (d *delivery) refusedForAnHour() bool {
	r, total := d.cycle.route, time.Duration(0)
	own := filter(d.message.attempts, func(a *attempt) bool { return a.call.route.process == r.process && a.end.at <= d.resolved() })
	for i := 1; i < len(own); i++ {
		if slices.ContainsFunc(r.process.calls, func(c *call) bool { return c.accepted() && own[i-1].end.before(c.end) && c.end.before(own[i].end) }) {
			total += min(own[i].end.at-own[i-1].end.at, longestBackoff)
		}
	}
	return total >= time.Hour
}

func (r *route) disturbed() bool { return r.killed || r.faulted() || r.err != nil }

func (d *delivery) heldAtStop() bool {
	held, stopped := d.heldChanges(), d.cycle.route.stopped
	return stopped != forever && (len(held) == 0 || held[len(held)-1].start.at >= stopped || d.resolved() >= stopped)
}

// couldRenew says that the process was running, undisturbed, when a kept message
// had from a minute and a half down to ten seconds of its timeout left.
func (h *history) couldRenew(d *delivery) bool {
	expiry := d.expiry(forever)
	if expiry-d.receipt().cycle.effect > 11*time.Hour {
		return false
	}
	running := false
	for _, r := range h.routesOf(d.cycle.route) {
		if r.end.at < d.cycle.end.at || r.start.at > expiry {
			continue
		}
		if r.disturbed() {
			return false
		}
		running = running || r.start.at < min(expiry-10*sec, r.stopped-3*sec) && min(r.lastActive(), r.cutoff(), r.stopped-3*sec) > expiry-89*sec
	}
	return running
}

// lastActive is when the route last showed that it was running. Another may keep its run going.
func (r *route) lastActive() time.Duration {
	if len(r.routes) == 1 || r.process.Serves {
		return r.end.at
	}
	at := r.start.at
	for _, q := range r.requests {
		at = max(at, q.end.at)
	}
	return at
}

// mayBeOwnFault says that the call
//   - held a message that fails by its own fault,
//   - passed the handler timeout, or was too long for a whole run,
//   - or failed plainly, before so many had that there was an outage.
func (c *call) mayBeOwnFault() bool {
	if c.outlastedItsRun() || c.late && c.limit < c.route.cutoff() ||
		slices.ContainsFunc(c.deliveries, func(d *delivery) bool { return !d.healthy() }) {
		return true
	}
	return c.had(fails) && !c.inOutageOfFailures()
}

// inOutageOfFailures says that POLLER_OUTAGE_FAILURES different messages had
// failed since the process's last success, and none of them before it.
func (c *call) inOutageOfFailures() bool {
	p := c.route.process
	calls := c.route.callsBy(c.end)
	success := time.Duration(-1)
	for _, other := range calls {
		if other.end.at <= c.end.at && other.had(succeeds) {
			success = max(success, other.end.at)
		}
	}
	failed := map[*message]bool{}
	for _, other := range calls {
		for _, a := range other.attempts {
			if since, seen := failed[a.delivery.message]; other.end.at < c.end.at && a.outcome != succeeds && (since || !seen) {
				if other.end.at <= success || a.outcome == fails && a.heard() && a.leads() {
					failed[a.delivery.message] = other.end.at > success
				}
			}
		}
	}
	n := 0
	for _, since := range failed {
		if since {
			n++
		}
	}
	return p.OutageFailures >= 0 && n >= p.outageFailures()
}

// metTrouble says that the target turned the receive away, or a run's end cut it.
func (d *delivery) metTrouble() bool {
	return slices.ContainsFunc(d.calls, func(c *call) bool { return c.turnedAway || c.cut() }) || d.resumption != nil && d.resumption.metTrouble()
}

const (
	mostInOutage = 40
	serviceRound = 40 * sec
	// promptRefusal is how soon a refusal must come for checkOutage to judge. A slow
	// one cannot be told from work, for which every slot may be filled.
	promptRefusal = 100 * ms
)

// inOutage says that the target promptly refused each of the run's calls.
func (r *route) inOutage() bool {
	return len(r.calls) > 0 && !slices.ContainsFunc(r.calls, func(c *call) bool {
		return !c.turnedAway || c.had(fails) || c.end.at-c.start.at > promptRefusal
	})
}

// checkOutage wants a run in an outage to receive at most 40 messages, or as many
// as it has slots (on FIFO, four for each) or as two large calls hold, beside the
// unmatched and the suspect; to end as unavailable; and once three messages have been refused, to
// make no call after a refusal that comes over 15 s later. A service
// goes on, and may receive that many in each round.
func checkOutage(h *history, r *route) {
	if !r.inOutage() {
		return
	}
	received := len(filter(r.deliveries, func(d *delivery) bool { return !d.resumed() && !d.unmatched() && !r.suspects(d.message) }))
	size, _ := r.process.batching(r.queue)
	most := max(mostInOutage, r.process.Concurrency)
	if r.queue.FIFO {
		most = max(most, 4*r.process.Concurrency)
	}
	if size > mostInOutage {
		most = 2 * size
	}
	if r.process.Serves {
		most *= 1 + int((r.end.at-r.start.at)/serviceRound)
	}
	if received > most && !r.faulted(changes) { // which could bring the same messages again
		h.violate("outage stops receives", "%v received %d messages while nothing succeeded", r, received)
	}
	if r.process.Serves {
		return
	}
	heard := filter(r.calls, func(c *call) bool { return !c.late })
	telling := filter(heard, func(c *call) bool { return !r.suspects(c.deliveries[0].message) })
	if reason := r.report.StopReason; len(telling) > 0 && reason != "unavailable" && reason != "canceled" && reason != "error" {
		h.violate("outage ends the run", "%v had every call refused, and stopped as %q", r, reason)
	}
	refused := map[*message]bool{}
	for _, c := range telling {
		if refused[c.deliveries[0].message] = true; len(refused) == 3 {
			late := slices.IndexFunc(telling, func(other *call) bool { return other.end.at > c.end.at+16*sec })
			if last := heard[len(heard)-1]; late >= 0 && telling[late].end.before(last.start) {
				h.violate("outage ends the run", "%v still made calls at %v, in an outage since %v", r, last.start.at, c.end.at)
			}
			return
		}
	}
}

// suspects says that the route may take the message for the one at fault: it failed in an
// earlier run of a process that has seen others pass.
func (r *route) suspects(m *message) bool {
	return r.process.hasSucceeded(r.queue) && slices.ContainsFunc(m.attempts, func(a *attempt) bool {
		return a.start.before(r.start) && a.call.route.process == r.process && (a.outcome != succeeds || !a.heard())
	})
}

// hasSucceeded says that the process has seen a message of the queue pass.
func (p *process) hasSucceeded(q *queue) bool {
	return slices.ContainsFunc(p.calls, func(c *call) bool { return c.route.queue == q && c.had(succeeds) })
}
