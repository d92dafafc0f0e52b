package cycle

import (
	"testing"
	"time"

	"github.com/poller/poller/internal/gate"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
)

func testConfig(queueName string) *Config {
	return &Config{
		Queue: queue.New(nil, settings.QueueRef{Name: queueName}), Concurrency: 10, BatchSize: 10,
		WaitTime: time.Second, StayWaitTime: 20 * time.Second, RetryDelay: 10 * time.Second,
	}
}

// A planning is a planner, and a run with ten free slots, calls of 50 ms and SQS 10 ms away.
type planning struct {
	*planner
	s *snapshot
}

func newPlanning(cfg *Config, limits Limits) planning {
	return planning{newPlanner(cfg, t0, limits, &traffic{}), &snapshot{
		now: t0, started: t0, queueKnown: true, queue: queue.Info{MaxBytes: 1000}, fifo: cfg.Queue.FIFO(),
		slots: 10, byteLimit: 1 << 20, room: gate.Room{Messages: 1000}, callSize: 1, receiveSize: 10,
		callTime: callTimer{estimate: steady(50 * ms)}, trip: tripTimer{estimate: steady(10 * ms)},
	}}
}

func (p planning) poll() *poll { return p.started(p.s, queue.Poll{Max: 10, Wait: time.Second}) }

func (p planning) wait(d time.Duration) { p.s.now = p.s.now.Add(d) }

// answer ends a poll with these messages, if any.
func (p planning) answer(open *poll, ids string) *cycle {
	p.ended(open)
	if ids == "" {
		p.foundNothing(p.s, open)
		return nil
	}
	c := cycleOf(p.s.fifo, raws(ids))
	c.full = len(c.messages) == open.Max
	p.found(p.s, open, c, pollResult{full: c.full, ample: len(c.messages) > 5, waited: p.s.now.Sub(open.started) > 25*ms, hiddenAt: p.s.now})
	return c
}

func (p planning) asksFor() int {
	plan, _, _ := p.next(p.s)
	return plan.Max
}

func TestPlannerGivesAPollOrATimeToWake(t *testing.T) {
	fillSlots := func(p planning) {
		for range 10 {
			p.s.calls = append(p.s.calls, &call{started: t0})
		}
	}
	for name, tc := range map[string]struct {
		change   func(planning)
		messages int
		wake     time.Duration
		tooLate  bool
	}{
		"free slots":                {func(planning) {}, 10, never, false},
		"fast calls are fed ahead":  {fillSlots, 10, never, false},
		"slow calls are not":        {func(p planning) { fillSlots(p); p.s.callTime.mean = time.Minute }, 0, never, false},
		"enough is waiting":         {func(p planning) { p.s.ready = 20 }, 0, never, false},
		"a batch is waiting":        {func(p planning) { p.cfg.Batched, p.s.slots, p.s.callSize, p.s.waiting = true, 1, 10, 20 }, 0, never, false},
		"a large batch is filling":  {func(p planning) { p.s.gathers, p.s.slots, p.s.callSize, p.s.waiting = true, 1, 1000, 500 }, 10, never, false},
		"a poll is open":            {func(p planning) { p.poll() }, 0, never, false},
		"the queue is unknown":      {func(p planning) { p.s.queueKnown = false }, 0, never, false},
		"deletes are failing":       {func(p planning) { p.s.unsettled = maxUnsettled }, 0, never, false},
		"the cycles are bounded":    {func(p planning) { p.cfg.ParallelCycles, p.s.openCycles = 1, 1 }, 0, never, false},
		"the bytes are spent":       {func(p planning) { p.s.heldBytes = 1 << 20 }, 0, never, false},
		"but only on the shelf":     {func(p planning) { p.s.heldBytes, p.s.keptBytes = 1<<20, 1<<20 }, 10, never, false},
		"near the message bound":    {func(p planning) { p.quota.most = 13; p.quota.take(10) }, 3, never, false},
		"the gate allows few":       {func(p planning) { p.s.room.Messages = 2 }, 2, never, false},
		"a probe is needed":         {func(p planning) { p.s.probing = true }, 10, never, false},
		"a probe is at hand":        {func(p planning) { p.s.probing, p.s.untried = true, true }, 0, never, false},
		"a probe is under way":      {func(p planning) { p.s.probing, p.s.calls = true, []*call{{started: t0}} }, 10, never, false},
		"probes fill the slots":     {func(p planning) { p.s.probing = true; fillSlots(p) }, 0, never, false},
		"the gate allows none":      {func(p planning) { p.s.room.Messages = 0 }, 0, never, false},
		"a call must be timed":      {func(p planning) { p.s.callTime.doubt() }, 1, never, false},
		"the next start is far off": {func(p planning) { p.s.nextStart = at(3 * time.Hour) }, 0, 2 * time.Hour, false},
		"empty at once":             {func(p planning) { p.idleness.timeout = time.Hour; p.answer(p.poll(), "") }, 0, time.Second, false},
		"time for a few":            {func(p planning) { p.s.slots, p.s.cutoff = 1, at(200*ms) }, 3, never, false},
		"time to fill the last call": {func(p planning) {
			p.s.gathers, p.s.slots, p.s.callSize, p.s.waiting, p.s.cutoff = true, 1, 20, 17, at(100*ms)
		}, 3, never, false},
		"time for none":              {func(p planning) { p.s.cutoff = at(50 * ms) }, 0, never, true},
		"no time for the timeout":    {func(p planning) { p.s.cutoff, p.s.handlerTimeout = at(time.Minute), time.Minute }, 0, never, true},
		"no time to wait a poll out": {func(p planning) { p.s.cutoff, p.s.settleBy = at(900*ms), at(time.Second) }, 0, never, true},
		"untimed, with three slots free": {func(p planning) {
			fillSlots(p)
			p.s.calls, p.s.cutoff, p.s.callTime, p.lanes.cycles = p.s.calls[:7], at(time.Minute), callTimer{}, 1
		}, 3, never, false},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlanning(testConfig("jobs"), Limits{})
			tc.change(p)
			plan, wake, tooLate := p.next(p.s)
			equal(t, "messages", plan.Max, tc.messages)
			sameTime(t, "wake", wake, tc.wake)
			equal(t, "too late", tooLate, tc.tooLate)
		})
	}
}

