package cycle

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

const (
	// maxUnavailable is how many such outcomes in a row stop the route.
	maxUnavailable = 10
	// maxStuck is how long to wait when abandoned calls hold every slot.
	maxStuck = 5 * time.Second
)

type dispatcher struct {
	ready   []*lane // may start when a slot is free
	resting []*lane // wait to retry their first message
	calls   []*call // hold a slot, oldest first; without the abandoned
	pace    pace
	// batchSize is the most messages in one receive.
	batchSize int
	// spareProbes may fail, after an outage, without stopping the route.
	spareProbes int
	lastAbandon time.Time
}

// A call is one use of the handler.
type call struct {
	messages []*message // each lane's together, in order
	outcomes []Outcome  // the handler's to write, until it returns
	started  time.Time

	returned, abandoned bool
	failed              bool
	awaited             int     // single deletes still to be answered
	resume              []*lane // go on when the slot is given up
}

// slots is the concurrency that abandoned calls leave.
func (r *run) slots() int { return r.Concurrency - r.abandoned }

// dispatch starts calls while there are messages, slots, time and rate for them.
func (r *run) dispatch() {
	r.resting = slices.DeleteFunc(r.resting, func(l *lane) bool {
		if !r.reached(l.restUntil) {
			return false
		}
		r.ready = append(r.ready, l)
		return true
	})
	if r.unavailable >= maxUnavailable {
		r.callOffPolls()
		if len(r.calls) == 0 { // until then, one of them may yet succeed
			r.enter(halted, StopUnavailable)
		}
		return
	}
	if r.slots() == 0 && r.reached(later(r.started, r.lastAbandon).Add(maxStuck)) {
		r.LastError = "every slot is held by a handler call that ignores its context"
		r.enter(halted, StopUnavailable)
	}
	for r.phase < halted && len(r.ready) > 0 && len(r.calls) < r.slots() {
		size := min(r.pace.size, r.waiting)
		at := r.pace.startAt(r.now, size)
		if !r.Cutoff.IsZero() && at.Add(r.timeNeeded()).After(r.Cutoff) {
			r.enter(halted, r.CutoffReason)
			return
		}
		if !r.reached(at) {
			return
		}
		messages := r.takeCall(size)
		if len(messages) == 0 {
			return
		}
		r.start(messages)
	}
}

// timeNeeded is what must remain for a call to start.
func (r *run) timeNeeded() time.Duration {
	if r.HandlerTimeout > 0 {
		return r.HandlerTimeout
	}
	return r.callTime.likely()
}

// takeCall takes the next call's messages from the ready lanes of one cycle.
func (r *run) takeCall(size int) (messages []*message) {
	for i := 0; i < len(r.ready) && len(messages) < size; {
		l := r.ready[i]
		holder := r.busy[l.group]
		if holder != nil && !holder.abandoned || len(messages) > 0 && l.cycle != messages[0].lane.cycle {
			i++
			continue
		}
		r.ready = slices.Delete(r.ready, i, i+1)
		if holder != nil {
			r.endLane(l, r.RetryDelay) // there is no telling when that call returns
			continue
		}
		rest := l.rest()
		messages = append(messages, rest[:min(len(rest), size-len(messages))]...)
	}
	return messages
}

func (r *run) start(messages []*message) {
	c := &call{messages: messages, outcomes: make([]Outcome, len(messages)), started: r.now}
	raws := make([]*types.Message, len(messages))
	for i, m := range messages {
		raws[i] = m.raw
		if r.fifo {
			r.busy[m.lane.group] = c
		}
	}
	r.calls = append(r.calls, c)
	r.waiting -= len(messages)
	r.pace.started(r.now, len(messages))
	r.nextStart = r.pace.next
	if r.HandlerTimeout > 0 {
		r.wakeAt(r.now.Add(r.HandlerTimeout + r.Grace))
	}

	rt, ctx, arn := r.Route, r.handlerCtx, r.info.ARN
	r.workers.do(func() {
		defer func() { rt.returns <- c }() // deferred, in case the handler ends its goroutine
		if rt.HandlerTimeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, rt.HandlerTimeout)
			defer cancel()
		}
		rt.Handler(ctx, arn, raws, c.outcomes)
	})
}

