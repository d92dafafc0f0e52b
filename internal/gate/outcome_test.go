package gate

import (
	"math"
	"testing"
	"time"
)

func TestPlainFailureIsTheMessagesUntilManyMakeAnOutage(t *testing.T) {
	r := newRoute()
	for range 99 {
		equal(t, "step", r.fail(Failure{ID: r.fresh()}).Step, Own)
	}
	equal(t, "the hundredth's", r.fail(Failure{ID: r.fresh()}).Step, Aside)
	equal(t, "down", r.Down(r.now), true)
	r.passNew(1)
	equal(t, "down after a pass", r.Down(r.now), false)
	equal(t, "recovered", r.RecoveredAt(), r.now)
}

func TestMessagesBehindAFailureAttestAnOutageForHalfAnHour(t *testing.T) {
	r, behind := newRoute(), make([]string, 99)
	for i := range behind {
		behind[i] = r.fresh()
	}
	equal(t, "step", r.fail(Failure{ID: "head", Behind: behind}).Step, Aside)
	r.wait(30 * time.Minute)
	equal(t, "step later", r.fail(Failure{ID: "head", Behind: behind}).Step, Own)
}

func TestRestsOfARefusedMessageGrowAndEndAfterAnHour(t *testing.T) {
	r := newRoute()
	v, last := r.putAside("bad"), time.Duration(0)
	between(t, "first rest", v.Rest, OutageRest, OutageRest*6/5)
	for v.Step == Aside && r.now.Sub(t0) < 2*time.Hour {
		between(t, "rest", v.Rest, last, 15*time.Minute)
		r.wait(v.Rest)
		last, v = v.Rest, r.putAside("bad")
	}
	equal(t, "step", v.Step, Own)
	between(t, "time until then", r.now.Sub(t0), time.Hour, time.Hour+15*time.Minute)
}

func TestRefusalsWhileNothingPassesAreNeverTheMessages(t *testing.T) {
	r := newRoute()
	for r.now.Sub(t0) < 30*time.Hour {
		v := r.fail(Failure{ID: "alone", Refused: true, Overdue: true})
		if v.Step == Own || v.Rest > OutageRest*6/5 {
			t.Fatalf("%+v after %v", v, r.now.Sub(t0))
		}
		r.wait(v.Rest)
	}
}

func TestOneRefusedMessageExcusesNoOtherFailure(t *testing.T) {
	r := newRoute()
	r.refuse("suspect")
	r.passNew(1)
	for r.refuse("suspect"); !r.Down(r.now); r.wait(time.Second) {
		r.refuse("alone")
	}
	equal(t, "its own step", r.refuse("alone").Step, Aside)
	equal(t, "a suspect's", r.refuse("suspect").Step, Again)
	equal(t, "the suspect's waiting retry is excused", NewKeys(r.Gate, nil).Excuses(r.now, &Key{Gate: r.Gate}, "suspect"), false)
	equal(t, "a plain failure's", r.fail(Failure{ID: r.fresh()}).Step, Own)
}

func TestOverdueMessageFailsOnceOthersPassUnlessRefusalsClear(t *testing.T) {
	for clears, want := range map[bool]Step{false: Own, true: Aside} {
		r := newRoute()
		if clears {
			r.refuse("unlucky")
			r.pass("unlucky")
		}
		v := Verdict{Step: Again}
		for ; v.Step == Again; r.passNew(1) {
			v = r.fail(Failure{ID: "old", Refused: true, Overdue: true})
		}
		equal(t, "step", v.Step, want)
	}
}

func TestRefusedBatchIsRepeatedAndThenHalved(t *testing.T) {
	r, size := newRoute(), 8
	for _, want := range []int{8, 4, 2, 1} {
		failures := make([]Failure, size)
		for i := range failures {
			failures[i] = Failure{ID: string(rune('a' + i)), Messages: 1, Refused: true}
		}
		v := r.Failed(r.now, r.call(size, 1, ms), failures)[0]
		equal(t, "next call", [2]int{int(v.Step), v.CallSize}, [2]int{int(Again), want})
		equal(t, "goes ahead", v.Ahead, want > 1)
		size = v.CallSize
	}
	equal(t, "failures once it is refused alone", r.refuse("a").Failures, batchTries+1)
}

func TestOnlyARefusedSuspectLeavesItsBatchWhenReceivedAgain(t *testing.T) {
	for refused, want := range map[bool]int{true: 1, false: 0} {
		r := newRoute()
		for range 2 {
			r.fail(Failure{ID: "a", Refused: refused})
			r.passNew(1)
		}
		equal(t, "call size", r.RetrySize(r.now, "a", false), want)
		equal(t, "call size if it was kept", r.RetrySize(r.now, "a", true), 1)
	}
}

func TestRetryAfterPausesTheRouteOnlyIfManyAskForIt(t *testing.T) {
	for asked, messages := range map[time.Duration]int{5 * time.Second: stallAfter, time.Hour: roundRetries} {
		r := newRoute()
		for n := 1; n <= messages; n++ {
			r.fail(Failure{ID: r.fresh(), Refused: true, RetryAfter: asked})
			equal(t, "paused", r.StartAt(1).Sub(r.now) == asked, n == messages)
		}
	}
}