func TestNewMessagesAreExpectedUntilSQSShowsOtherwise(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(planning)
		want   bool
	}{
		"before any poll":     {func(planning) {}, true},
		"after a full answer": {func(p planning) { p.answer(p.poll(), several("A", 10)) }, true},
		"a poll has begun":    {func(p planning) { p.poll() }, true},
		"a poll sleeps":       {func(p planning) { p.poll(); p.wait(500 * ms) }, false},
		"after an empty one":  {func(p planning) { p.idleness.timeout = time.Hour; p.answer(p.poll(), "") }, false},
	} {
		p := newPlanning(testConfig("jobs"), Limits{})
		tc.change(p)
		equal(t, name, p.expectsMessages(p.s), tc.want)
	}
}

func TestKindOfRunSetsItsWaitAndDelay(t *testing.T) {
	const none = -1
	tick := Limits{Tick: t0, Interval: time.Minute, Cutoff: at(54 * time.Second)}
	helper := tick
	helper.Sharers = 2
	for name, tc := range map[string]struct {
		limits                       Limits
		maxDelay, idle, wait, gather time.Duration
	}{
		"a plain run":            {Limits{}, 0, 0, time.Second, none},
		"a plain run with delay": {Limits{}, time.Second, 0, time.Second, time.Second},
		"a tick":                 {tick, 0, 0, time.Second, 0},
		"with an idle timeout":   {tick, 0, time.Second, time.Second, none},
		"with a short delay":     {tick, 10 * time.Second, 0, 20 * time.Second, 10 * time.Second},
		"with a long delay":      {tick, time.Minute, 0, time.Second, 0},
		"a helper":               {helper, 10 * time.Second, 0, time.Second, 0},
		"serving":                {Limits{Endless: true}, 0, 0, 20 * time.Second, gatherTime},
	} {
		cfg := testConfig("jobs")
		cfg.MaxDelay, cfg.IdleTimeout = tc.maxDelay, tc.idle
		p, gather := newPlanning(cfg, tc.limits), time.Duration(none)
		if p.catchUp != nil {
			gather = p.catchUp.delay
		}
		equal(t, name, [2]time.Duration{p.size(p.s).Wait, gather}, [2]time.Duration{tc.wait, tc.gather})
	}
}

func TestOnlyAnUndisturbedEmptyPollProvesTheQueueIdle(t *testing.T) {
	for name, tc := range map[string]struct {
		meanwhile func(planning)
		idle      bool
	}{
		"nothing":               {func(planning) {}, true},
		"messages came":         {func(p planning) { p.answer(p.poll(), "A1") }, false},
		"a group is held":       {func(p planning) { p.s.heldGroups = 1 }, false},
		"the queue is deep":     {func(p planning) { p.depthRead(t0, 10) }, false},
		"the last run was busy": {func(p planning) { p.catchUp.unread = 10 }, false},
	} {
		p := newPlanning(testConfig("jobs"), Limits{Tick: t0, Interval: time.Minute})
		open := p.poll()
		tc.meanwhile(p)
		p.answer(open, "")
		equal(t, name, p.finished(), tc.idle)
	}
}

