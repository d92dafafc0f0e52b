package gate

import (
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
	calls, refused, cleared float64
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

func (p *pace) gap() time.Duration {
	if p.rate == 0 {
		return 0
	}
	return time.Duration(float64(time.Second) / p.rate)
}

func (p *pace) next() time.Time { return p.lastSlot.Add(p.gap()) }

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

// cleared takes a message that has passed after refusals in the given spell. Refusals
// from before the last cut cause another only if calls have gone as badly since.
func (p *pace) cleared(in *spell, rate float64) (cut bool) {
	s, early := p.spell, p.progress < 1.0/3
	// Refusals that bad messages are unlikely to explain will clear too.
	lost := max(s.cleared, s.refused-2*p.bad*(s.calls-s.refused))
	if in != s && lost < max(3, s.calls/2) {
		return false
	}
	to := s.cut(rate, lost)
	partial := in != s && to < rate/4
	if in != s { // all that went badly since may have been bad messages
		to = max(to, rate/2)
	}
	if !early { // cuts in quick succession are one deep cut
		p.haste, p.bad = 0, min((s.refused-s.cleared)/max(s.calls-s.refused, 1), 1)
	}
	if p.haste = min(max(p.haste, 0.5)*rate/to, maxHaste); to == floorRate {
		p.haste = maxHaste
	}
	p.rate = p.noise.cut(to, early, partial)
	p.spell, p.base, p.progress = &spell{}, p.rate, 0
	return true
}
