package cycle

import (
	"cmp"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/poller/poller/internal/queue"
)

const (
	// Rate and burst add up to the 300 calls a second of an ordinary FIFO queue.
	fifoCallRate, fifoCallBurst = 292, 8
	// maxUnsettled stops receiving while deletes fail or rejects queue up: more work would only be done twice.
	maxUnsettled = 50
	// maxPacedHold is how early a message may be received when the rate delays its start. Holding it
	// costs less than keeping a run waiting, only to find the queue empty.
	maxPacedHold = time.Hour
	// endlessPacedHold replaces it in a run that need not find out early whether the
	// queue is empty. A held message costs extensions, and a receive if the service stops.
	endlessPacedHold = 5 * time.Second
	// Once enoughKeys keys have a lane that could start, the route stops polling just to find other keys.
	enoughKeys = 10
)

// A planner decides, from a snapshot, when to poll and for how many messages.
type planner struct {
	cfg       *Config
	waitTime  time.Duration
	pacedHold time.Duration
	stays     bool // on an idle queue

	polls     openPolls
	notBefore time.Time
	callLimit *rate.Limiter
	// pressed says that the byte budget held the last poll back.
	pressed bool

	flow     flow
	revisit  revisit
	quota    quota
	claim    claim
	idleness idleness
	lanes    laneSizes
	recheck  recheck
	trickle  trickle
	catchUp  *catchUp // nil in a run that drains until the queue is idle
}

func newPlanner(cfg *Config, now time.Time, limits Limits, t *traffic) *planner {
	p := &planner{
		cfg: cfg, waitTime: cfg.WaitTime, pacedHold: maxPacedHold, flow: flow{width: 1},
		quota:     quota{most: limits.MaxMessages, reason: StopMaxMessages},
		idleness:  idleness{timeout: cfg.IdleTimeout, lastActive: now},
		lanes:     newLaneSizes(cfg.Queue.FIFO()),
		recheck:   recheck{groups: map[string]bool{}},
		callLimit: rate.NewLimiter(fifoCallRate, fifoCallBurst),
	}
	stay := func() { p.stays, p.waitTime, p.idleness.timeout = true, cfg.StayWaitTime, math.MaxInt64 }
	tick := !limits.Tick.IsZero()
	switch {
	case limits.Endless:
		stay()
		p.pacedHold = endlessPacedHold
		p.catchUp = newCatchUp(t, &p.claim, now, cmp.Or(cfg.MaxDelay, gatherTime), time.Time{}, limits.Cutoff)
	case tick && limits.Sharers == 0 && 0 < cfg.MaxDelay && cfg.MaxDelay < limits.Interval && !limits.Cutoff.IsZero():
		stay()
		p.catchUp = newCatchUp(t, &p.claim, now, cfg.MaxDelay, now.Add(limits.Interval), limits.Cutoff)
	case tick && cfg.IdleTimeout == 0:
		p.catchUp = newCatchUp(t, &p.claim, now, 0, now.Add(limits.Interval), limits.Cutoff)
	case cfg.MaxDelay > 0:
		p.catchUp = newCatchUp(t, &p.claim, now, cfg.MaxDelay, time.Time{}, limits.Cutoff)
	}
	return p
}

// finished reports whether the run should leave what comes next to a later one.
func (p *planner) finished() bool {
	return p.idleness.timedOut || p.catchUp != nil && p.catchUp.ended
}

func (p *planner) holdsBack() bool {
	return p.idleness.timedOut || p.catchUp != nil && p.catchUp.holdsBack()
}

// stayOpen polls now and then in a run that a key's backlog keeps going. It returns when to ask again.
func (p *planner) stayOpen(now time.Time) time.Time {
	if at := p.revisit.at(now, p.holdsBack()); at.IsZero() || at.After(now) {
		return at
	}
	p.lookAgain(now)
	return time.Time{}
}

// lookAgain lets polls start, though the queue had seemed empty.
func (p *planner) lookAgain(now time.Time) {
	if p.noteActivity(now); p.catchUp != nil {
		p.catchUp.reopen(now)
	}
	p.revisit.reset()
}

// next returns a poll to start now, or else when to ask again (zero if only an
// event can change the answer). tooLate says that a poll is wanted, and that
// nothing which it brought could be finished.
func (p *planner) next(s *snapshot) (plan queue.Poll, wake time.Time, tooLate bool) {
	p.pressed = false
	if p.holdsBack() || s.demand.settling.After(s.now) || s.room.Messages <= p.polls.requested() || !p.hasRoom(s) || !p.wantsMessages(s) || !p.mayOverlap(s) {
		return queue.Poll{}, time.Time{}, false
	}
	if at := p.earliestPoll(s); at.After(s.now) {
		return queue.Poll{}, at, false
	}
	plan = p.size(s)
	tooLate = plan.Max == 0
	plan.Max = min(plan.Max, s.room.Messages-p.polls.requested())
	return plan, time.Time{}, tooLate
}

