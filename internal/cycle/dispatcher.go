package cycle

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/gate"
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
	gate      *gate.Gate
	ledger    *ledger
	scheduler *scheduler
	recorder  *recorder
	settler   *settler
	judge     *judge
	keeper    *keeper

	returns chan<- *call
	endless bool
}

// dispatch starts calls while there are messages, slots, time and rate for them.
// filling says that more messages may come for a call that is not full.
func (d *dispatcher) dispatch(filling bool) {
	now, s := d.clock.now, d.scheduler
	d.clock.wakeAt(s.endRests(now))
	d.haltIfStuck()
	for d.window.phase < halted && s.startable() > 0 && len(s.calls) < d.gate.Slots(s.slots()) {
		if filling && s.gathers && len(s.retries) == 0 && !d.gate.Stalled() {
			if by := d.gathering().startBy(); by.After(now) {
				d.clock.wakeAt(by)
				return
			}
		}
		size := min(d.gate.CallSize(), d.ledger.counts[waiting])
		at := later(now, d.gate.StartAt(size))
		if d.window.endsBefore(at.Add(cmp.Or(d.cfg.HandlerTimeout, d.callTime.likely()))) {
			d.window.enter(halted, d.window.cutoffReason)
			return
		}
		if at.After(now) {
			d.clock.wakeAt(at)
			return
		}
		c, blocked := s.next(now, d.gate.CallSize())
		for _, l := range blocked {
			d.keeper.keep(l, terms{hung: s.busy[l.group]}, d.cfg.RetryDelay)
		}
		if c == nil {
			return
		}
		d.start(c)
	}
}

func (d *dispatcher) gathering() gathering {
	return gathering{
		ready: d.scheduler.ready, size: d.gate.CallSize(), window: d.cfg.BatchWindow,
		started: d.window.started, cutoff: d.window.cutoff, callTime: d.callTime.estimate, handlerTimeout: d.cfg.HandlerTimeout,
	}
}

func (d *dispatcher) haltIfStuck() {
	if d.scheduler.slots() > 0 || d.window.phase >= halted {
		return
	}
	if at := later(d.window.started, d.scheduler.lastAbandon).Add(maxStuck); at.After(d.clock.now) {
		d.clock.wakeAt(at)
		return
	}
	d.recorder.setLastError(ErrStuck.Error())
	d.window.enter(halted, StopUnavailable)
	d.window.err = cmp.Or(d.window.err, ErrStuck)
}

func (d *dispatcher) start(c *call) {
	raws := make([]*types.Message, len(c.messages))
	for i, m := range c.messages {
		raws[i] = m.raw
		d.ledger.start(m)
	}
	c.ticket = d.gate.Started(c.started, len(raws), len(d.scheduler.calls))
	limit := d.window.callLimit
	if limit > 0 {
		d.clock.wakeAt(c.started.Add(limit + d.window.grace))
	}

	cfg, returns, ctx, arn := d.cfg, d.returns, d.window.handlers, d.info.attrs.ARN
	d.requests.workers.do(func() {
		defer func() { returns <- c }() // deferred, in case the handler ends its goroutine
		if limit > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, limit)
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
	if d.endless {
		d.recorder.timed(d.clock.now, c)
	}
	var failures []failedMessage
	for l, outcomes := range c.lanes() {
		if f, ok := d.apply(c, l, outcomes); ok {
			failures = append(failures, f)
		}
	}
	c.failed = len(failures) > 0
	d.judge.returned(c, failures)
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
	if c.refused && !c.accepted && !d.callTime.known() {
		return // a refusal comes sooner than work is done
	}
	d.callTime.observe(d.clock.now.Sub(c.started), c.failed, c.failed && d.window.handlers.Err() != nil)
}

// apply commits a lane's next messages up to the first that failed, and returns
// that one. Those after it count as untried, whatever the handler said of them.
func (d *dispatcher) apply(c *call, l *lane, outcomes []Outcome) (_ failedMessage, ok bool) {
	for i, o := range outcomes {
		m := l.head()
		if o.Verdict != Commit {
			for _, follower := range l.rest()[1 : len(outcomes)-i] {
				d.ledger.putBack(follower)
			}
			return failedMessage{message: m, outcome: o, messages: len(outcomes) - i}, true
		}
		l.moveOn()
		c.accepted = true
		d.gate.Passed(d.clock.now, &c.ticket, m.id)
		if d.cfg.SingleDeletes {
			m.awaitedBy = c
			c.awaited++
		}
		d.settler.commit(m, succeeded)
	}
	if l.unresolved > 0 {
		c.resume = append(c.resume, l)
	}
	return failedMessage{}, false
}

// abandonOverdue gives up on calls that go on after their context has ended.
func (d *dispatcher) abandonOverdue() {
	for c := d.scheduler.oldestRunning(); c != nil; c = d.scheduler.oldestRunning() {
		ended := d.window.cancelledAt
		if d.window.callLimit > 0 {
			ended = earlier(ended, c.started.Add(d.window.callLimit))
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
		d.judge.abandoned(c)
	}
}
