package cycle

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/gate"
	"github.com/poller/poller/internal/memory"
	"github.com/poller/poller/internal/queue"
)

// firstLaneLength is the FIFO messages for each slot that a run may take before its first
// outcome: at the default concurrency, an outage's 40. A whole batch may fill only one slot,
// so some slots may wait for that outcome. Ten would spare them, and put more at an outage's mercy.
const firstLaneLength = 4

// pollRetryPause follows a receive that has used up its retries, in an endless run.
const pollRetryPause = 10 * time.Second

var errNoRoomForTimeout = errors.New("after a receive, less than the handler timeout (POLLER_HANDLER_TIMEOUT) would remain of the run")

// A receiver is the stage that polls SQS, and opens a cycle on each answer.
type receiver struct {
	cfg       *Config
	clock     *clock
	window    *window
	requests  *requests
	info      *queueInfo
	callTime  *callTimer
	trip      *tripTimer
	gate      *gate.Gate
	ledger    *ledger
	scheduler *scheduler
	planner   *planner
	recorder  *recorder
	settler   *settler
	keeper    *keeper
	rejecter  *rejecter
	screen    *screen

	helper, endless bool
	byteLimit       int
	view            snapshot // reused, to spare an allocation in each turn
}

// snapshot is good until it is next called.
func (r *receiver) snapshot() *snapshot {
	r.view = snapshot{
		now: r.clock.now, started: r.window.started, cutoff: r.window.cutoff, settleBy: r.window.settleBy,
		queue: r.info.attrs, queueKnown: r.info.known(), fifo: r.ledger.fifo, depth: r.info.depth,
		slots: max(r.gate.Slots(r.scheduler.slots()), len(r.scheduler.calls)), calls: r.scheduler.calls, ready: r.scheduler.startable(), untried: len(r.scheduler.ready) > 0,
		waiting: r.ledger.counts[waiting], unresolved: r.ledger.unresolved(), openCycles: r.ledger.openCycles,
		heldGroups: len(r.ledger.groups), heldBytes: r.ledger.bytes, retryingDeletes: r.settler.deletes.Retrying(),
		callTime: *r.callTime, trip: *r.trip, probing: r.gate.Stalled(),
		callSize: r.gate.CallSize(), receiveSize: r.gate.ReceiveSize(), gap: r.gate.Gap(), nextStart: r.gate.NextToPlanFor(r.clock.now),
		handlerTimeout: r.cfg.HandlerTimeout,
	}
	s := &r.view
	s.keptBytes, s.byteLimit, s.gathers = r.keeper.shelf.bytes, r.byteLimit, r.scheduler.gathers
	s.heldBytes += s.keptBytes
	atOnce := max(s.slots, s.callSize)
	if s.fifo {
		atOnce = firstLaneLength * s.slots
	}
	s.room = r.gate.Room(s.now, atOnce)
	return s
}

// quiet reports whether nothing is held and no answer is awaited.
func (r *receiver) quiet() bool { return r.ledger.openCycles == 0 && r.requests.open == 0 }

// begin fits what earlier runs learnt to this one, and reads the queue's attributes if need be.
func (r *receiver) begin() {
	// Estimates that rule out every receive could never be corrected.
	ruledOut := func() bool {
		s := r.snapshot()
		return s.slots > 0 && s.nextStart.Before(s.cutoff) && r.planner.size(s).Max == 0
	}
	if r.callTime.known() && ruledOut() {
		r.callTime.doubt()
	}
	retime := r.trip.known() && ruledOut()
	if retime {
		r.trip.forget()
		r.info.forget() // reading the attributes spends no receive
	}
	if r.info.known() || r.window.phase > receiving || r.window.caller.Err() != nil {
		return
	}
	r.requests.describe(r.window.stopped, func(err error) {
		switch {
		case err == nil && retime:
			r.trip.observe(r.clock.now.Sub(r.window.started))
		case err != nil && r.window.reason != StopCanceled:
			r.requests.stop(err)
		}
	})
}

// receive takes the messages that are worth taking, from the shelf before SQS,
// and stops the run when none ever will be. It reports whether slots are starved.
func (r *receiver) receive() (starved bool) {
	if r.planner.quota.reached() {
		r.window.enter(draining, r.planner.quota.reason)
	}
	r.account()
	if r.window.phase == receiving {
		s := r.snapshot()
		if !r.resume(s) {
			r.startPolls(s)
		}
		r.clock.wakeAt(r.planner.endTurn(s))
		if r.planner.finished() && r.quiet() {
			r.window.enter(draining, StopIdle)
		}
		starved = r.settler.linger.locksGroups() && r.planner.starved(s)
	}
	if !r.endless {
		r.giveUpIfDown()
	}
	if r.window.phase > receiving {
		r.planner.polls.callOff()
	}
	return starved
}

