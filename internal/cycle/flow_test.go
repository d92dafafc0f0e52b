package cycle

import (
	"testing"
	"time"
)

func TestFlowWidensWithBriskAnswersOnly(t *testing.T) {
	f, brisk := flow{width: 1}, pollResult{full: true, ample: true}
	for range 5 {
		f.found(brisk, false, false, 4)
	}
	equal(t, "after brisk answers", f, flow{width: 4, inARow: 5, replacements: 5})
	f.endTurn()
	f.found(pollResult{ample: true, waited: true}, false, false, 4)
	equal(t, "after one that waited", f, flow{width: 4, replacements: 1, shallow: true})
	f.foundNothing(2)
	equal(t, "width after an empty one", f.width, 2)
	f.found(pollResult{ample: true}, false, true, 4)
	equal(t, "width in a trickle", f.width, 1)
}

func TestRevisitCountsFromWhenPollsStopped(t *testing.T) {
	var r revisit
	equal(t, "at first", r.at(t0, true), t0.Add(lookAgainAfter))
	equal(t, "a second later", r.at(at(time.Second), true), t0.Add(lookAgainAfter))
	equal(t, "while polls go on", r.at(at(2*time.Second), false), time.Time{})
	equal(t, "once they stop again", r.at(at(3*time.Second), true), at(3*time.Second+lookAgainAfter))
}
