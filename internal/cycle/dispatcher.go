package cycle

import (
	"cmp"
	"context"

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
	ledger    *ledger
	scheduler *scheduler
	keeper    *keeper

	workers workers
	returns chan<- *call
}

// dispatch starts calls while there are messages, slots, time and rate for them.
// filling says that more messages may come for a call that is not full.
func (d *dispatcher) dispatch(filling bool) {
	now, s := d.clock.now, d.scheduler
	d.clock.wakeAt(s.endRests(now))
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
		retries := d.gate.Retries(now, len(s.calls)+1)
		c, blocked := s.next(now, d.gate.CallSize(), retries)
		for _, l := range blocked {
			d.keeper.keep(l, terms{hung: s.busy[l.group]}, d.cfg.RetryDelay)
		}
		if c == nil {
			if retries.At.After(now) {
				d.clock.wakeAt(retries.At)
			}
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
	d.workers.do(func() {
		defer func() { returns <- c }() // deferred, in case the handler ends its goroutine
		if limit > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, limit)
			defer cancel()
		}
		cfg.Handler(ctx, arn, raws, c.outcomes)
	})
}
