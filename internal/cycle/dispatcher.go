package cycle

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/health"
	"github.com/poller/poller/internal/pace"
)

// maxStuck is how long to wait when abandoned calls hold every slot.
const maxStuck = 5 * time.Second

// A dispatcher is the stage that calls the handler, and acts on what it says.
type dispatcher struct {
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

	returns chan<- *call
}

// dispatch starts calls while there are messages, slots, time and rate for them.
func (d *dispatcher) dispatch() {
	now, s := d.clock.now, d.scheduler
	d.clock.wakeAt(s.endRests(now))
	if d.target.Down() {
		if len(s.calls) == 0 { // until then, one of them may yet succeed
			d.window.enter(halted, StopUnavailable)
		}
		return
	}
	d.haltIfStuck()
	for d.window.phase < halted && len(s.ready) > 0 && s.freeSlots() > 0 {
		size := min(d.pacer.CallSize(), d.ledger.counts[waiting])
		at := d.pacer.StartAt(now, size)
		if d.window.endsBefore(at.Add(cmp.Or(d.cfg.HandlerTimeout, d.callTime.likely()))) {
			d.window.enter(halted, d.window.cutoffReason)
			return
		}
		if at.After(now) {
			d.clock.wakeAt(at)
			return
		}
		c, blocked := s.next(now, size)
		for _, l := range blocked {
			d.settler.endLane(l, d.cfg.RetryDelay)
		}
		if c == nil {
			return
		}
		d.start(c)
	}
}

func (d *dispatcher) haltIfStuck() {
	if d.scheduler.slots() > 0 {
		return
	}
	if at := later(d.window.started, d.scheduler.lastAbandon).Add(maxStuck); at.After(d.clock.now) {
		d.clock.wakeAt(at)
		return
	}
	d.recorder.setLastError("every slot is held by a handler call that ignores its context")
	d.window.enter(halted, StopUnavailable)
}

func (d *dispatcher) start(c *call) {
	raws := make([]*types.Message, len(c.messages))
	for i, m := range c.messages {
		raws[i] = m.raw
		d.ledger.start(m)
	}
	d.pacer.Started(c.started, len(raws))
	if d.cfg.HandlerTimeout > 0 {
		d.clock.wakeAt(c.started.Add(d.cfg.HandlerTimeout + d.window.grace))
	}

	cfg, returns, ctx, arn := d.cfg, d.returns, d.window.handlers, d.info.attrs.ARN
	d.requests.workers.do(func() {
		defer func() { returns <- c }() // deferred, in case the handler ends its goroutine
		if cfg.HandlerTimeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, cfg.HandlerTimeout)
			defer cancel()
		}
		cfg.Handler(ctx, arn, raws, c.outcomes)
	})
}

// returned applies a call's outcomes, unless it was abandoned.
func (d *dispatcher) returned(c *call) {
	d.scheduler.returned(c)
	if c.abandoned {
		return
	}
	for i := 0; i < len(c.messages); {
		l := c.messages[i].lane
		n := min(len(l.rest()), len(c.messages)-i)
		d.apply(c, l, c.outcomes[i:i+n])
		i += n
	}
	d.finish(c)
}

// deleted takes the end of a delete that a call may be waiting for.
func (d *dispatcher) deleted(m *message) {
	if c := m.awaitedBy; c != nil {
		c.awaited--
		d.finish(c)
	}
}

// finish frees a returned call's slot, once its single deletes are answered.
func (d *dispatcher) finish(c *call) {
	if c.awaited > 0 {
		return
	}
	d.scheduler.finish(c)
	d.time(c)
	for _, l := range c.resume {
		d.settler.resume(l)
	}
}

func (d *dispatcher) time(c *call) {
	d.callTime.observe(d.clock.now.Sub(c.started), c.failed, c.failed && d.window.handlers.Err() != nil)
}