func (r *run) timedOut(c *call) bool {
	return r.HandlerTimeout > 0 && r.now.Sub(c.started) >= r.HandlerTimeout
}

// returned applies a call's outcomes, unless it was abandoned.
func (r *run) returned(c *call) {
	c.returned = true
	if r.fifo {
		for _, m := range c.messages {
			delete(r.busy, m.lane.group)
		}
	}
	if c.abandoned {
		r.abandoned--
		return
	}
	for i := 0; i < len(c.messages); {
		l := c.messages[i].lane
		n := min(len(l.rest()), len(c.messages)-i)
		r.apply(c, l, c.outcomes[i:i+n])
		i += n
	}
	r.finish(c)
}

// finish frees a returned call's slot, once its single deletes are answered.
func (r *run) finish(c *call) {
	if c.awaited > 0 {
		return
	}
	r.freeSlot(c)
	for _, l := range c.resume {
		r.resume(l)
	}
}

func (r *run) freeSlot(c *call) {
	i := slices.Index(r.calls, c)
	r.calls = slices.Delete(r.calls, i, i+1)
	switch took := r.now.Sub(c.started); {
	case c.failed && r.handlerCtx.Err() != nil && !r.callTime.known():
		r.probing = true // the run's end says nothing of how long a call takes
	case !c.failed, took >= r.callTime.mean: // a failure may have been cut short, so it can only show that calls are slower
		r.callTime.add(took)
	}
}

// resume lets a lane go on, ahead of those that have not begun.
func (r *run) resume(l *lane) {
	switch {
	case len(l.rest()) == 0 || l.lost:
		r.endLane(l, 0)
	case l.restUntil.After(r.now):
		r.resting = append(r.resting, l)
	default:
		r.ready = slices.Insert(r.ready, 0, l)
	}
}

// releaseWaiting lets go of what a halted run will not start. It waits for the
// open polls, which would receive those messages again and spend their receives.
func (r *run) releaseWaiting() {
	listening := func(p *poll) bool { return !r.reached(p.started.Add(p.Wait + r.trip())) }
	if r.phase < halted || slices.ContainsFunc(r.polls, listening) {
		return
	}
	lanes := slices.Concat(r.ready, r.resting)
	r.ready, r.resting = nil, nil
	for _, l := range lanes {
		r.endLane(l, 0)
	}
}

// abandonOverdue gives up on calls that go on after their context has ended.
func (r *run) abandonOverdue() {
	if r.HandlerTimeout == 0 && r.phase < cancelled {
		return
	}
	for i := 0; i < len(r.calls); {
		c := r.calls[i]
		ended := r.cancelledAt
		if timeout := c.started.Add(r.HandlerTimeout); r.HandlerTimeout > 0 && (ended.IsZero() || timeout.Before(ended)) {
			ended = timeout
		}
		switch {
		case c.returned:
			i++
		case r.reached(ended.Add(r.Grace)):
			r.abandon(c)
		default:
			return // the rest started later
		}
	}
}

// abandon leaves a call's messages to expire: it may still be working on them.
func (r *run) abandon(c *call) {
	c.abandoned, c.failed = true, true
	r.abandoned++
	r.lastAbandon = r.now
	r.freeSlot(c)
	for _, m := range c.messages {
		r.logFailure(m, Outcome{Cause: "abandoned: the handler ignored the end of its context"}, "when its visibility timeout ends")
		m.lane.next++
		r.resolve(m, &r.Abandoned)
		r.settle(m)
	}
	for _, m := range c.messages {
		for _, head := range m.lane.skipped {
			r.leases.Drop(head.lease) // never release a message ahead of one that is running
		}
		r.endLane(m.lane, 0)
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
