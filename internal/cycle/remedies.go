package cycle

import (
	"time"

	"github.com/poller/poller/internal/gate"
)

const keptAttempt = "later, with no receive"

// remedies carries out what has been decided for each failure.
type remedies struct {
	clock    *clock
	window   *window
	requests *requests
	info     *queueInfo
	ledger   *ledger
	recorder *recorder
	settler  *settler
	rejecter *rejecter
	keeper   *keeper
	duty     float64 // see [Limits.duty]

	// doomed await the next look at the redrive policy.
	doomed  []doomedHead
	looking bool
}

// A doomedHead has failed what seems to be its last receive.
type doomedHead struct {
	message *message
	cause   string
	backoff time.Duration // if it has a receive left after all
}

func (r *remedies) apply(c *call, m *message, f failure) {
	l, cause := m.lane, f.outcome.Cause
	m.fail()
	remedy, delay := f.decide()
	if remedy == keep && !r.keeper.canKeep(l) || remedy == retryInPlace && l.lost {
		remedy, delay = backOff, f.unkept()
	}
	switch remedy {
	case retryInPlace:
		if f.verdict.Step == gate.Own {
			r.recorder.messageFailed(r.window.caller, m, cause, "in "+delay.Round(time.Millisecond).String()+", in this run")
		}
		r.ledger.putBack(m)
		l.retry(attempt{cause: cause, restUntil: r.clock.now.Add(delay), party: c, ahead: f.verdict.Ahead, most: f.verdict.CallSize})
		r.settler.resume(l)
	case keep:
		r.recorder.messageFailed(r.window.caller, m, cause, keptAttempt)
		r.keeper.keep(l, f.terms(r.clock.now, delay), f.policy.Delay)
	case backOff:
		if l.moveOn(); m.receives > 1 && !r.info.lastReceive(m.receives) {
			booked := c.ticket.Key.BookReturn(r.clock.now, r.clock.now.Sub(c.started), f.share/r.duty)
			delay = max(delay, f.policy.Within(f.message, booked))
		}
		r.settler.backOff(m, cause, delay)
	case reject:
		if l.moveOn(); f.unfinished { // its work may be going on, so its followers wait
			r.settler.endLane(l, delay)
		}
		r.rejecter.add(rejection{message: m, cause: cause, backoff: delay})
	case skipIfDoomed:
		l.moveOn()
		r.doomed = append(r.doomed, doomedHead{m, cause, delay})
		r.skipDoomed()
	}
}

// skipDoomed lets the followers of doomed heads run. It first reads the redrive policy again, lest a change to it
// break the order. Heads that fail during the read wait for the next one, or back off if the read fails.
func (r *remedies) skipDoomed() {
	if r.looking || len(r.doomed) == 0 {
		return
	}
	heads := r.doomed
	r.doomed, r.looking = nil, true
	r.requests.describe(r.window.handlers.Done(), func(err error) {
		if r.requests.note("could not read the queue's redrive policy", nil, err); err != nil {
			heads, r.doomed = append(heads, r.doomed...), nil
		}
		for _, h := range heads {
			m := h.message
			if err != nil || !r.info.lastReceive(m.receives) {
				r.settler.backOff(m, h.cause, h.backoff)
				continue
			}
			r.recorder.messageFailed(r.window.caller, m, h.cause, noAttempt)
			m.lane.skip(m)
			r.settler.resume(m.lane)
		}
		r.looking = false
		r.skipDoomed()
	})
}

// putAside keeps lanes that were waiting to be retried when an outage began.
func (r *remedies) putAside(lanes []*lane) {
	for _, l := range lanes {
		r.keeper.keep(l, terms{dueAt: later(l.restUntil, r.clock.now.Add(gate.OutageRest))}.after(l.cause), r.info.policy().Delay)
	}
}

// abandon does not release the messages, since their call may still be working on them.
func (r *remedies) abandon(a abandonedLane) {
	l := a.lane
	kept, nextAttempt := r.keeper.canKeep(l) && (r.ledger.fifo || !a.terms.spent), "when its visibility timeout ends"
	if kept {
		nextAttempt = keptAttempt
	}
	for _, m := range l.rest()[:a.messages] {
		m.abandon()
		r.recorder.messageFailed(r.window.caller, m, abandonedCause, nextAttempt)
	}
	if r.settler.leaveSkipped(l); kept {
		r.keeper.keep(l, a.terms, 0)
	} else {
		r.settler.leave(l, a.messages)
	}
}
