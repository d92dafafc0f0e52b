package cycle

import (
	"testing"
	"time"
)

// A sweeper gives a catchUp answers, in a tick that began at t0.
type sweeper struct {
	*catchUp
	fifo bool
}

func newSweeper(delay time.Duration) sweeper {
	return sweeper{catchUp: newCatchUp(&traffic{}, t0, delay, at(time.Minute), at(54*time.Second))}
}

// gets answers a poll that started at the given time, 10 ms later. Under ten messages are a short answer.
func (s sweeper) gets(started time.Duration, ids string, sent time.Duration) *cycle {
	c := cycleOf(s.fifo, stamped(raws(ids), at(sent), at(started+5*ms)))
	s.found(answer{started: at(started), hiddenAt: at(started), now: at(started + 10*ms), short: len(c.messages) < 10, alone: true}, c)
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

func TestShortAnswersThatMisledNeedARowOfFreshMessages(t *testing.T) {
	s := newSweeper(0)
	s.gets(time.Second, "A1", -time.Minute)
	s.gets(2*time.Second, "A2", -time.Minute) // was there for the first
	equal(t, "shorts mislead", s.traffic.shortsMislead, true)
	s.gets(3*time.Second, several("A", 9), time.Second)
	s.gets(3*time.Second, "A1", -time.Minute) // breaks the row
	for n := 1; n <= orderProof; n++ {
		s.gets(4*time.Second, "A1", time.Second)
		equal(t, "ended", s.ended, n == orderProof)
	}
}

func TestMessageSentWhileAPollWaitedEndsTheTick(t *testing.T) {
	s := newSweeper(0)
	s.traffic.shortsMislead = true
	s.gets(0, "A1", -time.Minute)
	c := cycleOf(false, stamped(raws("A2"), at(1500*ms), at(1500*ms)))
	s.found(answer{started: at(time.Second), hiddenAt: at(1490 * ms), now: at(1505 * ms), short: true, waited: true}, c)
	equal(t, "ended", s.ended, true)
}

func TestResumedGroupReopensASweepThatHadEnded(t *testing.T) {
	s := newSweeper(0)
	s.fifo = true
	s.gets(time.Second, "B1", 500*ms)
	equal(t, "ended", s.ended, true)
	kept := cycleOf(true, raws("A1")).lanes
	s.resumed(kept)
	equal(t, "polls wait for the group", s.holdsBack() && !s.ended, true)
	s.groupUnlocked(at(2*time.Second), kept[0])
	equal(t, "polls wait once it has unlocked", s.holdsBack(), false)
}

func TestHeldGroupMayHaveOlderMessages(t *testing.T) {
	s := newSweeper(0)
	s.fifo = true
	held := s.gets(0, several("A", 10), -time.Minute).lanes[0]
	s.gets(time.Second, "B1", 500*ms)
	equal(t, "polls wait for the group", s.holdsBack() && !s.ended, true)

	s.groupUnlocked(at(2*time.Second), held)
	equal(t, "polls wait once it has unlocked", s.holdsBack(), false)
	s.gets(1900*ms, "C1", 1500*ms)
	equal(t, "ended by a poll from before that", s.ended, false)
	s.gets(2*time.Second, "A10", 1950*ms)
	equal(t, "ended by a poll from after", s.ended, true)
}

func TestUnlockedGroupDoesNotDiscreditAShortAnswer(t *testing.T) {
	s := newSweeper(0)
	s.fifo = true
	s.groupUnlocked(at(500*ms), s.gets(0, "A1", -time.Minute).lanes[0])
	s.gets(time.Second, "A2", -time.Minute)
	equal(t, "shorts mislead", s.traffic.shortsMislead, false)
}

func TestEmptyAnswersNeeded(t *testing.T) {
	for name, tc := range map[string]struct {
		live              bool
		received, empties int
	}{
		"a quiet queue": {false, 0, 1},
		"live traffic":  {true, 10, 2},
		"heavy traffic": {true, manyMessages + 1, 3},
	} {
		s, empties := newSweeper(0), 1
		for s.traffic.live, s.received = tc.live, tc.received; s.doubtsEmpty() && empties < 10; {
			empties++
		}
		equal(t, name, empties, tc.empties)
	}
}

func TestTrafficIsLiveUntilARunFindsLittle(t *testing.T) {
	for messages, live := range map[int]bool{9: false, 10: true} {
		s := newSweeper(0)
		s.gets(time.Second, several("A", messages), 500*ms)
		s.endRun()
		equal(t, "live", s.traffic.live, live)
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

func TestOrderIsPastOnlyBeyondItsDisorder(t *testing.T) {
	for late, past := range map[time.Duration]bool{0: true, 400 * ms: true, 600 * ms: false} {
		var o order
		for i := range orderProof {
			o.add(at(time.Duration(i-orderProof)*time.Second), t0)
		}
		o.add(at(-time.Second-late), t0)
		equal(t, "past before any fresh message", o.isPast(t0), false)
		o.add(at(time.Second), t0)
		equal(t, "past with one sent a second in", o.isPast(t0), past)
	}
}
