package sim

import (
	"slices"
	"time"
)

// Time, not the count of receives, decides when a message is given up.

const (
	// longestHold stays a little short of SQS's limit.
	longestHold = longestTimeout - 2*time.Minute
	// lastChance is how near its retention a message may be given up, if no try is due before.
	lastChance = 3 * time.Minute
)

// checkRetriedForPeriod wants no message dead-lettered until RetryFor after its first
// receive, or until its receives have lasted 12 hours each. It leaves out one that is
// unmatched, failed permanently, or could expire before its next try.
func checkRetriedForPeriod(h *history, m *message) {
	if !m.owedPeriod() {
		return
	}
	due := m.firstHandedOut + m.queue.RetryFor - h.slack() - sec
	if at := m.copied.at; at < due && !m.nearRetention(at) {
		h.violate("retried for its period", "%v was rejected at %v, first received at %v", m, at, m.firstHandedOut)
	}
	if m.redriven == never || m.copied != never {
		return
	}
	// Each receive whose process was free to must hide it until those left can cover the rest.
	// One that has not failed is not held up for a period that needs every receive.
	for _, d := range m.deliveries {
		left, held := m.queue.maxReceivesAt(m.redriven.at)-d.receiveCount, d.lastResumption()
		if d.resumed() || !d.inControl() || left > 0 && (!held.failedInTime() || held.failedOnlyBehindAnother()) {
			continue
		}
		want := min(due-time.Duration(max(left, 0))*longestTimeout, d.cycle.effect+longestHold)
		if back := held.expiry(forever); back < want && !m.nearRetention(back) {
			h.violate("retried for its period", "%v came back at %v with %d receives left, first received at %v", m, back, left, m.firstHandedOut)
		}
	}
}

// failedInTime says that the poller heard the delivery's last call fail.
func (d *delivery) failedInTime() bool {
	return len(d.attempts) > 0 && d.attempts[len(d.attempts)-1].heard() && !d.committed()
}

// failedOnlyBehindAnother says that the delivery's last call failed at one ahead of it in its
// FIFO group, which has since passed. Such a message counts as untried.
func (d *delivery) failedOnlyBehindAnother() bool {
	return slices.ContainsFunc(d.attempts[len(d.attempts)-1].call.attempts, func(a *attempt) bool {
		return a.outcome != succeeds && a.leads() && a.delivery.committed() && slices.Contains(a.delivery.followers(), d)
	})
}

// wasRefused says that the delivery's last call was, with none ahead of it in its group to blame.
func (d *delivery) wasRefused() bool {
	if !d.failedInTime() {
		return false
	}
	a := d.attempts[len(d.attempts)-1]
	return a.outcome == unavailable && a.leads() && a.call == d.calls[len(d.calls)-1]
}

func (m *message) owedPeriod() bool {
	return m.queue.RetryFor > 0 && !m.unmatched() && !slices.ContainsFunc(m.attempts, func(a *attempt) bool {
		return a.outcome == permanent
	})
}

// inControl says that nothing kept the receive's process from hiding the message as it saw fit.
func (d *delivery) inControl() bool {
	r := d.cycle.route
	awaitedDelete := r.process.SingleDeletes && d.queue.FIFO && r.faulted(deletes) // whose retries may have taken all the time
	faulted := r.faulted(changes) || r.stalled() || awaitedDelete || slices.ContainsFunc(d.changes, func(e entry) bool {
		return e.fault != "" || e.err != nil || e.route.killed && e.hide == d.visibility
	})
	return !r.killed && !faulted && !d.superseded(forever) && len(d.deletes) == 0 && (d.resumption == nil || d.resumption.inControl())
}

// nearRetention says that the message could expire before a try that is put off by the longest delay.
func (m *message) nearRetention(at time.Duration) bool {
	delay := longestBackoff
	for _, a := range m.attempts {
		delay = max(delay, a.retryAfter)
	}
	return m.sent+m.queue.retention()-at <= delay+lastChance
}

// mayBeExpiring says that the message may have been resumed only to be rejected before its retention ends.
func (d *delivery) mayBeExpiring() bool {
	return d.queue.RetryFor > 0 && d.resumed() && d.nearRetention(d.cycle.end.at)
}

// checkRejectedAfterPeriod wants a plain failure after the period to reject the message,
// unless the target may be down, or the message spent that time behind another of its group.
func checkRejectedAfterPeriod(h *history, r *route) {
	for _, d := range h.overdue(r) {
		if !d.copied.before(r.end) {
			h.violate("rejected after its period", "%v did not reject %v, first received at %v, which failed at %v", r, d.message, d.firstHandedOut, d.resolved())
		}
	}
}

func (h *history) overdue(r *route) []*delivery {
	if q := r.queue; q.RetryFor == 0 || q.MaxReceives == 0 || r.faulted() {
		return nil
	}
	return filter(r.deliveries, func(d *delivery) bool {
		return !d.isFollower() && slices.ContainsFunc(d.attempts, func(a *attempt) bool {
			return a.outcome == fails && a.heard() && a.end.at > d.firstHandedOut+d.queue.RetryFor+h.slack() && !r.sawTrouble(r.end)
		})
	})
}

func (m *message) overdueAt(at time.Duration) bool {
	return m.queue.RetryFor > 0 && at >= m.firstHandedOut+m.queue.RetryFor
}

// isFollower says that the delivery was received behind another of its group.
func (d *delivery) isFollower() bool {
	return slices.ContainsFunc(d.receipt().laneMates(), func(mate *delivery) bool { return mate.number < d.number && !mate.unmatched() })
}

// checkOutageRiddenOut wants the receives of a message that the target did nothing but
// refuse to be spread out, whichever processes got them. Were each to hide it for ten
// times its age, its last would come at a certain age. It must not come before half of that.
func checkOutageRiddenOut(h *history, m *message) {
	last := h.lastReceiveInOutage(m)
	if last == nil {
		return
	}
	age := shortestKeep
	if first := m.deliveries[0].lastResumption(); first.heldAtStop() { // which keeps nothing
		age = min(age, first.expiry(forever)-m.firstHandedOut)
	}
	for range m.queue.MaxReceives - 2 {
		age += min(ageFactor*age, longestTimeout)
	}
	if got, want := last.cycle.effect-m.firstHandedOut, min(age, 24*time.Hour)/2; got < want {
		h.violate("outage is ridden out", "%v had its last receive %v after its first; want %v or more", m, got, want)
	}
}

// lastReceiveInOutage is the message's last receive, if the target refused it on each of
// those before, in a run that was free to hide it for long. Otherwise it is nil.
func (h *history) lastReceiveInOutage(m *message) *delivery {
	q, all := m.queue, filter(m.deliveries, func(d *delivery) bool { return !d.resumed() })
	if q.MaxReceives <= lowMaxReceives || len(all) != q.MaxReceives || q.RaisedAt > 0 || q.Retention > 0 || q.RetryFor > 0 {
		return nil
	}
	for _, d := range all[:len(all)-1] {
		held := d.lastResumption()
		if !held.wasRefused() || !d.inControl() || !m.healthy() || d.cycle.route.process.MaxHeldBytes > 0 {
			return nil
		}
	}
	return all[len(all)-1]
}