func TestStallBecomesAnOutageAndBoundsTheRun(t *testing.T) {
	r := newRoute()
	for range stallAfter {
		equal(t, "stalled", r.Stalled(), false)
		r.refuse(r.fresh())
	}
	equal(t, "room", r.Room(r.now, 10), Room{Messages: 40, Retries: 10})
	for !r.Down(r.now) {
		between(t, "pause", r.StartAt(1).Sub(r.now), minRest, time.Second)
		r.refuse(r.fresh())
	}
	between(t, "time until it is down", r.now.Sub(t0), downAfter, downAfter+time.Second)
	between(t, "time until the run ends", r.GiveUpAt(r.now).Sub(t0), Patience, Patience+10*ms)
	r.Took(r.now, 40, 0, true)
	equal(t, "room left", r.Room(r.now, 10).Messages, 0)
	r.wait(time.Minute)
	r.Begin(r.now, Run{})
	equal(t, "gap in the next run", r.Gap(), probeGap)
	equal(t, "room in the next run", r.Room(r.now, 10).Messages, 40)
	r.fail(Failure{ID: r.fresh()})
	equal(t, "gap once calls fail in another way", r.Gap(), 0)
	equal(t, "room once calls fail in another way", r.Room(r.now, 10).Messages, 400)
	r.refuse(r.fresh())
	equal(t, "room after another refusal", r.Room(r.now, 10).Messages, 40)
	r.fail(Failure{ID: r.fresh()})
	equal(t, "room after another failure", r.Room(r.now, 10).Messages, 400)
	r.passNew(1)
	equal(t, "after a pass", [2]int{r.Room(r.now, 10).Messages, r.Slots(10)}, [2]int{math.MaxInt32, 10})
}

func TestRetriesTakeTurnsWithNewMessagesAcrossRuns(t *testing.T) {
	r := newRoute()
	equal(t, "a retry's turn at first", r.RetriesTurn(r.now), true)
	r.Took(r.now, 1, 1, true)
	r.Begin(r.now, Run{})
	equal(t, "after one", r.RetriesTurn(r.now), false)
	r.Took(r.now, 1, 0, true)
	equal(t, "after a new message", r.RetriesTurn(r.now), true)
}

func TestRetriesThatFailGetOneCallForTwentyThatPass(t *testing.T) {
	r, retries := newRoute(), 0
	for range 2000 {
		r.Took(r.now, 1, 0, true)
		if r.passNew(1); r.RetriesTurn(r.now) {
			r.Took(r.now, 1, 1, true)
			retries++
		}
	}
	between(t, "retries", retries, 100, 101+fullCredit)
}

func TestMessagesThatSQSDeliversAgainEarnNoExtraRetries(t *testing.T) {
	r := newRoute()
	r.Took(r.now, 2*fullCredit, 2*fullCredit, true)
	for range fullCredit {
		id := r.fresh()
		equal(t, "step", r.fail(Failure{ID: id}).Step, Own)
		r.Took(r.now, 1, 0, true)
		r.pass(id)
	}
	equal(t, "a retry's turn", r.RetriesTurn(r.now), false)
}

func TestCallThatARunWasTooShortForSaysNothingOfThePace(t *testing.T) {
	for _, cut := range []bool{false, true} {
		r := newRoute()
		r.passNew(20)
		r.fail(Failure{ID: "a", Refused: true, Cut: cut})
		r.pass("a")
		equal(t, "slowed", r.Learned() > 0, !cut)
	}
}

func TestRetriesNeedNoCreditOnceTheQueueIsEmpty(t *testing.T) {
	r := newRoute()
	r.Took(r.now, 2*fullCredit, 2*fullCredit, true)
	r.Took(r.now, 10, 0, true)
	equal(t, "a retry's turn while new messages wait", r.RetriesTurn(r.now), false)
	r.Took(r.now, 0, 0, false)
	r.Begin(r.now, Run{})
	equal(t, "after an empty poll", r.RetriesTurn(r.now), true)
}

func TestMessagesThatFailedInAnOutageAreNotSuspectsAtTheirFirstRefusal(t *testing.T) {
	r, ids := newRoute(), []string{"a", "b", "c"}
	for _, id := range ids {
		r.fail(Failure{ID: id})
	}
	r.passNew(1)
	for _, id := range ids {
		r.refuse(id)
	}
	equal(t, "stalled", r.Stalled(), true)
}

func TestPlainFailuresWinBackTheSlotsThatStallsTook(t *testing.T) {
	r := newRoute()
	for r.Slots(10) > 1 {
		for range stallAfter {
			r.refuse(r.fresh())
		}
		r.passNew(1)
	}
	for range 10 {
		r.fail(Failure{ID: r.fresh()})
	}
	equal(t, "slots", r.Slots(10), 10)
}

func TestOnlyABatchThatIsRefusedWholeIsHalved(t *testing.T) {
	for size, whole := range map[int]bool{2: true, 3: false} {
		r := newRoute()
		pair := []Failure{{ID: "a", Messages: 1, Refused: true}, {ID: "b", Messages: 1, Refused: true}}
		r.Failed(r.now, r.call(size, 1, ms), pair)
		second := r.Failed(r.now, r.call(size, 1, ms), pair)[0]
		equal(t, "is halved", second.CallSize == 1, whole)
	}
}

func TestRefusalThatEndsInAPlainFailureHasCleared(t *testing.T) {
	r := newRoute()
	r.passNew(20)
	r.refuse("a")
	equal(t, "a pace before", r.Learned() > 0, false)
	r.fail(Failure{ID: "a"})
	equal(t, "a pace after", r.Learned() > 0, true)
}

func TestKeptMessageIsRetriedAloneOnlyDuringAnOutage(t *testing.T) {
	r := newRoute()
	for !r.Down(r.now) {
		r.fail(Failure{ID: r.fresh()})
	}
	equal(t, "call size", r.RetrySize(r.now, "m1", true), 1)
	r.passNew(1)
	equal(t, "call size after it", r.RetrySize(r.now, "m1", true), 0)
}