// resumable is how many kept messages are worth taking off the shelf now.
func (p *planner) resumable(s *snapshot) int {
	if !p.hasRoom(s) || !p.wantsMessages(s) {
		return 0
	}
	most := p.size(s).Max
	if most > 0 && s.fifo { // a lane comes whole
		return min(queue.MaxBatch, p.unclaimed())
	}
	return most
}

// expectsMessages reports whether new messages are likely to be waiting, and would be polled for now.
func (p *planner) expectsMessages(s *snapshot) bool {
	pausing := p.catchUp != nil && p.catchUp.pauseUntil.After(s.now) || p.trickle.pauseUntil.After(s.now)
	return !p.holdsBack() && !pausing && !p.flow.shallow && p.polls.prompt(s) == len(p.polls)
}

// resumed takes a cycle that came off the shelf.
func (p *planner) resumed(c *cycle) {
	p.quota.take(len(c.messages))
	if p.catchUp != nil && p.cfg.Queue.FIFO() {
		p.catchUp.resumed(c.lanes)
	}
}

// starved reports whether slots would take more messages than SQS is giving.
func (p *planner) starved(s *snapshot) bool {
	if s.keyed { // what SQS gives may all be one key's
		return s.ready == 0 && len(s.calls) < s.slots
	}
	// A queue that has seemed idle may still have more behind a group that was resumed since.
	if p.catchUp != nil && (p.catchUp.pausing(s.now) || p.catchUp.ended) {
		return false
	}
	return s.slots > 0 && !p.quota.reached() && p.polls.prompt(s) == 0 && p.wantsMessages(s) && p.size(s).Max > 0
}

// endTurn returns when a poll that hangs may call for another, or zero.
func (p *planner) endTurn(s *snapshot) (wake time.Time) {
	p.flow.endTurn()
	if p.recheck.planned() && len(p.polls) > 0 || p.doubtsPoll(s) {
		// By then the newest poll, too, has shown whether it sleeps.
		if at := later(p.recheck.at, p.polls[len(p.polls)-1].started.Add(s.trip.slowPollThreshold())); at.After(s.now) {
			return at
		}
	}
	return time.Time{}
}

// takeOne bounds the run to one message, after which it counts as idle.
func (p *planner) takeOne() { p.quota = quota{most: 1, reason: StopIdle} }

// share gives helpers their part of the quota, and returns each one's (0 for no bound).
func (p *planner) share(helpers int) int { return p.quota.giveAway(p.polls.requested(), helpers) }

// unclaimed is how many more messages the quota allows to be asked for.
func (p *planner) unclaimed() int { return p.quota.left(p.polls.requested()) }

// hasRoom reports whether the route's bounds allow another cycle.
func (p *planner) hasRoom(s *snapshot) bool {
	switch {
	case !s.queueKnown, s.slots == 0, p.unclaimed() <= 0,
		p.cfg.ParallelCycles > 0 && len(p.polls)+s.openCycles >= p.cfg.ParallelCycles,
		s.unsettled >= maxUnsettled:
		return false
	case s.heldBytes >= s.byteLimit && s.heldBytes > s.keptBytes: // a route may always have one cycle
		p.pressed = true
		return false
	case s.callTime.needsTrial():
		return s.unresolved == 0 && len(s.calls) == 0 && p.polls.prompt(s) == 0
	case s.probing:
		return !s.untried && len(s.calls) < s.slots && p.polls.prompt(s) == 0
	}
	return true
}

