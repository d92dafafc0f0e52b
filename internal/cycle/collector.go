package cycle

import "github.com/poller/poller/internal/gate"

// A collector is the stage that takes calls as they end. It commits what succeeded, and
// passes each failure from the judge to its remedy.
type collector struct {
	clock     *clock
	window    *window
	callTime  *callTimer
	gate      *gate.Gate
	keys      *gate.Keys
	ledger    *ledger
	scheduler *scheduler
	recorder  *recorder
	settler   *settler
	judge     *judge
	remedies  *remedies

	endless, singleDeletes bool
}

// returned applies a call's outcomes, unless it was abandoned.
func (o *collector) returned(c *call) {
	o.scheduler.returned(c)
	o.keys.Ended(o.clock.now, &c.ticket, c.quotas.read())
	if c.abandoned {
		return
	}
	if o.endless {
		o.recorder.timed(o.clock.now, c)
	}
	var failures []failedMessage
	for l, outcomes := range c.lanes() {
		if f, ok := o.apply(c, l, outcomes); ok {
			failures = append(failures, f)
		}
	}
	c.failed = len(failures) > 0
	o.judge.hear(c, failures)
	for _, f := range failures {
		o.remedies.apply(c, f.message, o.judge.describe(c, f))
	}
	o.noteHealth(c.ticket.Key)
	o.finish(c)
}

// deleted takes the end of a delete that a call may be waiting for.
func (o *collector) deleted(m *message) {
	if c := m.awaitedBy; c != nil {
		c.awaited--
		o.finish(c)
	}
}

// finish frees a returned call's slot, once its single deletes are answered.
func (o *collector) finish(c *call) {
	if c.awaited > 0 {
		return
	}
	o.scheduler.finish(c)
	o.time(c)
	for _, l := range c.resume {
		o.settler.resume(l)
	}
}

func (o *collector) time(c *call) {
	if o.keys.Lags(o.clock.now, c.ticket.Key) {
		return // a slow key's time would mislead the plans for the other keys
	}
	if c.refused && !c.accepted && !o.callTime.known() {
		o.callTime.endDoubt() // a refusal is too quick to be a sample, but shows that a call fits in a run
		return
	}
	o.callTime.observe(o.clock.now.Sub(c.started), c.failed, c.failed && o.window.handlers.Err() != nil)
}

// apply commits a lane's next messages up to the first that failed, and returns
// that one. Those after it count as untried, whatever the handler said of them.
func (o *collector) apply(c *call, l *lane, outcomes []Outcome) (_ failedMessage, ok bool) {
	for i, outcome := range outcomes {
		m := l.head()
		if outcome.Verdict != Commit {
			for _, follower := range l.rest()[1 : len(outcomes)-i] {
				o.ledger.putBack(follower)
			}
			return failedMessage{message: m, outcome: outcome, messages: len(outcomes) - i}, true
		}
		l.moveOn()
		c.accepted = true
		o.keys.Passed(o.clock.now, &c.ticket, m.id)
		if o.singleDeletes {
			m.awaitedBy = c
			c.awaited++
		}
		o.settler.commit(m, succeeded)
	}
	if l.unresolved > 0 {
		c.resume = append(c.resume, l)
	}
	return failedMessage{}, false
}

// abandonOverdue gives up on calls that go on after their context has ended.
func (o *collector) abandonOverdue() {
	for c := o.scheduler.oldestRunning(); c != nil; c = o.scheduler.oldestRunning() {
		ended := o.window.cancelledAt
		if o.window.callLimit > 0 {
			ended = earlier(ended, c.started.Add(o.window.callLimit))
		}
		if ended.IsZero() {
			return
		}
		if at := ended.Add(o.window.grace); at.After(o.clock.now) {
			o.clock.wakeAt(at)
			return // the rest started later
		}
		o.scheduler.abandon(o.clock.now, c)
		c.failed = true
		o.time(c)
		for _, lane := range o.judge.abandoned(c) {
			o.remedies.abandon(lane)
		}
		o.noteHealth(c.ticket.Key)
	}
}

// noteHealth logs a change in the target's health. If the target or key (which may be nil) is down,
// it also moves the retries that the outage explains to the shelf.
func (o *collector) noteHealth(key *gate.Key) {
	now := o.clock.now
	down := o.gate.Down(now)
	o.recorder.noteHealth(o.window.caller, now, down, o.gate.Learned()*float64(o.gate.CallSize()))
	if down || key != nil && key.Down(now) {
		o.remedies.putAside(o.scheduler.removeIf(func(l *lane) bool {
			return l.party != nil && o.keys.Excuses(now, l.party.ticket.Key, l.head().id)
		}))
	}
}
