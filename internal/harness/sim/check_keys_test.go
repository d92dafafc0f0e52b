package sim

import (
	"cmp"
	"slices"
	"time"
)

// A route with keys reads past what it cannot start, and keeps it. So the rules on what a
// run receives and releases give way to these, and the promises stand.

var (
	keyedMessageRules = []rule[*message]{checkDeletedAfterSuccess, checkOrder, checkKeptHidden, checkRetriedForPeriod}
	keyedRouteRules   = []rule[*route]{
		checkExclusion, checkStoppedGroups, checkKept, checkFilter, checkStarts, checkRate, checkRequests, checkSpin, checkKeyLimits,
	}
	keyedEndedRouteRules = []rule[*route]{
		checkGrace, checkDeleteCalls, checkCommitsDeleted, checkLeases, checkAttemptIDs, checkLastReceiveWarning, checkReport, checkWaitingIsFree,
	}
)

func (q queueSpec) keyed() bool { return q.Keys > 0 || len(q.Tenants) > 0 }

// checkKeyLimits holds each key to its rate and to its calls at once, across a process's runs.
func checkKeyLimits(h *history, r *route) {
	p := r.process
	for _, c := range r.calls {
		earlier := filter(r.callsBy(c.start), func(other *call) bool { return other.deliveries[0].tenant == c.deliveries[0].tenant })
		if running := filter(earlier, func(other *call) bool { return c.start.before(other.end) }); p.KeyConcurrency > 0 && len(running) >= p.KeyConcurrency {
			h.violate("key's limits", "%v started %v at %v, beside %d calls of its key", r, c.deliveries[0].message, c.start.at, len(running))
		}
		if n := len(earlier); p.KeyPerMinute > 0 && n > 0 && c.start.at-earlier[n-1].start.at < time.Minute/time.Duration(p.KeyPerMinute)-5*ms {
			h.violate("key's limits", "%v started calls of one key at %v and %v", r, earlier[n-1].start.at, c.start.at)
		}
	}
}

// checkWaitingIsFree wants a message that only had to wait kept, not released for another receive.
// It leaves out a process that meets a fault, stops or is short of bytes, and a FIFO lane that has
// begun or that SQS has overtaken.
func checkWaitingIsFree(h *history, r *route) {
	if r.disturbed() || r.process.MaxHeldBytes > 0 {
		return
	}
	for _, d := range r.deliveries {
		begun := slices.ContainsFunc(d.laneMates(), func(mate *delivery) bool { return len(mate.calls) > 0 || mate.gone() < r.end.at })
		if !begun && !d.overtaken() && !d.unmatched() && !d.heldAtStop() && !d.parked() && len(d.twins()) == 1 && d.queue.Retention == 0 {
			h.violate("waiting is free", "%v let go of %v untried, and did not keep it", r, d.message)
		}
	}
}

// overtaken says that the route then received an earlier message of the delivery's FIFO group.
func (d *delivery) overtaken() bool {
	return d.queue.FIFO && slices.ContainsFunc(d.cycle.route.deliveries, func(other *delivery) bool {
		return other.group == d.group && other.number < d.number && !other.resumed() && d.receipt().cycle.end.before(other.cycle.end) &&
			len(d.changes) > 0 && other.cycle.end.before(d.changes[len(d.changes)-1].start)
	})
}

// checkTenants wants, whatever the tenants in trouble do,
//   - each message of a healthy one started within [scenario.healthyWait],
//   - and each that is not bad delivered in the end, and none dead-lettered.
func checkTenants(h *history) {
	q := h.queues[0]
	for _, m := range filter(q.messages, (*message).healthy) {
		switch {
		case m.deadLettered():
			h.violate("healthy not dead-lettered", "%v was dead-lettered at %v", m, m.gone())
		case m.deleted.at > h.deliveredBy():
			h.violate("progress", "%v was not delivered by %v", m, h.deliveredBy())
		case !q.Tenants[m.tenant].Troubled && m.attempts[0].start.at-m.sent > h.healthyWait():
			h.violate("healthy key's progress", "%v was sent at %v, and first tried at %v; want it within %v", m, m.sent, m.attempts[0].start.at, h.healthyWait())
		}
	}
}

// healthyWait is two seconds for each tenant in trouble to show its pace, and five to read
// past them. A process that has yet to time them, or to see another tenant, may have to
// wait for one of their calls. To that comes a tick, or the time that a service takes to stop.
func (s scenario) healthyWait() time.Duration {
	q, wait, slowest := s.Queues[0], 5*sec, time.Duration(0)
	for _, b := range q.Bursts {
		if tenant := q.Tenants[b.Tenant]; tenant.Troubled {
			wait, slowest = wait+2*sec, max(slowest, b.Takes, tenant.Target.Takes)
		}
	}
	if s.Processes[0].Ticks || s.Schedule.Lives > 0 {
		wait += s.Schedule.Every
	}
	return wait + slowest
}

// tenantsDeliveredBy gives each tenant in turn a third of one slot, or of what its target takes, and
// then the wait of a message that was put aside. With new processes that can happen on each receive but the last.
func (s scenario) tenantsDeliveredBy() time.Duration {
	q, by := s.Queues[0], time.Duration(0)
	for _, b := range q.Bursts {
		target := q.Tenants[b.Tenant].Target
		by = max(by, b.At, target.Down.end()) + 3*time.Duration(b.Count)*max(b.Takes, target.Per/time.Duration(cmp.Or(target.Limit, 1)))
	}
	if by = s.returnedBy(by); s.Schedule.Lives > 0 {
		by = s.returnedBy(s.returnedBy(by))
	}
	return by
}
