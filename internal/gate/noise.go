package gate

import (
	"math"
	"time"
)

const (
	// So many cuts in a row that do not end the refusals show that the pace is not their cause.
	futileCuts = 8
	// noiseHalfLife makes the route check again.
	noiseHalfLife = 5 * time.Minute
)

// A noise is refusals that come at any pace, as from a target that drops calls at random.
// Slowing down does not help, so they are excused.
type noise struct {
	// Each call that passes adds each to excused, and each refusal spends one of those.
	each, excused float64

	// cuts counts the early cuts in a row. top is the rate after the second of them, and
	// passes and refusals count the calls since.
	cuts             int
	top              float64
	passes, refusals int
	// fallback is the rate to return to, should full speed meet a limit.
	fallback float64
}

func (n *noise) passed(since time.Duration) {
	if n.passes++; n.each > 0 {
		n.each *= math.Exp2(-float64(since) / float64(noiseHalfLife))
		n.excused = min(n.excused+n.each, 30)
	}
}

// refused takes any refusal, and reports whether it is excused.
func (n *noise) refused() bool {
	if n.refusals++; n.excused < 1 {
		return false
	}
	n.excused--
	return true
}

// cut takes a cut, and returns the rate to go on with, 0 for any. early says that
// the last cut should still have been holding refusals off. A partial cut stops far above
// the rate that the target took, so it proves nothing if refusals go on.
func (n *noise) cut(to float64, early, partial bool) float64 {
	if fallback := n.fallback; fallback > 0 {
		if *n = (noise{}); early {
			return fallback
		}
	}
	if !early {
		n.cuts = 0
	}
	if !partial {
		n.cuts++
	}
	if n.cuts <= futileCuts/4 { // a real limit is found by then
		n.top, n.passes, n.refusals = to, 0, 0
	}
	if n.cuts < futileCuts || 3*to > n.top && to > floorRate {
		return to
	}
	n.cuts, n.each, n.excused = 0, 2*float64(n.refusals)/float64(n.passes), 2*futileCuts
	n.fallback = to
	return 0
}