// account tells the byte budget what the route holds, and learns its limit.
func (r *receiver) account() {
	r.byteLimit = r.cfg.Memory.Update(memory.Use{
		Held: r.ledger.bytes + r.keeper.shelf.bytes, Reserved: r.planner.reserved(r.info.attrs.MaxBytes),
		Pressed: r.planner.pressed && r.window.phase == receiving,
	})
}

// filling reports whether more messages may come for a call that is not full.
func (r *receiver) filling() bool {
	if len(r.planner.polls) > 0 || r.keeper.resuming {
		return true
	}
	return r.window.phase == receiving && !r.planner.holdsBack() && r.planner.earliestPoll(r.snapshot()).After(r.clock.now)
}

// resume takes kept messages off the shelf, and reports whether any are on their way.
func (r *receiver) resume(s *snapshot) bool {
	if r.keeper.resuming || r.keeper.shelf.messages == 0 {
		return r.keeper.resuming
	}
	r.keeper.resumeExpiring(min(queue.MaxBatch, r.planner.unclaimed()), r.rejectExpiring)
	if !r.keeper.resuming && r.keeper.shelf.hasDue(s.now) {
		retries, newWait := s.room.Retries, r.planner.expectsMessages(s)
		if newWait && !r.gate.RetriesTurn(s.now) {
			retries = 0
		}
		if most := min(r.planner.resumable(s), s.room.Messages-r.planner.polls.requested()); most > 0 {
			r.keeper.resume(most, retries, func(lanes []*keptLane, hiddenAt time.Time) { r.resumed(lanes, hiddenAt, newWait) })
		}
	}
	return r.keeper.resuming
}

// reopen starts a cycle with lanes that SQS has confirmed.
func (r *receiver) reopen(lanes []*keptLane, hiddenAt time.Time) *cycle {
	var raws []types.Message
	kept := map[string]*keptLane{}
	for _, k := range lanes {
		kept[k.key] = k
		for _, raw := range k.raws {
			raws = append(raws, *raw)
		}
	}
	c, displaced := r.ledger.open(r.clock.now, raws)
	for _, l := range c.lanes {
		k := kept[l.key()]
		l.received, l.cause, l.followed = k.received, k.cause, k.followed
		r.settler.hold(l, hiddenAt, k.hiddenUntil.Sub(hiddenAt))
	}
	r.recorder.resumed(c)
	r.planner.resumed(c)
	r.settler.lose(displaced...)
	return c
}

func (r *receiver) resumed(lanes []*keptLane, hiddenAt time.Time, aheadOfNew bool) {
	c, retries := r.reopen(lanes, hiddenAt), 0
	for _, l := range c.lanes {
		if l.cause != "" {
			l.most, retries = r.gate.RetrySize(r.clock.now, l.head().id), retries+1
		}
		r.scheduler.add(l)
	}
	r.gate.Took(r.clock.now, len(c.messages), retries, aheadOfNew)
}

func (r *receiver) rejectExpiring(lanes []*keptLane, hiddenAt time.Time) {
	policy := r.info.policy()
	for _, l := range r.reopen(lanes, hiddenAt).lanes {
		cause, behind := l.cause, "about to expire behind message "+l.head().id+", which failed: "+l.cause
		for len(l.rest()) > 0 && (l.next == 0 || policy.Expires(r.info.lifeOf(l.head()).at(r.clock.now), policy.Cover()*6/5)) {
			m := l.head()
			m.fate = failed
			l.moveOn()
			r.ledger.start(m)
			r.rejecter.add(rejection{message: m, cause: cause, backoff: r.cfg.RetryDelay})
			cause = behind
		}
	}
}

// giveUpIfDown ends a run in an outage, once it has nothing left to try or has waited long enough.
func (r *receiver) giveUpIfDown() {
	now := r.clock.now
	if r.window.phase >= halted || len(r.scheduler.calls) > 0 { // a call may yet succeed
		return
	}
	at := r.gate.GiveUpAt(now)
	if at.IsZero() && !r.gate.Refusing() {
		return
	}
	room := r.gate.Room(now, 0)
	spent := room.Messages == 0 && room.Grows.IsZero() && r.quiet()
	if !spent && (at.IsZero() || at.After(now)) {
		r.clock.wakeAt(at)
		return
	}
	r.window.enter(halted, StopUnavailable)
}

func (r *receiver) startPolls(s *snapshot) {
	for {
		plan, wake, tooLate := r.planner.next(s)
		if plan.Max == 0 {
			r.clock.wakeAt(wake)
			if s.room.Messages <= r.planner.polls.requested() {
				r.clock.wakeAt(s.room.Grows)
			}
			if tooLate {
				r.outOfTime()
			}
			return
		}
		p, arn := r.planner.started(s, plan), s.queue.ARN
		r.account()
		r.requests.ask(func(ctx context.Context) func() {
			raws, err := r.cfg.Queue.Receive(ctx, p.noRetry, p.Poll)
			unmatched := r.screen.unmatched(arn, raws)
			return func() { r.polled(p, raws, unmatched, err) }
		})
	}
}

