package cycle

import (
	"testing"
	"time"
)

// A sweeper gives a catchUp answers, in a tick that began at t0.
type sweeper struct {
	*catchUp
	fifo, outdated bool
	depth          int
	reads          *int
}

func newSweeper(delay time.Duration) sweeper {
	return sweeper{catchUp: newCatchUp(&traffic{}, &claim{}, t0, delay, at(time.Minute), at(54*time.Second)), reads: new(int)}
}

// gets answers a poll that started at the given time, 10 ms later. Under ten messages
// are a short answer. If that raises a question, it reads the depth.
func (s sweeper) gets(started time.Duration, ids string, sent time.Duration) *cycle {
	c := cycleOf(s.fifo, stamped(raws(ids), at(sent), at(started+5*ms)))
	s.found(answer{started: at(started), hiddenAt: at(started), now: at(started + 10*ms), short: len(c.messages) < 10, outdated: s.outdated}, c)
	if s.wantsDepth() {
		*s.claim, *s.reads = claim{owed: s.depth}, *s.reads+1
		s.depthRead(at(started + 20*ms))
	}
	return c
}

func TestTickEndsAtAShortAnswerThatIsFresh(t *testing.T) {
	for name, tc := range map[string]struct {
		ids   string
		sent  time.Duration
		ended bool
	}{
		"short and fresh": {"A1", 500 * ms, true},
		"short and old":   {"A1", -ms, false},
		"full and fresh":  {several("A", 10), 500 * ms, false},
	} {
		s := newSweeper(0)
		s.gets(time.Second, tc.ids, tc.sent)
		equal(t, name, s.holdsBack(), tc.ended)
	}
}

func TestTickGoesOnUntilItHasTakenWhatTheDepthSaid(t *testing.T) {
	s := newSweeper(0)
	s.depth = 100
	s.gets(time.Second, "A1", 500*ms)
	for s.depth = 0; !s.ended && s.received < 1000; {
		s.gets(2*time.Second, several("A", 9), -time.Minute)
		s.gets(2*time.Second, "B1", time.Second)
	}
	equal(t, "messages, and reads of the depth", [2]int{s.received, *s.reads}, [2]int{101, 2})
}

func TestDepthThatLagsIsOverruledByARowOfNewMessages(t *testing.T) {
	s := newSweeper(0)
	s.depth = 5000
	s.gets(time.Second, "A1", 500*ms)
	for n := 1; n <= barrenAnswers; n++ {
		s.gets(2*time.Second, "A1", time.Second)
		equal(t, "ended", s.ended, n == barrenAnswers)
	}
}

func TestMessageSentWhileAPollWaitedEndsTheTick(t *testing.T) {
	s := newSweeper(0)
	s.claim.owed = 5000
	c := cycleOf(false, stamped(raws("A2"), at(1500*ms), at(1500*ms)))
	s.found(answer{started: at(time.Second), hiddenAt: at(1490 * ms), now: at(1505 * ms), short: true, waited: true}, c)
	equal(t, "ended", s.ended, true)
}

func TestRunThatStaysReadsTheDepthOnceAMinuteUnlessItWasMisled(t *testing.T) {
	for misled, want := range map[bool]int{false: 2, true: 100} {
		s := newSweeper(time.Second)
		s.nextTick, s.cutoff = time.Time{}, time.Time{}
		for sweep := range 100 {
			began := s.began.Sub(t0)
			if misled && sweep == 1 {
				s.gets(began, several("A", 10), -time.Second)
			}
			s.gets(began+20*ms, "A1", began+10*ms)
		}
		equal(t, "reads in a hundred sweeps", *s.reads, want)
	}
}

func TestResumedGroupReopensASweepThatHadEnded(t *testing.T) {
	s := newSweeper(0)
	s.fifo = true
	s.gets(time.Second, "B1", 500*ms)
	equal(t, "ended", s.ended, true)
	kept := cycleOf(true, raws("A1")).lanes
	s.resumed(kept)
	equal(t, "polls wait for the group", s.holdsBack(), true)
	s.groupUnlocked(kept[0])
	equal(t, "polls wait once it has unlocked", s.holdsBack(), false)
}

func TestHeldGroupMayHaveOlderMessages(t *testing.T) {
	s := newSweeper(0)
	s.fifo = true
	held := s.gets(0, several("A", 10), -time.Minute).lanes[0]
	s.gets(time.Second, "B1", 500*ms)
	equal(t, "polls wait for the group", s.holdsBack() && !s.ended, true)

	equal(t, "open polls are outdated", s.groupUnlocked(held), true)
	equal(t, "polls wait once it has unlocked", s.holdsBack(), false)
	s.outdated = true
	s.gets(1900*ms, "C1", 1500*ms)
	s.outdated = false
	equal(t, "ended by a poll from before that", s.ended, false)
	s.gets(2*time.Second, "A10", 1950*ms)
	equal(t, "ended by a poll from after", s.ended, true)
}

func TestOnlyABusyQueuesEmptyAnswerIsDoubted(t *testing.T) {
	for messages, doubted := range map[int]bool{9: false, 10: true} {
		s := newSweeper(0)
		s.gets(time.Second, several("A", messages), -time.Second)
		s.endRun()
		next := newCatchUp(s.traffic, &claim{}, at(time.Minute), 0, at(2*time.Minute), time.Time{})
		equal(t, "in this run", s.doubtsEmpty(at(2*time.Second)), doubted)
		equal(t, "as the next begins", next.doubtsEmpty(at(time.Minute)), doubted)
	}
}

func TestPausesKeepTheMaxDelay(t *testing.T) {
	const delay = 10 * time.Second
	for _, took := range []time.Duration{10 * ms, time.Second, 3 * time.Second} {
		s, sweeps := newSweeper(delay), 0
		for began := time.Duration(0); !s.ended && sweeps < 100; sweeps++ {
			s.gets(began+took, "A1", began+took)
			if s.ended {
				equal(t, "the next tick is within the delay", time.Minute-(began+took) < delay, true)
				break
			}
			equal(t, "pausing", s.pausing(at(began+took)), true)
			next := s.pauseUntil.Sub(t0)
			if pause := next - began - took; pause > delay || next > 54*time.Second {
				t.Errorf("sweeps of %v: a pause of %v, until %v", took, pause, next)
			}
			began = next
		}
		if sweeps > 8 {
			t.Errorf("sweeps of %v: %d of them in a minute", took, sweeps)
		}
	}
}

func TestIdleRunStaysUntilTheNextTickIsInTime(t *testing.T) {
	s := newSweeper(30 * time.Second)
	s.idle(at(20 * time.Second))
	equal(t, "ended with 40 s to go", s.ended, false)
	s.idle(at(40 * time.Second))
	equal(t, "ended with 20 s to go", s.ended, true)
}

func TestShortAnswerOfRetriesEndsNoSweep(t *testing.T) {
	s := newSweeper(10 * time.Second)
	c := cycleOf(false, raws("A1")) // with no stamps, as for a later receive
	s.found(answer{started: at(time.Second), hiddenAt: at(time.Second), now: at(1010 * ms), short: true}, c)
	equal(t, "waits", s.holdsBack() || s.pausing(at(2*time.Second)), false)
}
