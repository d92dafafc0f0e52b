package gate

import (
	"cmp"
	"math"
	"time"
)

const (
	// A cut goes to margin times the rate that the target took. A few refusals are weak evidence,
	// so each may only multiply the rate by maxCut. But a cut never leaves over twice what was taken.
	margin, maxCut = 0.992, 0.8
	floorRate      = 0.4
	// After a cut the rate is base × e^(progress³), and progress reaches 1 in climbTime.
	// So it climbs slowly near the limit, and then fast. A deep cut is likely to be too
	// deep, so it climbs up to maxHaste times as fast.
	climbTime, maxHaste = 38 * time.Second, 3
)

// A pace is the rate of calls that a target has shown it takes.
type pace struct {
	rate                  float64 // calls a second; 0 is no limit
	base, progress, haste float64 // the rate at the last cut, and the climb since
	spell                 *spell
	bad                   float64 // refusals per call taken in the last long spell, put down to bad messages
	noise                 noise

	lastSlot, lastPass time.Time
	calls              int // since the last pass
}

// A spell is the calls from one cut to the next.
type spell struct {
	calls, refused float64
	// paced adds up one gap for each call, and stuck any further wait after a refusal.
	// Together they are its length, less the time in which there was nothing to do.
	paced, stuck time.Duration
}

func (s *spell) addRefusal()    { s.refused++ }
func (s *spell) taken() float64 { return s.calls - s.refused }

// cut takes the present rate, and how many calls met the limit. It returns the new rate.
func (s *spell) cut(rate, lost float64) float64 {
	seconds := min(max(s.paced.Seconds(), s.calls/rate), (s.calls+20)/rate) // a long spell's mean lags the climb
	taken := (s.calls - lost) / (seconds + s.stuck.Seconds())
	return max(margin*taken, min(s.calls/seconds*math.Pow(maxCut, s.refused), 2*taken), floorRate)
}

// most is the rate, which is infinite if there is no limit.
func (p *pace) most() float64      { return cmp.Or(p.rate, math.Inf(1)) }
func (p *pace) gap() time.Duration { return time.Duration(float64(time.Second) / p.most()) }
func (p *pace) next() time.Time    { return p.lastSlot.Add(p.gap()) }

func (p *pace) newSpell() { p.spell = &spell{} }

// started takes a call. waited is the time since the last start while calls are being refused, or else 0.
func (p *pace) started(now time.Time, waited time.Duration) {
	if waited >= time.Second {
		waited -= time.Second / 2 // a Retry-After is rounded up to whole seconds
	}
	s := p.spell
	s.calls, s.paced, s.stuck = s.calls+1, s.paced+p.gap(), s.stuck+max(waited-p.gap(), 0)
	p.calls, p.lastSlot = p.calls+1, later(p.next(), now.Add(-min(Slack, p.gap()/4)))
}

// passed takes a call that was not refused. unpaced is the rate that the route could reach.
func (p *pace) passed(now time.Time, unpaced float64) {
	since, calls := now.Sub(p.lastPass), max(p.calls, 1)
	p.lastPass, p.calls = now, 0
	// The climb counts the time since the last pass, but at most six calls' share of it. So a few bad
	// messages do not slow it, and a pace far over the limit does. It also counts at most 400 ms for
	// each of three calls, or at a low rate cuts would come every few calls.
	climbed := min(since/time.Duration(calls)*time.Duration(min(calls, 6)), time.Duration(min(calls, 3)*400)*time.Millisecond)
	p.progress += max(p.haste, 1) * float64(climbed) / float64(climbTime)
	if p.rate = p.base * math.Exp(p.progress*p.progress*p.progress); p.base == 0 || p.rate > 1.5*unpaced {
		p.rate, p.base = 0, 0
	}
}

// heeds reports whether to act on a refusal that has cleared. One from this spell counts. One from an
// earlier spell has had its cut, and counts only if this spell has just begun, and has met mostly refusals.
func (p *pace) heeds(now time.Time, in *spell) bool {
	s := p.spell
	news := in == s || in != nil && s.paced <= time.Second/2 && s.refused >= max(stallAfter, s.calls/2)
	return news && !p.noise.excuses(now, s)
}

// cut slows calls that now go at the given rate, to no less than least.
func (p *pace) cut(now time.Time, rate, least float64) {
	s, early := p.spell, p.progress < 1.0/3 // early: the rate has climbed under 4% since the last cut
	// One refusal has cleared. Assume that the others will, less twice what bad messages usually cause.
	to := s.cut(rate, max(1, s.refused-2*p.bad*s.taken()))
	if !early { // cuts in quick succession are one deep cut
		p.haste, p.bad = 0, min((s.refused-1)/max(s.taken(), 1), 0.5) // a higher guess would make cuts too shallow
	}
	if p.haste = min(max(p.haste, 0.5)*rate/to, maxHaste); to == floorRate {
		p.haste = maxHaste
	}
	p.rate = p.noise.cut(now, s, max(to, min(least, rate)), early)
	p.base, p.progress = p.rate, 0
}