// wantsMessages reports whether handlers would wait without another poll.
func (p *planner) wantsMessages(s *snapshot) bool {
	if s.probing { // on a queue that seems empty, only a run that stays looks again between retries
		return !s.untried && (!p.flow.shallow || s.ready == 0 || p.stays)
	}
	if s.keyed && s.demand.keys < enoughKeys && p.polls.prompt(s) <= p.flow.inARow/8 {
		return true // another key's messages may be behind these
	}
	if s.retrying && !s.untried && !s.gathers && p.polls.prompt(s) == 0 {
		return true // new messages must be there to take their turn
	}
	l := load{
		slots: s.slots, running: len(s.calls), callTime: s.callTime.estimate,
		gap: s.gap, roundTrip: s.trip.usual(), callsPerJob: p.lanes.mean,
	}
	ready := float64(s.ready)
	switch {
	case s.gathers:
		l.callsPerJob, ready = 1, float64(s.waiting)/float64(s.callSize)
		l.roundTrip *= time.Duration(ceilDiv(s.callSize, s.receiveSize*p.flow.width))
	case p.cfg.Batched:
		l.callsPerJob, ready = 1, float64(ceilDiv(s.waiting, s.callSize))
	}
	jobsPerPoll := float64(s.receiveSize) / float64(s.callSize) / l.callsPerJob
	return ready+float64(p.polls.prompt(s))*jobsPerPoll < l.jobsWanted()
}

// mayOverlap reports whether SQS is likely to reward a poll beside those that are open.
func (p *planner) mayOverlap(s *snapshot) bool {
	if len(p.polls) == 0 || p.recheck.due(s.now) && !p.polls.retrying() { // a retry is a fresh poll too
		return true
	}
	flowing := p.polls.prompt(s) == len(p.polls) && len(p.polls) < p.flow.width || p.doubtsPoll(s) && p.polls.prompt(s) == 0
	if s.probing || s.callTime.needsTrial() || !flowing && p.flow.replacements <= 0 {
		return false
	}
	// Sizes are unknown until messages come, so each is taken to be the largest allowed.
	p.pressed = s.heldBytes+(p.polls.requested()+s.receiveSize)*s.queue.MaxBytes > s.byteLimit
	return !p.pressed
}

// doubtsPoll reports whether the depth says that the one open poll should find messages. On a FIFO
// queue the depth cannot say, since it counts groups that are locked.
func (p *planner) doubtsPoll(s *snapshot) bool {
	return len(p.polls) == 1 && p.claim.stands() && !s.fifo
}

// reserved is the most that the open polls may bring, beyond the one that a route may always make.
func (p *planner) reserved(maxBytes int) int {
	if len(p.polls) < 2 {
		return 0
	}
	return p.polls[1:].requested() * maxBytes
}

func (p *planner) earliestPoll(s *snapshot) time.Time {
	at := later(p.notBefore, p.trickle.pauseUntil)
	if p.catchUp != nil {
		at = later(at, p.catchUp.pauseUntil)
	}
	if short := 1 - p.callLimit.TokensAt(s.now); short > 0 {
		at = later(at, s.now.Add(time.Duration(short/fifoCallRate*float64(time.Second))+time.Microsecond))
	}
	if s.cutoff.IsZero() || s.nextStart.Before(s.cutoff) {
		at = later(at, s.nextStart.Add(-p.pacedHold))
	}
	return at
}

// size fits a poll to what can be finished. Its Max is 0 if that is nothing.
func (p *planner) size(s *snapshot) queue.Poll {
	plan := queue.Poll{Max: min(s.receiveSize, p.unclaimed()), Wait: p.waitTime, Visibility: s.queue.Visibility}
	if s.callTime.needsTrial() {
		plan.Max = min(plan.Max, 1)
	}
	if s.demand.backlog {
		plan.Wait = max(plan.Wait, lookAgainAfter)
	}
	if len(p.polls) > 0 {
		plan.Wait = time.Second // the run cannot end before its last poll does
	}
	if s.cutoff.IsZero() {
		return plan
	}
	plan.Wait = min(plan.Wait, max(s.cutoff.Sub(s.now)/2, time.Second).Truncate(time.Second))
	if !s.settleBy.IsZero() {
		// There must be time to wait the poll out, and to release what it brings.
		plan.LastStart = s.settleBy.Add(-time.Second - 3*s.trip.usual() - 10*time.Millisecond)
		if s.now.Add(plan.Wait - time.Second).After(plan.LastStart) {
			return queue.Poll{}
		}
	}
	requested := p.polls.requested()
	if !s.callTime.known() && p.lanes.cycles > 0 && !s.fifo && !p.cfg.Batched && s.gap == 0 && !s.probing && !s.keyed {
		// With no call timed yet, only a free slot shows that a message can start.
		plan.Max = max(min(plan.Max, s.slots-len(s.calls)-s.waiting-requested), 0)
	}
	fits := func() int {
		arrival := s.trip.slowPollThreshold()
		if p.flow.shallow {
			arrival += plan.Wait
		}
		return s.fitting(plan.Max, requested, arrival, p.lanes.longest)
	}
	if plan.Wait > time.Second && fits() < plan.Max {
		plan.Wait = time.Second
	}
	plan.Max = min(plan.Max, fits())
	return plan
}