func TestEmptyAnswerCountsOnceTheDepthAgreesOrIsOverruled(t *testing.T) {
	for depth, want := range map[int]int{9: 0, 10: 3} {
		p, empties := newPlanning(testConfig("jobs"), Limits{Tick: t0, Interval: time.Minute}), 0
		p.answer(p.poll(), several("A", 10))
		p.answer(p.poll(), "")
		equal(t, "wants the depth, and then again", [2]bool{p.wantsDepth(), p.wantsDepth()}, [2]bool{true, false})
		for p.depthRead(p.s.now, depth); !p.finished() && empties < 10; empties++ {
			p.wait(time.Second)
			p.answer(p.poll(), "")
		}
		equal(t, "further empty answers", empties, want)
	}
}

func TestPollsWidenWithFullAnswersWithinTheBytes(t *testing.T) {
	for byteLimit, want := range map[int]int{1 << 20: 5, 30_000: 3} {
		cfg := testConfig("jobs")
		cfg.Concurrency = 50
		p := newPlanning(cfg, Limits{})
		p.s.slots, p.s.byteLimit = 50, byteLimit
		for range 10 {
			p.answer(p.poll(), several("A", 10))
		}
		for p.endTurn(p.s); p.asksFor() > 0 && len(p.polls) < 100; {
			p.poll()
		}
		equal(t, "open polls", len(p.polls), want)
		equal(t, "bytes reserved", p.reserved(1000), (want-1)*10_000)
		equal(t, "pressed", p.pressed, want == 3)
	}
}

func TestTrickleIsLeftToGather(t *testing.T) {
	p := newPlanning(testConfig("jobs"), Limits{})
	for range minDrops {
		equal(t, "asks for", p.asksFor(), 10)
		open := p.poll()
		p.wait(100 * ms)
		p.answer(open, "A1")
	}
	_, wake, _ := p.next(p.s)
	equal(t, "pause", wake.Sub(p.s.now), gatherTime)
	for range maxBetweenDrops + 1 {
		p.answer(p.poll(), several("A", 10))
	}
	equal(t, "still a trickle after a burst", p.trickle.flowing(), false)
}

func TestUnlockedGroupGetsAFreshPoll(t *testing.T) {
	p := newPlanning(testConfig("jobs.fifo"), Limits{})
	l := p.answer(p.poll(), several("A", 10)).lanes[0]
	p.poll()
	p.wait(500 * ms)
	equal(t, "starved while the poll waits", p.starved(p.s), true)
	p.unlocked(p.s, l)
	equal(t, "asks for, while the open poll may wake", p.asksFor(), 0)
	sameTime(t, "wake", p.endTurn(p.s), 525*ms)
	p.wait(25 * ms)
	equal(t, "asks for, once it has not", p.asksFor(), 10)
	p.poll()
	equal(t, "asks for, after that", p.asksFor(), 0)
	equal(t, "starved while that poll is prompt", p.starved(p.s), false)
}

func TestFreshPollWaitsForOneThatIsRetrying(t *testing.T) {
	p := newPlanning(testConfig("jobs.fifo"), Limits{})
	l := p.answer(p.poll(), several("A", 10)).lanes[0]
	open := p.poll()
	open.Retrying.Store(true)
	p.unlocked(p.s, l)
	p.endTurn(p.s)
	p.wait(500 * ms)
	equal(t, "asks for", p.asksFor(), 0)
	p.ended(open)
	equal(t, "asks for, once it has ended", p.asksFor(), 10)
}

func TestFIFOPollsKeepTo300ASecond(t *testing.T) {
	p, polls := newPlanning(testConfig("jobs.fifo"), Limits{}), 0
	for p.s.queue.CallLimited = true; p.s.now.Before(at(time.Second)) && polls < 1000; {
		if plan, wake, _ := p.next(p.s); plan.Max == 0 {
			p.s.now = wake
			continue
		}
		p.answer(p.poll(), several("A", 10))
		polls++
	}
	if polls < 290 || polls > 300 {
		t.Errorf("%d polls in a second", polls)
	}
}

func TestKeptLanesAreResumedAsPollsWouldBeMade(t *testing.T) {
	p := newPlanning(testConfig("jobs.fifo"), Limits{MaxMessages: 14})
	p.s.callTime.doubt()
	equal(t, "a whole lane, where a poll would ask for one", p.resumable(p.s), 10)
	p.quota.take(10)
	equal(t, "near the bound", p.resumable(p.s), 4)
	p.resumed(cycleOf(true, raws(several("A", 4))))
	equal(t, "at the bound", p.resumable(p.s), 0)
}

func TestCalledOffPollsAreStillWaitedOut(t *testing.T) {
	p := newPlanning(testConfig("jobs"), Limits{})
	first := p.poll()
	p.wait(100 * ms)
	p.poll()
	p.polls.callOff()
	p.polls.callOff()
	select {
	case <-first.noRetry:
	default:
		t.Error("the first poll may still be retried")
	}
	sameTime(t, "they listen until", p.polls.listenUntil(10*ms).Truncate(10*ms), 1110*ms)
}
