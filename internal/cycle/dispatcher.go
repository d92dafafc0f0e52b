package cycle

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/gate"
)

// A dispatcher is the stage that calls the handler.
type dispatcher struct {
	cfg       *Config
	clock     *clock
	window    *window
	info      *queueInfo
	callTime  *callTimer
	gate      *gate.Gate
	keys      *gate.Keys
	ledger    *ledger
	scheduler *scheduler
	keeper    *keeper

	workers workers
	returns chan<- *call
}

// dispatch starts calls while there are messages, slots, time and rate for them.
// filling says that more messages may come for a call that is not full.
func (d *dispatcher) dispatch(filling bool) {
	if waits := d.startCalls(filling); !waits {
		d.gate.Member().Withdraw(d.clock.now)
	}
}

// startCalls reports whether it stopped at a call that waits only for the rate.
func (d *dispatcher) startCalls(filling bool) (waits bool) {
	now, s := d.clock.now, d.scheduler
	d.clock.wakeAt(s.endRests(now))
	for d.hasCalls() && len(s.calls) < d.gate.Slots(s.slots()) {
		if filling && d.window.phase < halted && s.gathers && len(s.lineups[0].retries) == 0 && !d.gate.Stalled() {
			if by := d.gathering().startBy(); by.After(now) {
				d.clock.wakeAt(by)
				return false
			}
		}
		size := min(d.gate.CallSize(), d.ledger.counts[waiting])
		at := d.gate.Member().Ask(now, later(now, d.gate.StartAt(size)), size)
		if d.window.endsBefore(at.Add(d.callLength())) {
			d.window.enter(halted, d.window.cutoffReason)
			return false
		}
		if at.After(now) {
			d.clock.wakeAt(at)
			return true
		}
		c, key := d.next()
		if c == nil {
			return false
		}
		d.start(c, key)
	}
	return false
}

func (d *dispatcher) hasCalls() bool {
	if d.window.phase < halted {
		return d.scheduler.startable() > 0
	}
	return d.window.inGrace(d.clock.now) && d.scheduler.holds(d.mayStart)
}

// mayStart lets a service that is stopping start a message on its last receive. To let
// that go would send it to the dead-letter queue untried. A FIFO lane does not start:
// its followers would be released into the open polls.
func (d *dispatcher) mayStart(l *lane) bool {
	return d.window.phase < halted || l.cause == "" && l.group == "" && d.info.lastReceive(l.head().receives)
}

// callLength is the time that must be left for a call to start. With keys, [usher.fits] allows for call times.
func (d *dispatcher) callLength() time.Duration {
	if d.keys.Keyed() {
		return d.cfg.HandlerTimeout
	}
	return cmp.Or(d.cfg.HandlerTimeout, d.callTime.likely())
}

// next takes a call from the first key in turn that may start one.
func (d *dispatcher) next() (*call, *gate.Key) {
	now, s := d.clock.now, d.scheduler
	for _, u := range s.lineups {
		if u.startable() == 0 {
			continue
		}
		level := len(s.calls) + 1
		if d.keys.Keyed() {
			if level = u.key.Running() + 1; !s.mayStart(now, u.key) {
				if at := u.key.StartAt(1); at.After(now) {
					d.clock.wakeAt(at)
				}
				continue
			}
		}
		c, blocked := s.next(now, u, d.gate.CallSize(), func(l *lane) bool { return d.mayStart(l) && (l.cause == "" || u.key.MayRetry(now, l.head().id, level)) })
		for _, l := range blocked {
			d.keeper.keep(l, terms{hung: s.busy[l.group]}, d.cfg.RetryDelay)
		}
		if c != nil {
			return c, u.key
		}
	}
	return nil, nil
}

func (d *dispatcher) gathering() gathering {
	return gathering{
		ready: d.scheduler.lineups[0].ready, size: d.gate.CallSize(), window: d.cfg.BatchWindow,
		started: d.window.started, cutoff: d.window.cutoff, callTime: d.callTime.estimate, handlerTimeout: d.cfg.HandlerTimeout,
	}
}

func (d *dispatcher) start(c *call, key *gate.Key) {
	raws := make([]*types.Message, len(c.messages))
	for i, m := range c.messages {
		raws[i] = m.raw
		d.ledger.start(m)
	}
	c.ticket = d.keys.Started(c.started, key, len(raws), len(d.scheduler.calls))
	limit := d.window.callLimit
	if limit > 0 {
		d.clock.wakeAt(c.started.Add(limit + d.window.grace))
	}

	cfg, returns, ctx, arn := d.cfg, d.returns, d.window.handlers, d.info.attrs.ARN
	d.workers.do(func() {
		defer func() { returns <- c }() // deferred, in case the handler ends its goroutine
		if limit > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, limit)
			defer cancel()
		}
		cfg.Handler(c.quotas.context(ctx), arn, key.Name, raws, c.outcomes)
	})
}