// apply takes the outcomes of a lane's next messages. Those after a failure
// count as untried, whatever the handler said of them.
func (d *dispatcher) apply(c *call, l *lane, outcomes []Outcome) {
	for i, o := range outcomes {
		m := l.messages[l.next]
		l.next++
		if o.Verdict == Commit {
			d.target.Accepted()
			if d.cfg.SingleDeletes {
				m.awaitedBy = c
				c.awaited++
			}
			d.settler.commit(m, succeeded)
			continue
		}
		c.failed = true
		followers := l.rest()[:len(outcomes)-i-1]
		for _, follower := range followers {
			d.ledger.putBack(follower)
		}
		if o.Verdict == Unavailable && (d.window.handlers.Err() == nil || d.timedOut(c)) { // the run's end is not the target's fault
			d.target.Refused(1+len(followers), m.receives, d.info.attrs.MaxReceives > 0)
		}
		o.Cause = d.explainEnd(c, o) + cmp.Or(o.Cause, "the handler ended its goroutine")
		d.fail(m, o)
		return
	}
	if l.unresolved > 0 {
		c.resume = append(c.resume, l)
	}
}

func (d *dispatcher) timedOut(c *call) bool {
	return d.cfg.HandlerTimeout > 0 && d.clock.now.Sub(c.started) >= d.cfg.HandlerTimeout
}

// explainEnd says which bound cut a call short, if one did, so that its error is
// not taken for the target's.
func (d *dispatcher) explainEnd(c *call, o Outcome) string {
	switch {
	case o.Verdict != Interrupted && o.Verdict != Unavailable:
	case d.timedOut(c):
		return fmt.Sprintf("cut short by the handler timeout of %v: ", d.cfg.HandlerTimeout)
	case d.window.caller.Err() != nil:
		return "cut short because the run was cancelled: "
	case d.window.handlers.Err() != nil:
		return fmt.Sprintf("cut short after %v by the run's end (%s): ", d.clock.now.Sub(c.started).Round(time.Millisecond), d.window.cutoffReason)
	}
	return ""
}

func (d *dispatcher) fail(m *message, o Outcome) {
	m.failures++
	f := failure{
		outcome: o, id: m.id, receives: m.receives, tries: m.failures, follower: m != m.lane.messages[0],
		laneGoesOn:  d.ledger.fifo && !m.lane.lost && d.window.phase < halted,
		deadLetters: d.info.attrs.DeadLetter != "", maxReceives: d.info.attrs.MaxReceives, retryDelay: d.cfg.RetryDelay,
	}
	if !d.window.cutoff.IsZero() {
		f.timeLeft = d.window.cutoff.Sub(d.clock.now)
	}
	switch remedy, delay := f.decide(); remedy {
	case backOff:
		d.settler.backOff(m, o.Cause, delay)
	case reject:
		d.rejecter.add(rejection{m, o.Cause, delay})
	case retryInPlace:
		d.retryInPlace(m, o.Cause, delay)
	case skipIfDoomed:
		d.skipIfDoomed(m, o.Cause, delay)
	}
}

func (d *dispatcher) retryInPlace(m *message, cause string, rest time.Duration) {
	d.recorder.messageFailed(d.window.caller, m, cause, "in "+rest.Round(time.Millisecond).String()+", in this run")
	d.ledger.putBack(m)
	m.lane.next--
	m.lane.restUntil = d.clock.now.Add(rest)
	d.settler.resume(m.lane)
}

// skipIfDoomed breaks order if it is wrong, so it takes a fresh look at the redrive policy.
func (d *dispatcher) skipIfDoomed(m *message, cause string, delay time.Duration) {
	d.requests.describe(d.window.handlers.Done(), func(err error) {
		if err != nil || !d.info.lastReceive(m.receives) {
			d.requests.note("could not read the queue's redrive policy", nil, err)
			d.settler.backOff(m, cause, delay)
			return
		}
		d.recorder.messageFailed(d.window.caller, m, cause, noAttempt)
		m.lane.skipped = append(m.lane.skipped, m)
		d.settler.resume(m.lane)
	})
}

// abandonOverdue gives up on calls that go on after their context has ended.
func (d *dispatcher) abandonOverdue() {
	for c := d.scheduler.oldestRunning(); c != nil; c = d.scheduler.oldestRunning() {
		ended := d.window.cancelledAt
		if d.cfg.HandlerTimeout > 0 {
			ended = earlier(ended, c.started.Add(d.cfg.HandlerTimeout))
		}
		if ended.IsZero() {
			return
		}
		if at := ended.Add(d.window.grace); at.After(d.clock.now) {
			d.clock.wakeAt(at)
			return // the rest started later
		}
		d.scheduler.abandon(d.clock.now, c)
		d.time(c)
		d.settler.abandon(c)
	}
}