// started takes a poll that starts now.
func (p *planner) started(s *snapshot, plan queue.Poll) *poll {
	plan.Retrying = new(atomic.Bool)
	open := &poll{Poll: plan, started: s.now, activity: p.idleness.activity, noRetry: make(chan struct{})}
	p.polls = append(p.polls, open)
	p.flow.pollStarted()
	p.recheck.pollStarted(s.now)
	if s.queue.CallLimited {
		p.callLimit.ReserveN(s.now, 1)
	}
	return open
}

// ended takes any poll that has answered or failed.
func (p *planner) ended(open *poll) { p.polls = p.polls.without(open) }

// pauseUntil holds polls back, unless messages come or a group unlocks first.
func (p *planner) pauseUntil(t time.Time) { p.notBefore = t }

// endRun leaves what the next run needs to know.
func (p *planner) endRun() {
	if p.catchUp != nil {
		p.catchUp.endRun()
	}
}

// foundNothing takes an empty answer. A poll can be falsely empty, so it counts
// only if the queue's depth does not say otherwise.
func (p *planner) foundNothing(s *snapshot, open *poll) {
	p.flow.foundNothing(len(p.polls))
	if !p.idleness.quietDuring(open) {
		return
	}
	// An empty answer that comes at once must not set off a busy loop.
	p.pauseUntil(open.started.Add(time.Second))
	switch claimed := p.claim.stands(); {
	case s.heldGroups > 0, claimed && p.claim.outlasts(emptyWeight):
	case claimed || p.catchUp == nil || !p.catchUp.doubtsEmpty(s.now):
		p.empty(s.now)
	}
}

func (p *planner) empty(at time.Time) {
	if p.idleness.empty(at); p.catchUp != nil {
		p.catchUp.idle(at)
	}
}

// wantsDepth reports, once each time, that polls wait for the queue's depth.
func (p *planner) wantsDepth() bool { return p.catchUp != nil && p.catchUp.wantsDepth() }

// depthRead takes the queue's depth, or 0 if it could not be read.
func (p *planner) depthRead(now time.Time, depth int) {
	if p.claim = (claim{owed: depth}); p.catchUp == nil {
		return
	}
	if at := p.catchUp.depthRead(now); !at.IsZero() && !p.idleness.lastActive.After(at) {
		p.empty(at)
	}
}

// found takes the cycle that a poll opened, and adjusts how many polls may be open. It
// reports whether the answer's time is a fair sample of a round trip.
func (p *planner) found(s *snapshot, open *poll, c *cycle, result pollResult) (prompt bool) {
	p.quota.take(len(c.messages))
	p.lanes.observe(c)
	if s.fifo {
		for _, l := range c.lanes {
			p.recheck.groupCame(l.group)
		}
	}
	if p.catchUp != nil {
		a := answer{started: open.started, hiddenAt: result.hiddenAt, now: s.now, short: !result.full, waited: result.waited, outdated: open.outdated}
		p.catchUp.found(a, c)
	} else {
		p.claim.pay(len(c.messages), true)
	}
	p.noteActivity(s.now)
	if p.catchUp == nil || p.catchUp.delay > gatherTime { // a tick leaves a trickle to the next one
		p.trickle.observe(s.now, result)
	}
	caughtUp := p.catchUp != nil && (p.catchUp.holdsBack() || p.catchUp.pausing(s.now))
	widest := maxOpenPolls(p.cfg.Concurrency, s.receiveSize, max(p.quota.taken, s.depth)/s.receiveSize)
	return p.flow.found(result, caughtUp, p.trickle.flowing(), widest)
}

// unlocked takes a FIFO group that the run no longer holds.
func (p *planner) unlocked(s *snapshot, l *lane) {
	p.noteActivity(s.now)
	p.laneLeft(l)
	if l.cycle.full { // so the group may have more
		p.trickle.endPause()
		p.recheck.plan(l.group, s.now, s.trip.slowPollThreshold())
	}
	if s.heldGroups == 0 && !p.trickle.flowing() { // only a fresh poll can prove the queue idle
		p.recheck.planSoon(l.group, s.now, s.trip.slowPollThreshold())
	}
}

// laneLeft takes a lane that no longer holds its FIFO group.
func (p *planner) laneLeft(l *lane) {
	if p.catchUp != nil && p.catchUp.groupUnlocked(l) {
		p.polls.outdate()
	}
}

func (p *planner) noteActivity(now time.Time) {
	p.idleness.active(now)
	p.notBefore = time.Time{}
}
