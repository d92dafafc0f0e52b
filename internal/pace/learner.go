package pace

import "time"

const (
	// A refusal cuts the rate by cut, and each success adds climb to it. Together
	// they would settle at three refusals in a hundred.
	cut, climb = 0.85, 0.005
	// Past the rate of the last refusal it only creeps, by a tenth in a plateau of
	// successes. If none of those is refused the limit has risen, and the climb speeds up.
	minPlateau, maxClimb = 100, 0.05
	// maxFall bounds one step down.
	maxFall = 4
	// minRate is in calls a second.
	minRate = 0.1
	// longestWindow is the longest pause that is taken for a limit, not an outage.
	longestWindow = 15 * time.Second

	// A sample ends with so many refusals.
	sampleRefusals = 12
	// Once refusals have driven the rate down by trialFactor, a trial raises it
	// again. If more then gets through, by trialGain, the pace was not their cause.
	trialFactor, trialGain = 3, 1.8
	// A trial that goes well ends after so many samples, or so many successes in a row.
	trialSamples, cleanCalls = 40, 200
)

// A learner finds the rate of calls that a target takes, from its refusals alone.
type learner struct {
	rate    float64 // calls a second; 0 is no limit
	ceiling float64 // the rate of the last refusal
	// above counts successes since the rate passed the ceiling, which it creeps for plateau of.
	above, plateau int

	cutAt  time.Time
	mayCut bool // a call has succeeded since

	clean, refusedInRow int
	sincePause          sample // since the target last made calls pause
	sample              sample
	top                 float64 // the rate that refusals have driven it down from
	trial               trial
	// proven is a rate that a trial showed to be safe. Refusals drive the rate no
	// lower, until samples at that rate show that things have changed.
	proven float64
}

// A sample is the outcomes of a stretch of calls, and the time that the pace and
// the pauses gave them. Time with nothing to do is left out.
type sample struct {
	accepted, refused int
	seconds           float64
}

func (s sample) throughput() float64 { return float64(s.accepted) / s.seconds }

// farBelow reports whether under a quarter of a rate got through, even had one more call passed.
func (s sample) farBelow(rate float64) bool { return float64(s.accepted+1) < s.seconds*rate/4 }

// A trial ignores refusals for as long as that gets more through: they may come
// at random, or from a few bad messages.
type trial struct {
	samplesLeft      int
	rate, throughput float64 // before it
}

func (l *learner) count(rate float64, accepted, refused int) {
	for _, s := range [...]*sample{&l.sample, &l.sincePause} {
		s.accepted, s.refused, s.seconds = s.accepted+accepted, s.refused+refused, s.seconds+1/rate
	}
}

// current is the rate that calls go at. unpaced is the rate that the route would
// reach with no learned limit, or 0 if that is unknown.
func (l *learner) current(unpaced float64) float64 {
	if l.rate == 0 || 0 < unpaced && unpaced < l.rate {
		return unpaced
	}
	return l.rate
}

func (l *learner) refused(now, started time.Time, unpaced float64) {
	rate := l.current(unpaced)
	if l.clean = 0; rate == 0 {
		return
	}
	if l.top == 0 { // the first in a long while
		l.sample = sample{}
	}
	l.count(rate, 0, 1)
	l.refusedInRow++
	l.top = max(l.top, rate)
	// Calls that were under way at a cut, or that follow it unbroken, say nothing new.
	if l.trial.samplesLeft == 0 && l.mayCut && !started.Before(l.cutAt) {
		l.cutAt, l.mayCut = now, false
		l.rate, l.ceiling, l.above = max(rate*cut, l.floor(rate)), rate, 0
	}
}

// floor keeps chance refusals from driving the rate so low that a sample would take minutes.
func (l *learner) floor(rate float64) float64 {
	floor := l.proven
	if !l.sample.farBelow(rate) {
		floor = max(floor, l.top/(3*trialFactor))
	}
	return max(min(floor, rate), minRate)
}

// accepted takes a success. paused is for how long the target had refused every
// call before it, if that made calls pause.
func (l *learner) accepted(paused time.Duration, unpaced float64) {
	rate := l.current(unpaced)
	if paused > 0 && l.refusedInRow > 0 {
		l.reopened(paused, rate)
	}
	if l.sample.refused >= sampleRefusals {
		l.endSample()
	}
	l.count(rate, 1, 0)
	l.mayCut, l.refusedInRow = true, 0
	if l.clean++; l.clean == cleanCalls {
		l.top, l.trial, l.proven = 0, trial{}, 0
	}
	l.speedUp(unpaced)
}

func (l *learner) speedUp(unpaced float64) {
	switch plateau := max(l.plateau, minPlateau); {
	case l.rate == 0:
	case l.rate > 1.5*unpaced:
		l.rate = 0
	case l.trial.samplesLeft > 0:
		l.rate *= 1 + 4*climb
	case l.rate < l.ceiling:
		l.rate *= 1 + climb
	default:
		l.above++
		l.rate *= 1 + min(0.1/float64(plateau)*float64(max(l.above-plateau, 1)), maxClimb)
	}
}

// reopened measures the limit: it is what got through from one pause's end to the next.
func (l *learner) reopened(paused time.Duration, rate float64) {
	heldBack := max(paused.Seconds()-float64(l.refusedInRow)/rate, 0)
	spell := l.sincePause
	spell.seconds += heldBack
	l.sincePause = sample{}
	if paused > longestWindow || spell.accepted == 0 {
		l.sample = sample{}
		return
	}
	l.sample.seconds += heldBack
	if measured := spell.throughput(); l.trial.samplesLeft == 0 && measured < l.ceiling {
		l.rate, l.ceiling, l.above = max(min(measured, rate), rate/maxFall, minRate), measured, 0
		if spell.farBelow(rate) {
			l.top = l.rate
		}
		l.rate = max(l.rate, l.floor(rate))
		// A limit that counts in long windows refuses only at a window's end.
		if l.plateau = 0; paused > time.Second {
			l.plateau = min(3*spell.accepted, int(2*longestWindow.Seconds()*l.rate))
		}
	}
}

func (l *learner) endSample() {
	s := l.sample
	l.sample = sample{}
	switch t := &l.trial; {
	case t.samplesLeft > 0 && s.throughput() < trialGain*t.throughput:
		l.rate, l.ceiling, l.top, *t = t.rate, t.rate, t.rate, trial{}
		l.proven /= 2
	case t.samplesLeft > 0:
		if t.samplesLeft--; t.samplesLeft < trialSamples-1 { // a full bucket may have paid for the first
			l.proven += (s.throughput()/3 - l.proven) / 4
		}
	case l.rate == 0 || l.rate*trialFactor > l.top && l.rate > max(minRate, 1.2*l.proven):
	case s.farBelow(l.rate):
		l.top, l.proven = l.rate, l.proven/2 // it is still far too fast
	default:
		*t = trial{samplesLeft: trialSamples, rate: l.rate, throughput: s.throughput()}
		l.rate = max(l.top, 2*trialFactor*float64(s.accepted+s.refused)/s.seconds)
	}
}
