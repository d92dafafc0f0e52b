package gate

import (
	"testing"
	"time"
)

// waits reports whether the retry of a message that was refused at once, in a crowd or not, must wait.
func (r *route) waits(level int, crowded bool) bool {
	r.records["retry"] = &record{crowded: crowded}
	return r.StartAt(1).After(r.now) || !r.MayRetry(r.now, "retry", level)
}

func TestRetriesAreSpacedOutOnlyWhileNothingPasses(t *testing.T) {
	r := newRoute()
	r.passAt(2)
	r.refuse("bad")
	r.passNew(1)
	for range roundRetries {
		equal(t, "held at first", r.waits(1, false), false)
		r.refuse("bad")
	}
	equal(t, "held after a call", r.waits(1, false), true)
	r.wait(time.Second)
	equal(t, "held at the proven level", r.waits(2, false), false)
	equal(t, "held above it", r.waits(3, false), true)
	r.passNew(1)
	equal(t, "held once a call has passed", r.waits(3, false), false)
}

func TestPlainFailuresHoldRetriesOnlyInAnOutage(t *testing.T) {
	r := newRoute()
	for range 10 {
		r.wait(time.Second)
		r.fail(Failure{ID: r.fresh()})
	}
	equal(t, "held", r.waits(10, false), false)
	for !r.Down(r.now) {
		r.fail(Failure{ID: r.fresh()})
	}
	equal(t, "held in an outage", r.waits(10, false), true)
}

func TestSuspectsTriesInPlaceNeedCreditWhileNewMessagesWait(t *testing.T) {
	for _, tc := range []struct {
		newWait      bool
		spent, tries int
	}{{false, 0, triesInPlace}, {true, 0, triesInPlace}, {true, fullCredit - 1, 4}, {true, 2 * fullCredit, 2}} {
		r := newRoute()
		r.Took(r.now, tc.spent, tc.spent, tc.newWait)
		equal(t, "tries", r.putAside("bad").Failures, tc.tries)
	}
}

func TestMessageIsNotPutAsideForRefusalsInACrowd(t *testing.T) {
	r := newRoute()
	r.refuse("a")
	for range 2 * triesInPlace {
		r.passNew(1)
		v := r.Failed(r.now, r.call(1, 2, ms), []Failure{{ID: "a", Messages: 1, Refused: true}})[0]
		equal(t, "step", v.Step, Again)
	}
	equal(t, "may start beside another", r.MayRetry(r.now, "a", 2), false)
	equal(t, "may start alone", r.MayRetry(r.now, "a", 1), true)
}

func TestQuickRefusalInACrawlWantsItsLevelProvenAgain(t *testing.T) {
	r := newRoute()
	r.passAt(5)
	r.refuseAt(3, r.fresh())
	equal(t, "may start at its level before a crawl", r.MayRetry(r.now, "m2", 3), true)
	for !r.crawls(r.now) {
		r.refuse(r.fresh())
	}
	equal(t, "after refusals of calls that were alone", r.MayRetry(r.now, "m2", 5), true)
	r.refuseAt(3, r.fresh())
	equal(t, "at its level", r.MayRetry(r.now, "m2", 3), false)
	equal(t, "below it", r.MayRetry(r.now, "m2", 2), true)
}

func TestSlowRefusalsProveAHigherLevelInAnOutage(t *testing.T) {
	r := newRoute()
	for !r.Down(r.now) {
		r.refuse(r.fresh())
	}
	r.Failed(r.now, r.call(1, 1, 5*time.Second), []Failure{{ID: "slow", Messages: 1, Refused: true}})
	equal(t, "a quick one may overlap", r.MayRetry(r.now, "m1", 2), false)
	equal(t, "the slow one may", r.MayRetry(r.now, "slow", 2), true)

	calls := []Call{r.Started(r.now, 1, 1), r.Started(r.now, 1, 2), r.Started(r.now, 1, 3)}
	r.wait(5 * time.Second)
	for _, c := range calls[:2] {
		r.Ended(r.now, &c, Announcement{})
		r.Failed(r.now, &c, []Failure{{ID: r.fresh(), Messages: 1, Refused: true}})
	}
	equal(t, "a quick one may once they have", r.MayRetry(r.now, "m1", 2), true)
}

func TestQuickRefusalBesideACallProvesNoLevel(t *testing.T) {
	for takes, mayOverlap := range map[time.Duration]bool{50 * ms: false, 5 * time.Second: true} {
		r := newRoute()
		first, second := r.Started(r.now, 1, 1), r.Started(r.now, 1, 2)
		r.Started(r.now, 1, 3)
		r.wait(takes)
		r.Ended(r.now, &first, Announcement{})
		r.Failed(r.now, &first, []Failure{{ID: "a", Messages: 1, Refused: true}})
		r.Ended(r.now, &second, Announcement{})
		r.Passed(r.now, &second, "b")
		equal(t, "a crowded message may start beside another", !r.waits(2, true), mayOverlap)
	}
}

func TestSuspectOfPlainFailuresIsRetriedInPlaceOnceRefused(t *testing.T) {
	r := newRoute()
	r.refuse("a")
	for range 2 * triesInPlace {
		r.passNew(1)
		r.fail(Failure{ID: "a"})
	}
	r.passNew(1)
	equal(t, "step", r.refuse("a").Step, Again)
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
		equal(t, "held", r.waits(1, false), false)
		r.refuse(id)
	}
	equal(t, "held", r.waits(1, false), true)
}

func TestRouteWithKeysDoesNotCrawl(t *testing.T) {
	for keyed, gap := range map[bool]time.Duration{false: suspectGap, true: 0} {
		r := newRoute()
		r.keyed = keyed
		r.refuse("bad")
		r.passNew(1)
		for range roundRetries {
			r.refuse("bad")
		}
		equal(t, "gap", r.Gap(), gap)
	}
}
