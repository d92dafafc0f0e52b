package gate

import "time"

const (
	// If futileCuts cuts in a row do not end the refusals, the pace is not their cause.
	futileCuts = 8
	// After noiseTime the route checks that again.
	noiseTime = 5 * time.Minute
)

// A noise is refusals that come at any pace, as from a target that drops calls at random.
// Slowing down does not help, so they are excused.
type noise struct {
	cuts  int     // in quick succession
	top   float64 // the rate after the second cut: two are enough to find a real limit
	since spell   // the calls after that

	until    time.Time // when the excuse ends
	fallback float64   // the rate to return to, should full speed meet a limit
}

// excuses reports whether a spell's refusals are noise: under three calls in five, and under twice as common as in the futile cuts.
func (n *noise) excuses(now time.Time, s *spell) bool {
	return now.Before(n.until) && s.refused < 2*futileCuts+s.taken()*min(2*n.since.refused/max(n.since.taken(), 1), 1.5)
}

// cut takes a cut that ends a spell, and returns the rate to use. That is usually the cut's own. It is 0, for
// no limit, once cuts prove futile, and the fallback if full speed then soon meets a limit.
func (n *noise) cut(now time.Time, s *spell, to float64, early bool) float64 {
	if fallback := n.fallback; fallback > 0 || !early {
		if *n = (noise{}); early {
			return fallback
		}
	}
	n.since.calls, n.since.refused = n.since.calls+s.calls, n.since.refused+s.refused
	if n.cuts++; n.cuts <= 2 {
		n.top, n.since = to, spell{}
	}
	if n.cuts < futileCuts || 3*to > n.top && to > floorRate {
		return to
	}
	n.until, n.fallback = now.Add(noiseTime), to
	return 0
}
