package gate

import (
	"testing"
	"time"
)

func TestRetriesAreSpacedOutOnlyWhileNothingPasses(t *testing.T) {
	r := newRoute()
	r.Passed(r.now, r.call(1, 2, 5*ms), r.fresh())
	for range stallAfter {
		r.refuse("bad")
	}
	equal(t, "held at first", r.Retries(r.now, 1).Held, false)
	r.wait(cautionAfter)
	r.refuse("bad")
	equal(t, "held after a call", r.Retries(r.now, 1).Held, true)
	r.wait(time.Second)
	equal(t, "held at the proven level", r.Retries(r.now, 2).Held, false)
	equal(t, "held above it", r.Retries(r.now, 3).Held, true)
	r.passNew(1)
	equal(t, "held once a call has passed", r.Retries(r.now, 3).Held, false)
}

func TestPlainFailuresAloneHoldNoRetry(t *testing.T) {
	r := newRoute()
	for range 10 {
		r.wait(time.Second)
		r.fail(Failure{ID: r.fresh()})
	}
	equal(t, "held", r.Retries(r.now, 10).Held, false)
}

func TestMessageIsNotPutAsideForRefusalsInACrowd(t *testing.T) {
	r := newRoute()
	r.refuse("a")
	for range 2 * triesInPlace {
		r.passNew(1)
		v := r.Failed(r.now, r.call(1, 2, ms), []Failure{{ID: "a", Messages: 1, Refused: true}})[0]
		equal(t, "step", v.Step, Again)
		equal(t, "crowded", v.Crowded, true)
	}
	equal(t, "may start beside another", !r.Retries(r.now, 2).Crowded, false)
	equal(t, "may start alone", !r.Retries(r.now, 1).Crowded, true)
}

func TestRepeatsYieldUntilACallHasPassed(t *testing.T) {
	for passed, want := range []bool{true, false} {
		r := newRoute()
		r.passNew(passed)
		for range stallAfter {
			r.refuse(r.fresh())
			r.wait(time.Second)
		}
		equal(t, "yield", r.Retries(r.now, 1).Yield, want)
	}
}

func TestProvenLevelIsDoubtedWhileNothingPasses(t *testing.T) {
	r := newRoute()
	r.call(1, 1, 0)
	r.Passed(r.now, r.call(1, 2, ms), r.fresh())
	for range doubtAfter {
		equal(t, "a second call is a crowd", r.Retries(r.now, 2).Crowded, false)
		r.refuse("bad")
	}
	equal(t, "it is in the end", r.Retries(r.now, 2).Crowded, true)
}

func TestSuspectsThatKeepBeingRefusedAreSpacedOutAtOnce(t *testing.T) {
	r := newRoute()
	ids := make([]string, roundRetries)
	for i := range ids {
		ids[i] = r.fresh()
		r.refuse(ids[i])
		r.passNew(1)
	}
	for _, id := range ids {
		equal(t, "held", r.Retries(r.now, 1).Held, false)
		r.refuse(id)
	}
	equal(t, "held", r.Retries(r.now, 1).Held, true)
}
