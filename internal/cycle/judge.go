package cycle

import (
	"cmp"
	"fmt"
	"time"

	"github.com/poller/poller/internal/health"
	"github.com/poller/poller/internal/pace"
)

// A failedMessage is the first of its lane to fail in a call.
type failedMessage struct {
	message *message
	outcome Outcome
	blame   blame
	suspect bool
}

// A judge tells the target's health and the pacer how each call went, finds who is
// to blame for its failures, and carries out the remedies.
type judge struct {
	cfg       *Config
	clock     *clock
	window    *window
	requests  *requests
	info      *queueInfo
	callTime  *callTimer
	pacer     *pace.Pacer
	target    *health.Target
	ledger    *ledger
	scheduler *scheduler
	recorder  *recorder
	settler   *settler
	rejecter  *rejecter
	keeper    *keeper
}

// returned takes a call whose successes have been committed.
func (j *judge) returned(c *call, failures []failedMessage) {
	if c.accepted {
		j.pacer.Accepted(j.paced(c), j.target.Accepted(j.clock.now, c.started))
		j.target.SetNoisy(j.pacer.Noisy())
		j.target.TookAtOnce(j.clock.now, j.scheduler.passedAtOnce(c))
	} else {
		j.scheduler.discount(c)
	}
	for i := range failures {
		o := &failures[i].outcome
		o.Cause = j.explainEnd(c, *o) + cmp.Or(o.Cause, "the handler ended its goroutine")
	}
	j.assignBlame(c, failures)
	for _, f := range failures {
		j.remedy(c, f)
	}
	j.noteHealth()
}

