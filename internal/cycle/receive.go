package cycle

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"golang.org/x/time/rate"

	"github.com/poller/poller/internal/queue"
)

// Rate and burst add up to the 300 calls a second of an ordinary FIFO queue.
const fifoCallRate, fifoCallBurst = 292, 8

// maxStaleDepth is by how many messages a queue's depth may well be out of date.
const maxStaleDepth = 100

// A poll is a receive that has not answered.
type poll struct {
	queue.Poll
	started  time.Time
	activity int // the receiver's, when it started
	// Closing noRetry lets the attempt under way be the last.
	noRetry   chan struct{}
	calledOff bool
}

// A haul is how a poll that brought messages went.
type haul struct {
	full   bool
	ample  bool // over half full: a deep queue does not always fill a batch
	waited bool // the queue had nothing at first
}

type receiver struct {
	polls     []*poll // oldest first
	requested int     // messages that they may bring
	// width is how many polls may be open. It grows with each ample, prompt haul.
	width int
	// replacements are polls that brought messages in this turn; each may be
	// made again, even while others hang.
	replacements int
	notBefore    time.Time
	callLimit    *rate.Limiter
	recheck      recheck
	trickle      trickle

	// activity counts arrivals and unlocks. An empty poll that saw none proves the queue idle.
	activity   int
	lastActive time.Time
	seenEmpty  bool // the queue has been idle since
	idle       bool // and for the idle timeout

	shallow    bool    // the next poll may well have to wait
	depth      int     // as read in this run
	laneLength float64 // moving mean, in messages
}

func newReceiver(now time.Time) receiver {
	return receiver{
		width: 1, laneLength: 1, lastActive: now,
		recheck:   recheck{groups: map[string]bool{}},
		callLimit: rate.NewLimiter(fifoCallRate, fifoCallBurst),
	}
}

// receive starts the polls that are worth making, and stops the run when none ever will be.
func (r *run) receive() {
	switch {
	case r.MaxMessages > 0 && r.Received >= r.MaxMessages:
		r.enter(draining, r.boundReason)
	case r.idle && r.quiet():
		r.enter(draining, StopIdle)
	}
	for r.phase == receiving && r.hasRoom() && r.wantsMessages() && r.mayOverlap() && r.reached(r.nextPollAt()) {
		p := r.planPoll()
		if p.Max == 0 {
			r.outOfTime()
			break
		}
		r.startPoll(p)
	}
	r.replacements = 0
	if r.phase == receiving && r.recheck.planned() && len(r.polls) > 0 {
		// By then the newest poll, too, has shown whether it sleeps.
		r.reached(later(r.recheck.at, r.polls[len(r.polls)-1].started.Add(r.patience())))
	}
}

// outOfTime stops the run, unless work in hand may yet change the forecast.
func (r *run) outOfTime() {
	switch {
	case !r.quiet():
	case r.seenEmpty:
		r.enter(draining, StopIdle)
	default:
		if r.Cycles == 0 && r.HandlerTimeout > 0 && r.Spacing == 0 && r.Sharers == 0 && r.CutoffReason != StopInactive {
			r.noteError("received nothing", errNoRoomForTimeout)
		}
		r.enter(draining, r.CutoffReason)
	}
}

func (r *run) startPoll(plan queue.Poll) {
	p := &poll{Poll: plan, started: r.now, activity: r.activity, noRetry: make(chan struct{})}
	r.polls = append(r.polls, p)
	r.requested += p.Max
	r.replacements--
	r.recheck.pollStarted(r.now)
	if r.info.CallLimited {
		r.callLimit.ReserveN(r.now, 1)
	}
	r.ask(func(ctx context.Context) func() {
		raws, err := r.Queue.Receive(ctx, p.noRetry, p.Poll)
		return func() { r.polled(p, raws, err) }
	})
}

// callOffPolls ends the open polls' retries. It never cuts an attempt short.
func (r *run) callOffPolls() {
	for _, p := range r.polls {
		if !p.calledOff {
			p.calledOff = true
			close(p.noRetry)
		}
	}
}

func (r *run) polled(p *poll, raws []types.Message, err error) {
	r.polls = slices.DeleteFunc(r.polls, func(open *poll) bool { return open == p })
	r.requested -= p.Max
	switch {
	case err != nil:
		r.pollFailed(p, err)
	case len(raws) == 0:
		r.polledNothing(p)
	default:
		r.polledMessages(p, raws)
	}
}

// pollFailed takes an error that retries did not cure.
func (r *run) pollFailed(p *poll, err error) {
	switch {
	case queue.Retryable(err) && p.calledOff:
		r.noteError("a receive failed, and is no longer wanted", err)
	case queue.Retryable(err) && r.Received > 0 && !p.LastStart.IsZero() && r.now.Add(time.Second).After(p.LastStart):
		r.noteError("a receive failed as the run was ending", err)
		r.enter(draining, r.CutoffReason)
	default:
		r.stopWith(err)
	}
}

func (r *run) polledNothing(p *poll) {
	r.width, r.shallow = max(min(r.width-1, len(r.polls)), 1), true
	if p.activity != r.activity {
		return
	}
	// An empty answer that comes at once must not set off a busy loop.
	r.notBefore = p.started.Add(time.Second)
	switch {
	case !r.fifo && r.depth-r.Received > maxStaleDepth:
		r.depth = 0 // a poll can be falsely empty, so it takes a second one to overrule that
	case len(r.groups) == 0:
		r.seenEmpty, r.idle = true, r.now.Sub(r.lastActive) >= r.IdleTimeout
	}
}

func (r *run) polledMessages(p *poll, raws []types.Message) {
	took := r.now.Sub(p.started)
	// A long poll's messages are hidden from about when it answers, not when it began.
	lanes := r.open(raws, p, r.now.Add(-min(took, r.patience())))
	r.ready = append(r.ready, lanes...)
	r.Logger.Debug("cycle opened", "cycle", r.Cycles, "messages", len(raws), "openCycles", r.openCycles, "openPolls", len(r.polls))

	r.laneLength += (float64(len(raws))/float64(len(lanes)) - r.laneLength) / float64(min(r.Cycles, 4))
	r.adapt(took, haul{full: len(raws) == p.Max, ample: 2*len(raws) > p.Max, waited: r.roundTrip.known() && took > r.patience()})
	r.noteActivity()
	r.refreshInfo()
}

// adapt polls harder or softer after a haul.
func (r *run) adapt(took time.Duration, h haul) {
	r.trickle.observe(r.now, h)
	r.shallow = h.waited && !h.full
	switch {
	case r.trickle.flowing() && !h.full:
		r.width = 1
	case h.ample && !h.waited:
		r.noteTrip(took)
		r.width = min(r.width+1, maxWidth(r.Concurrency, r.batchSize, max(r.Received, r.depth)/r.batchSize))
		r.replacements++
	default:
		r.replacements++
	}
}

func (r *run) noteActivity() {
	r.activity++
	r.lastActive, r.notBefore = r.now, time.Time{}
	r.seenEmpty, r.idle = false, false
}

// noteUnlock takes a FIFO group that the run no longer holds.
func (r *run) noteUnlock(l *lane) {
	r.noteActivity()
	if l.cycle.full { // so the group may have more
		r.trickle.pauseUntil = time.Time{}
		r.recheck.plan(l.group, r.now, r.patience())
	}
	if len(r.groups) == 0 && !r.trickle.flowing() { // only a fresh poll can prove the queue idle
		r.recheck.planSoon(l.group, r.now, r.patience())
	}
}
