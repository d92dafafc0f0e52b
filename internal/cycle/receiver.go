package cycle

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/poller/poller/internal/gate"
	"github.com/poller/poller/internal/queue"
)

// pollRetryPause follows a receive that has used up its retries, in an endless run.
const pollRetryPause = 10 * time.Second

// verifyPause is how often a run checks whether the DynamoDB table of its shared limit has answered.
const verifyPause = 20 * time.Millisecond

var errNoRoomForTimeout = errors.New("after a receive, less than the handler timeout (POLLER_HANDLER_TIMEOUT) would remain of the run")

// A receiver is the stage that polls SQS.
type receiver struct {
	cfg      *Config
	clock    *clock
	window   *window
	requests *requests
	info     *queueInfo
	trip     *tripTimer
	gate     *gate.Gate
	planner  *planner
	lookout  *lookout
	intake   *intake

	helper, endless bool
}

// begin fits what earlier runs learnt to this one, and reads the queue's attributes if need be.
func (r *receiver) begin(callTime *callTimer) {
	// An estimate that rules out every receive would never be measured again, so drop it.
	ruledOut := func() bool {
		s := r.lookout.snapshot()
		return s.slots > 0 && s.nextStart.Before(s.cutoff) && r.planner.size(s).Max == 0
	}
	if callTime.known() && ruledOut() {
		callTime.doubt()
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
		if !r.cfg.Queue.FIFO() { // a FIFO queue's depth counts locked groups too
			r.planner.depthRead(r.clock.now, r.info.depth)
		}
	})
}

// receive polls for the messages that are worth taking, unless resume takes kept
// ones first. It stops the run when none ever will be.
func (r *receiver) receive(resume func(*snapshot) bool) {
	if r.planner.quota.reached() {
		r.window.enter(draining, r.planner.quota.reason)
	}
	if r.account(); r.window.phase > receiving {
		return
	}
	if !r.gate.Member().Verify(r.info.depth > 0) {
		r.clock.wakeAt(r.clock.now.Add(verifyPause))
		return
	}
	s := r.lookout.snapshot()
	if s.keyed && s.heldUp {
		r.clock.wakeAt(r.planner.stayOpen(s.now))
	}
	// With keys, poll even while resuming, so that one key's backlog keeps no other out.
	// Not under a bound on messages, which the two together could exceed.
	if !resume(s) || s.keyed && r.planner.quota.most == 0 {
		r.startPolls(s)
	}
	if s.demand.settling.After(s.now) {
		r.clock.wakeAt(s.demand.settling)
	}
	r.clock.wakeAt(r.planner.endTurn(s))
	if r.planner.finished() && r.lookout.quiet() {
		r.window.enter(draining, StopIdle)
	}
}

// windDown ends the retries of a stopped run's polls, and returns when they can bring no more.
func (r *receiver) windDown() (pollsEnd time.Time) {
	r.planner.polls.callOff()
	return r.planner.polls.listenUntil(r.trip.usual())
}

func (r *receiver) account() {
	r.lookout.account(r.planner.reserved(r.info.attrs.MaxBytes), r.planner.pressed && r.window.phase == receiving)
}

// starved reports whether slots would take more messages than SQS is giving.
func (r *receiver) starved() bool {
	return r.window.phase == receiving && r.planner.starved(r.lookout.snapshot())
}

// filling reports whether polls may bring more messages for a call that is not full.
func (r *receiver) filling() bool {
	if len(r.planner.polls) > 0 {
		return true
	}
	return r.window.phase == receiving && !r.planner.holdsBack() && r.planner.earliestPoll(r.lookout.snapshot()).After(r.clock.now)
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
			var got haul
			if err == nil {
				got, err = sortOut(ctx, r.cfg, arn, raws)
			}
			return func() { r.polled(p, got, err) }
		})
	}
}

// outOfTime stops the run, unless work in hand may yet change the forecast.
func (r *receiver) outOfTime() {
	switch {
	case !r.lookout.quiet():
	case r.planner.idleness.seenEmpty:
		r.window.enter(draining, StopIdle)
	default:
		if r.planner.quota.taken == 0 && r.cfg.HandlerTimeout > 0 && r.cfg.Spacing == 0 && !r.helper && r.window.cutoffReason != StopInactive {
			r.requests.note("received nothing", nil, errNoRoomForTimeout)
		}
		r.window.enter(draining, r.window.cutoffReason)
	}
}

func (r *receiver) polled(p *poll, got haul, err error) {
	if r.planner.ended(p); len(got.raws) == 0 {
		r.gate.Took(r.clock.now, 0, 0, false) // new messages have had their turn
	}
	switch {
	case err != nil:
		r.pollFailed(p, err)
	case len(got.raws) > 0:
		r.open(p, got)
	default:
		r.planner.foundNothing(r.lookout.snapshot(), p)
	}
	if r.window.phase == receiving && r.planner.wantsDepth() {
		r.readDepth()
	}
}

// readDepth makes one try, since polls wait for it.
func (r *receiver) readDepth() {
	noRetry := make(chan struct{})
	close(noRetry)
	r.requests.describe(noRetry, func(err error) {
		depth := r.info.depth
		if r.requests.note("could not read the queue's depth", nil, err); err != nil {
			depth = 0
		}
		r.planner.depthRead(r.clock.now, depth)
	})
}

// pollFailed takes an error that retries did not cure.
func (r *receiver) pollFailed(p *poll, err error) {
	switch {
	case queue.Retryable(err) && p.calledOff:
		r.requests.note("a receive failed, and is no longer wanted", nil, err)
	case queue.Retryable(err) && r.endless:
		r.requests.note("a receive failed, and will be tried again", nil, err)
		r.planner.pauseUntil(r.clock.now.Add(pollRetryPause))
	case queue.Retryable(err) && r.planner.quota.taken > 0 && !p.LastStart.IsZero() && r.clock.now.Add(time.Second).After(p.LastStart):
		r.requests.note("a receive failed as the run was ending", nil, err)
		r.window.enter(draining, r.window.cutoffReason)
	default:
		r.requests.stop(err)
	}
}

func (r *receiver) open(p *poll, got haul) {
	now, slow, raws, unmatched := r.clock.now, r.trip.slowPollThreshold(), got.raws, got.unmatched
	took := now.Sub(p.started)
	result := pollResult{
		full: len(raws) == p.Max, ample: 2*len(raws) > p.Max, waited: r.trip.known() && took > slow,
		hiddenAt: now.Add(-min(took, slow, p.Visibility/2)), // a long poll's messages are hidden from about when it answers
	}
	c, displaced := r.intake.open(raws, got.keys, result, p.Visibility)
	r.gate.Took(now, len(c.messages)-len(unmatched), 0, result.ample)
	if r.cfg.Logger.Enabled(r.window.caller, slog.LevelDebug) {
		r.cfg.Logger.Debug("cycle opened", "cycle", c.number, "messages", len(raws), "openCycles", r.lookout.snapshot().openCycles, "openPolls", len(r.planner.polls))
	}
	for _, l := range displaced { // the receive may just have overtaken the delete's answer
		r.planner.laneLeft(l)
	}
	if prompt := r.planner.found(r.lookout.snapshot(), p, c, result); prompt {
		r.trip.observePoll(took, len(raws))
	}
	r.intake.lose(displaced)
	r.intake.admit(c, unmatched)
	r.refreshInfo()
}

func (r *receiver) unlocked(l *lane) { r.planner.unlocked(r.lookout.snapshot(), l) }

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