// paced describes a call to the pacer. One that succeeded stands in for the usual
// time until one has been timed.
func (j *judge) paced(c *call) pace.Call {
	p := pace.Call{Started: c.started, Level: c.level, Slots: j.cfg.Concurrency}
	switch {
	case j.callTime.known():
		p.Takes = max(j.callTime.mean, time.Millisecond)
	case c.accepted:
		p.Takes = j.clock.now.Sub(c.started)
	}
	return p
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

func (j *judge) assignBlame(c *call, failures []failedMessage) {
	now, cut := j.clock.now, len(failures) > 0 && j.cutByRunsEnd(c)
	var (
		refused    *failedMessage
		innocent   []string
		retryAfter time.Duration
		tooFast    bool
	)
	for i := range failures {
		f := &failures[i]
		m, cutShort := f.message, cut && (f.outcome.Verdict == Interrupted || f.outcome.Verdict == Unavailable)
		switch {
		case cutShort && !j.hadWholeRun(c):
			f.blame = onRunsEnd
		case cutShort || f.outcome.Verdict == Unavailable:
			alone := c.accepted || len(c.messages) == 1 && !j.target.Crowded(&m.record, j.scheduler.refusedAs(now, c))
			standing := j.target.Judge(now, c.started, m.id, &m.record, alone)
			if f.blame, f.suspect = blameFor(standing, cutShort), standing != health.Innocent; standing <= health.Doubtful {
				innocent, retryAfter = append(innocent, m.id), max(retryAfter, f.outcome.targetDelay())
			}
			tooFast = tooFast || standing == health.Innocent
			if !cutShort {
				refused = f
			}
		case f.outcome.Verdict != Reject && !c.accepted:
			j.target.Failed(now, m.id, idsOf(m.lane.rest()[1:]))
		}
	}
	// However many messages it held, a call is one refusal.
	if len(innocent) > 0 && !c.accepted {
		j.target.Refused(now, c.started, innocent, retryAfter)
	}
	if c.refused = refused != nil; c.refused {
		j.recorder.refused(now, refused.message, refused.outcome.Cause)
		if tooFast && !j.target.Down(now) {
			j.pacer.Refused(now, j.paced(c))
		}
	}
}

func blameFor(standing health.Standing, cutShort bool) blame {
	switch {
	case standing == health.Guilty:
		return onMessage
	case cutShort:
		return onRunsEnd
	}
	return onPace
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
	down := j.target.Down(now)
	j.recorder.noteHealth(j.window.caller, now, down, j.pacer.Learned(max(j.callTime.mean, time.Millisecond))*float64(j.pacer.CallSize()))
	if down {
		for _, l := range j.scheduler.removeIf(func(l *lane) bool { return l.head().fate == failed && j.target.Excuses(now, l.head().id) }) {
			j.keeper.keep(l, terms{dueAt: l.restUntil, probeAt: now.Add(keptRest)}, j.cfg.RetryDelay)
		}
	}
}

// explainEnd says which bound cut a call short, if one did, so that its error is
// not taken for the target's.
func (j *judge) explainEnd(c *call, o Outcome) string {
	switch {
	case o.Verdict != Interrupted && o.Verdict != Unavailable:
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
	f := failure{
		outcome: failed.outcome, blame: failed.blame, suspect: failed.suspect,
		id: m.id, callID: c.messages[0].id, receives: m.receives, record: m.record, follower: m != m.lane.messages[0],
		unfinished:  failed.outcome.Verdict == Interrupted || failed.outcome.Verdict == Unavailable && (j.timedOut(c) || j.cutByRunsEnd(c)),
		laneGoesOn:  j.ledger.fifo && !m.lane.lost && j.window.phase < halted,
		deadLetters: j.info.attrs.DeadLetter != "", maxReceives: j.info.attrs.MaxReceives, retryDelay: j.cfg.RetryDelay,
		fifo: j.ledger.fifo, rejectLastReceive: j.cfg.RejectLastReceive,
	}
	if f.blame != onRunsEnd && f.outcome.Verdict != Reject && j.target.Excuses(now, m.id) {
		f.blame = onTarget
	}
	if f.blame == onMessage {
		m.failures++
	}
	if f.tries = m.failures; !j.window.cutoff.IsZero() {
		f.timeLeft = j.window.cutoff.Sub(now)
	}
	return f
}

func (j *judge) remedy(c *call, failedMsg failedMessage) {
	m, cause := failedMsg.message, failedMsg.outcome.Cause
	l, f := m.lane, j.describeFailure(c, failedMsg)
	m.fate = failed
	remedy, delay := f.decide()
	if remedy == keep && !j.keeper.canKeep(l) || remedy == retryInPlace && l.lost {
		remedy, delay = backOff, cmp.Or(f.outcome.Delay, backoff(f.retryDelay, m.receives, m.id))
	}
	switch remedy {
	case retryInPlace:
		if f.blame == onMessage {
			j.recorder.messageFailed(j.window.caller, m, cause, "in "+delay.Round(time.Millisecond).String()+", in this run")
		}
		j.ledger.putBack(m)
		l.restUntil = j.clock.now.Add(delay)
		j.settler.resume(l)
	case keep:
		j.recorder.messageFailed(j.window.caller, m, cause, keptAttempt)
		t := terms{dueAt: j.clock.now.Add(delay), wholeRun: f.blame == onRunsEnd}
		if f.blame == onTarget {
			t.probeAt = j.clock.now.Add(keptRest)
		}
		j.keeper.keep(l, t, j.cfg.RetryDelay)
	case backOff:
		l.next++
		j.settler.backOff(m, cause, delay)
	case reject:
		l.next++
		j.rejecter.add(rejection{message: m, cause: cause, backoff: delay})
	case skipIfDoomed:
		l.next++
		j.skipIfDoomed(m, cause, delay)
	}
}

const keptAttempt = "later, with no receive: the fault may not be the message's"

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
	for l := range c.lanes() {
		failures = append(failures, failedMessage{message: l.head(), outcome: Outcome{Verdict: Interrupted, Cause: cause}})
	}
	j.assignBlame(c, failures)
	i := 0
	for l, outcomes := range c.lanes() {
		t := terms{spent: failures[i].blame == onMessage && !j.target.Excuses(j.clock.now, l.head().id), wholeRun: j.cutByRunsEnd(c)}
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
