package cycle

import (
	"cmp"
	"fmt"
	"time"

	"github.com/poller/poller/internal/gate"
)

// A failedMessage is the first of its lane to fail in a call.
type failedMessage struct {
	message *message
	outcome Outcome
	// messages counts it and its followers in the call.
	messages int
	verdict  gate.Verdict
}

// A judge tells the gate of each call's failures, and carries out the remedies.
type judge struct {
	cfg       *Config
	clock     *clock
	window    *window
	requests  *requests
	info      *queueInfo
	gate      *gate.Gate
	ledger    *ledger
	scheduler *scheduler
	recorder  *recorder
	settler   *settler
	rejecter  *rejecter
	keeper    *keeper
}

// returned takes a call whose successes have been committed.
func (j *judge) returned(c *call, failures []failedMessage) {
	for i := range failures {
		o := &failures[i].outcome
		o.Cause = j.explainEnd(c, *o) + cmp.Or(o.Cause, "the handler ended its goroutine")
	}
	j.askGate(c, failures)
	for _, f := range failures {
		j.remedy(c, f)
	}
	j.noteHealth()
}

func (j *judge) timedOut(c *call) bool {
	return j.window.callLimit > 0 && j.clock.now.Sub(c.started) >= j.window.callLimit
}

func (j *judge) cutByRunsEnd(c *call) bool { return j.window.handlers.Err() != nil && !j.timedOut(c) }

// hadWholeRun reports whether no later run could give a call much more time.
func (j *judge) hadWholeRun(c *call) bool {
	w := j.window
	return w.caller.Err() == nil && w.cutoffReason != StopInactive && c.started.Sub(w.started) < w.cutoff.Sub(w.started)/10
}

func (j *judge) cutShort(c *call, o Outcome) bool { return o.mayBeCut() && j.cutByRunsEnd(c) }

// askGate gets a verdict on each failure that may say something of the target.
func (j *judge) askGate(c *call, failures []failedMessage) {
	now := j.clock.now
	var (
		told    []gate.Failure
		asked   []*failedMessage
		refused *failedMessage
	)
	for i := range failures {
		f := &failures[i]
		m, cut := f.message, j.cutShort(c, f.outcome)
		if f.outcome.Verdict == Reject {
			continue
		}
		if f.verdict.Step = gate.Aside; cut && !j.hadWholeRun(c) {
			continue
		}
		if f.outcome.Verdict == Unavailable && !cut {
			refused = f
		}
		asked, told = append(asked, f), append(told, gate.Failure{
			ID: m.id, Behind: idsOf(m.lane.rest()[1:]), Messages: f.messages,
			Refused: cut || f.outcome.Verdict == Unavailable, RetryAfter: f.outcome.targetDelay(),
			Overdue: j.info.policy().Overdue(j.info.lifeOf(m).at(now)),
		})
	}
	if len(told) > 0 {
		for i, verdict := range j.gate.Failed(now, &c.ticket, told) {
			asked[i].verdict = verdict
		}
	}
	if c.refused = refused != nil; c.refused {
		j.recorder.refused(now, refused.message, refused.outcome.Cause)
	}
}

func idsOf(messages []*message) []string {
	ids := make([]string, len(messages))
	for i, m := range messages {
		ids[i] = m.id
	}
	return ids
}

// noteHealth logs a change. In an outage, what has been refused waits on the shelf.
func (j *judge) noteHealth() {
	now := j.clock.now
	down := j.gate.Down(now)
	j.recorder.noteHealth(j.window.caller, now, down, j.gate.Learned()*float64(j.gate.CallSize()))
	if !down {
		return
	}
	for _, l := range j.scheduler.removeIf(func(l *lane) bool { return l.party != nil && j.gate.Excuses(now, l.head().id) }) {
		j.keeper.keep(l, terms{dueAt: later(l.restUntil, now.Add(gate.OutageRest)), troubled: true, cause: l.cause}, j.cfg.RetryDelay)
	}
}

// explainEnd says which bound cut a call short, if one did, so that its error is
// not taken for the target's.
func (j *judge) explainEnd(c *call, o Outcome) string {
	switch {
	case !o.mayBeCut():
	case j.timedOut(c):
		return fmt.Sprintf("cut short by the handler timeout of %v: ", j.window.callLimit)
	case j.window.caller.Err() != nil:
		return "cut short because the run was cancelled: "
	case j.window.handlers.Err() != nil:
		return fmt.Sprintf("cut short after %v by the run's end (%s): ", j.clock.now.Sub(c.started).Round(time.Millisecond), j.window.cutoffReason)
	}
	return ""
}

