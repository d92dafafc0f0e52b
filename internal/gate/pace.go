package gate

import (
	"cmp"
	"math"
	"time"
)

const (
	// A cut goes to just below the rate that the target took. A few refusals are weak
	// evidence, so each cuts by maxCut at most, unless that leaves over twice that rate.
	margin, maxCut = 0.992, 0.8
	floorRate      = 0.4
	// After a cut the rate is base × e^(progress³), and progress reaches 1 in climbTime.
	// So it climbs slowly near the limit, and then fast. A deep cut is likely to be too
	// deep, so it climbs up to maxHaste times as fast.
	climbTime, maxHaste = 38 * time.Second, 3
	// So many cuts in a row that do not end the refusals show that the pace is not their cause.
	futileCuts = 8
	// noiseHalfLife makes the route check again.
	noiseHalfLife = 5 * time.Minute
)

// A pace is the rate of calls that a target has shown it takes.
type pace struct {
	rate                  float64 // calls a second; 0 is no limit
	base, progress, haste float64 // the rate at the last cut, and the climb since
	spell                 *spell
	bad                   float64 // in the last long spell, uncleared refusals over calls taken
	noise                 noise

	lastSlot, lastStart, lastPass time.Time
	calls                         int // since then
}

// A spell is the calls from one cut to the next.
type spell struct {
	calls, refused float64
	// paced adds up one gap for each call, and stuck any further wait after a refusal.
	// Neither counts time in which there was nothing to do.
	paced, stuck time.Duration
}

// cut returns the new rate. Calls now go at the given one, and lost of them met the limit.
func (s *spell) cut(rate, lost float64) float64 {
	calls := max(s.calls, 1)
	seconds := min(max(s.paced.Seconds(), calls/rate), (calls+20)/rate) // a long climb says little
	rate = calls / seconds
	taken := min((s.calls-lost)/(seconds+s.stuck.Seconds()), rate)
	return max(margin*taken, min(rate*math.Pow(maxCut, s.refused), 2*taken), floorRate)
}

// most is the rate, which is infinite if there is no limit.
func (p *pace) most() float64      { return cmp.Or(p.rate, math.Inf(1)) }
func (p *pace) gap() time.Duration { return time.Duration(float64(time.Second) / p.most()) }
func (p *pace) next() time.Time    { return p.lastSlot.Add(p.gap()) }

// started takes a call. stuck says that the last to end was refused.
func (p *pace) started(now time.Time, stuck bool) {
	if p.spell.calls, p.spell.paced = p.spell.calls+1, p.spell.paced+p.gap(); stuck {
		p.spell.stuck += max(now.Sub(p.lastStart)-p.gap(), 0)
	}
	p.calls++
	p.lastStart, p.lastSlot = now, later(p.next(), now.Add(-min(Slack, p.gap()/4)))
}

// passed takes a call that passed. unpaced is the rate that the route could reach.
func (p *pace) passed(now time.Time, unpaced float64) {
	since, calls := now.Sub(p.lastPass), min(max(p.calls, 1), stallAfter)
	p.lastPass, p.calls = now, 0
	p.noise.passed(since)
	// At a low rate the climb counts calls, not time, or the next cut would come after only
	// a few. Some refused calls count too, so that bad messages do not slow it.
	p.progress += max(p.haste, 1) * float64(min(since, time.Duration(calls)*400*time.Millisecond)) / float64(climbTime)
	if p.rate == 0 {
		return
	}
	if p.rate = p.base * math.Exp(p.progress*p.progress*p.progress); p.rate > 1.5*unpaced {
		p.rate = 0
	}
}

// cleared takes a message that has passed after a refusal in a spell, and reports whether that cuts the pace.
func (p *pace) cleared(in *spell, rate float64) bool {
	s, early := p.spell, p.progress < 1.0/3 // the last cut should still have been holding refusals off
	if in != s && (in == nil || s.paced > maxPause/2 || s.refused < max(stallAfter, s.calls/2)) {
		return false // an earlier spell's counts only if the last cut has failed at once
	}
	// Refusals that bad messages are unlikely to explain will clear too.
	to := s.cut(rate, max(1, s.refused-2*p.bad*(s.calls-s.refused)))
	if !early { // cuts in quick succession are one deep cut
		p.haste, p.bad = 0, min((s.refused-1)/max(s.calls-s.refused, 1), 1)
	}
	if p.haste = min(max(p.haste, 0.5)*rate/to, maxHaste); to == floorRate {
		p.haste = maxHaste
	}
	p.rate = p.noise.cut(to, early)
	p.spell, p.base, p.progress = &spell{}, p.rate, 0
	return true
}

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

// cut takes a cut, and returns the rate to go on with, 0 for any.
func (n *noise) cut(to float64, early bool) float64 {
	if fallback := n.fallback; fallback > 0 {
		if *n = (noise{}); early {
			return fallback
		}
	}
	if !early {
		n.cuts = 0
	}
	if n.cuts++; n.cuts <= futileCuts/4 { // a real limit is found by then
		n.top, n.passes, n.refusals = to, 0, 0
	}
	if n.cuts < futileCuts || 3*to > n.top && to > floorRate {
		return to
	}
	n.cuts, n.each, n.excused = 0, 2*float64(n.refusals)/float64(n.passes), 2*futileCuts
	n.fallback = to
	return 0
}