// outOfTime stops the run, unless work in hand may yet change the forecast.
func (r *receiver) outOfTime() {
	switch {
	case !r.quiet():
	case r.planner.idleness.seenEmpty:
		r.window.enter(draining, StopIdle)
	default:
		if r.ledger.opened == 0 && r.cfg.HandlerTimeout > 0 && r.cfg.Spacing == 0 && !r.helper && r.window.cutoffReason != StopInactive {
			r.requests.note("received nothing", nil, errNoRoomForTimeout)
		}
		r.window.enter(draining, r.window.cutoffReason)
	}
}

func (r *receiver) polled(p *poll, raws []types.Message, unmatched map[string]bool, err error) {
	if r.planner.ended(p); len(raws) == 0 {
		r.gate.Took(r.clock.now, 0, 0, false) // new messages have had their turn
	}
	switch {
	case err != nil:
		r.pollFailed(p, err)
	case len(raws) > 0:
		r.open(p, raws, unmatched)
	case r.planner.foundNothing(r.snapshot(), p):
		r.info.depth = 0
	}
}

// pollFailed takes an error that retries did not cure.
func (r *receiver) pollFailed(p *poll, err error) {
	switch {
	case queue.Retryable(err) && p.calledOff:
		r.requests.note("a receive failed, and is no longer wanted", nil, err)
	case queue.Retryable(err) && r.endless:
		r.requests.note("a receive failed, and will be tried again", nil, err)
		r.planner.pauseUntil(r.clock.now.Add(pollRetryPause))
	case queue.Retryable(err) && r.ledger.opened > 0 && !p.LastStart.IsZero() && r.clock.now.Add(time.Second).After(p.LastStart):
		r.requests.note("a receive failed as the run was ending", nil, err)
		r.window.enter(draining, r.window.cutoffReason)
	default:
		r.requests.stop(err)
	}
}

func (r *receiver) open(p *poll, raws []types.Message, unmatched map[string]bool) {
	now, slow := r.clock.now, r.trip.slowPollThreshold()
	took := now.Sub(p.started)
	result := pollResult{
		full: len(raws) == p.Max, ample: 2*len(raws) > p.Max, waited: r.trip.known() && took > slow,
		hiddenAt: now.Add(-min(took, slow, p.Visibility/2)), // a long poll's messages are hidden from about when it answers
	}
	c, displaced := r.ledger.open(now, raws)
	c.full, c.waited = result.full, result.waited
	for _, l := range c.lanes {
		l.received = result.hiddenAt
		r.settler.hold(l, result.hiddenAt, p.Visibility)
		r.keeper.shelf.forget(l.key())
	}
	r.recorder.opened(c)
	r.gate.Took(now, len(c.messages)-len(unmatched), 0, result.ample)
	if r.cfg.Logger.Enabled(r.window.caller, slog.LevelDebug) {
		r.cfg.Logger.Debug("cycle opened", "cycle", c.number, "messages", len(raws), "openCycles", r.ledger.openCycles, "openPolls", len(r.planner.polls))
	}
	for _, l := range displaced { // its delete's answer may simply be the slower
		r.planner.displaced(now, l)
	}
	if r.planner.found(r.snapshot(), p, c, result) {
		r.trip.observe(took)
	}
	r.settler.lose(displaced...)
	for _, l := range c.lanes {
		if len(unmatched) == 0 || r.screen.turnAway(l, unmatched) {
			r.scheduler.add(l)
		}
	}
	r.refreshInfo()
}

func (r *receiver) unlocked(l *lane) { r.planner.unlocked(r.snapshot(), l) }

// refreshInfo reads stale attributes again. It waits for the first messages, so
// that a tick on an empty queue is always one request.
func (r *receiver) refreshInfo() {
	if r.window.phase < halted && r.info.claimRefresh(r.clock.now) {
		r.requests.describe(r.window.stopped, func(err error) {
			r.info.refreshed(r.clock.now, err == nil)
			r.requests.note("could not read the queue's attributes", nil, err)
		})
	}
}

// releaseWaiting lets go of what a halted run will not start. It waits for the
// open polls, which would receive those messages again and spend their receives.
func (r *receiver) releaseWaiting() {
	if r.window.phase < halted {
		return
	}
	if until := r.planner.polls.listenUntil(r.trip.usual()); until.After(r.clock.now) {
		r.clock.wakeAt(until)
		return
	}
	for _, l := range r.scheduler.removeIf(func(*lane) bool { return true }) {
		r.keeper.leftOver(l)
	}
}