func (j *judge) describeFailure(c *call, failed failedMessage) failure {
	m, now := failed.message, j.clock.now
	if failed.verdict.Step == gate.Own {
		m.failures++
	}
	f := failure{
		outcome: failed.outcome, verdict: failed.verdict, policy: j.info.policy(), message: j.info.lifeOf(m).at(now),
		id: m.id, tries: m.failures, follower: m.lane.follows(m), cut: j.cutShort(c, failed.outcome),
		unfinished:  failed.outcome.Verdict == Interrupted || failed.outcome.Verdict == Unavailable && (j.timedOut(c) || j.cutByRunsEnd(c)),
		laneGoesOn:  j.ledger.fifo && !m.lane.lost && j.window.phase < halted,
		deadLetters: j.info.attrs.DeadLetter != "", fifo: j.ledger.fifo, rejectLastReceive: j.cfg.RejectLastReceive,
	}
	if !j.window.cutoff.IsZero() {
		f.timeLeft = j.window.cutoff.Sub(now)
	}
	return f
}

func (j *judge) remedy(c *call, failedMsg failedMessage) {
	m, cause := failedMsg.message, failedMsg.outcome.Cause
	l, f := m.lane, j.describeFailure(c, failedMsg)
	m.fate = failed
	remedy, delay := f.decide()
	troubled := f.verdict.Failures > 0
	if remedy == keep && !j.keeper.canKeep(l) || remedy == retryInPlace && l.lost {
		if remedy, delay = backOff, cmp.Or(f.outcome.delay(), f.usual()); troubled {
			delay = max(delay, f.policy.Spread(f.message))
		}
	}
	switch remedy {
	case retryInPlace:
		if f.verdict.Step == gate.Own {
			j.recorder.messageFailed(j.window.caller, m, cause, "in "+delay.Round(time.Millisecond).String()+", in this run")
		}
		j.ledger.putBack(m)
		l.attempt = attempt{cause: cause, restUntil: j.clock.now.Add(delay), party: c, first: f.verdict.Failures == 1, most: f.verdict.CallSize}
		j.settler.resume(l)
	case keep:
		j.recorder.messageFailed(j.window.caller, m, cause, keptAttempt)
		t := terms{dueAt: j.clock.now.Add(delay), wholeRun: f.cut}
		if troubled {
			t.troubled, t.cause = true, cause
		}
		j.keeper.keep(l, t, j.cfg.RetryDelay)
	case backOff:
		l.moveOn()
		j.settler.backOff(m, cause, delay)
	case reject:
		if l.moveOn(); f.unfinished { // its work may be going on, so its followers wait
			j.settler.endLane(l, delay)
		}
		j.rejecter.add(rejection{message: m, cause: cause, backoff: delay})
	case skipIfDoomed:
		l.moveOn()
		j.skipIfDoomed(m, cause, delay)
	}
}

const keptAttempt = "later, with no receive"

// skipIfDoomed breaks order if it is wrong, so it takes a fresh look at the redrive policy.
func (j *judge) skipIfDoomed(m *message, cause string, delay time.Duration) {
	j.requests.describe(j.window.handlers.Done(), func(err error) {
		if err != nil || !j.info.lastReceive(m.receives) {
			j.requests.note("could not read the queue's redrive policy", nil, err)
			j.settler.backOff(m, cause, delay)
			return
		}
		j.recorder.messageFailed(j.window.caller, m, cause, noAttempt)
		m.lane.skipped = append(m.lane.skipped, m)
		j.settler.resume(m.lane)
	})
}

// abandoned takes a call that goes on after its context has ended. Its messages
// are not released, since it may still be working on them.
func (j *judge) abandoned(c *call) {
	const cause = "abandoned: the handler ignored the end of its context"
	var failures []failedMessage
	for l, outcomes := range c.lanes() {
		failures = append(failures, failedMessage{message: l.head(), messages: len(outcomes), outcome: Outcome{Verdict: Interrupted, Cause: cause}})
	}
	j.askGate(c, failures)
	i := 0
	for l, outcomes := range c.lanes() {
		verdict, policy := failures[i].verdict, j.info.policy()
		hasTime := policy.For > 0 && !policy.Overdue(j.info.lifeOf(l.head()).at(j.clock.now))
		t := terms{spent: verdict.Step == gate.Own && !hasTime, wholeRun: j.cutByRunsEnd(c)}
		if verdict.Failures > 0 && !t.spent {
			t.troubled, t.cause = true, cause
		}
		i++
		// On a FIFO queue, each receive while the call hangs would cost its whole group one.
		if j.ledger.fifo {
			t.hung = c
		} else {
			t.dueAt = j.clock.now.Add(j.info.attrs.Visibility)
		}
		kept, nextAttempt := j.keeper.canKeep(l) && (j.ledger.fifo || !t.spent), "when its visibility timeout ends"
		if kept {
			nextAttempt = keptAttempt
		}
		for _, m := range l.rest()[:len(outcomes)] {
			m.fate = abandoned
			j.recorder.messageFailed(j.window.caller, m, cause, nextAttempt)
		}
		for _, head := range l.skipped {
			j.settler.leases.Drop(head.lease) // never release a message ahead of one that is running
		}
		if kept {
			j.keeper.keep(l, t, 0)
		} else {
			j.settler.leave(l, len(outcomes))
		}
	}
	j.noteHealth()
}
