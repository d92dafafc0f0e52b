package pace

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"golang.org/x/time/rate"
)

// unpacedRate is what ten slots reach with calls of 50 ms.
const unpacedRate = 200

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > want/1000 {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

// justCut is a learner that a refusal at t0 has slowed.
func justCut() *learner {
	l := &learner{}
	l.accepted(0, unpacedRate)
	l.refused(t0, t0, unpacedRate)
	return l
}

func TestRefusalCutsOnlyIfItIsNews(t *testing.T) {
	var cold learner
	cold.refused(t0, t0, unpacedRate)
	near(t, "the rate before any success", cold.rate, 0)

	l := justCut()
	near(t, "the rate after a refusal", l.rate, unpacedRate*cut)
	l.refused(t0.Add(ms), t0.Add(ms), unpacedRate)
	near(t, "after another, with no success between", l.rate, unpacedRate*cut)

	l.accepted(0, unpacedRate)
	before := l.rate
	l.refused(t0.Add(ms), t0.Add(-ms), unpacedRate)
	near(t, "after that of a call which was under way at the cut", l.rate, before)
	l.refused(t0.Add(ms), t0.Add(ms), unpacedRate)
	near(t, "after that of a later call", l.rate, before*cut)
}

func TestRateClimbsThenCreepsThenLifts(t *testing.T) {
	l := justCut()
	succeed := func(n int) {
		for range n {
			l.accepted(0, unpacedRate)
		}
	}
	succeed(33)
	if l.rate < unpacedRate || l.rate > unpacedRate*(1+climb) {
		t.Fatalf("the rate is %v, want it just back at its ceiling", l.rate)
	}
	if succeed(minPlateau); l.rate < unpacedRate*1.09 || l.rate > unpacedRate*1.12 {
		t.Errorf("the rate is %v after a plateau, want a tenth more", l.rate)
	}
	if succeed(30); l.rate != 0 {
		t.Errorf("the rate is %v, want no limit", l.rate)
	}
}

func TestPauseMeasuresTheLimit(t *testing.T) {
	for paused, want := range map[time.Duration]float64{
		500 * ms:          100,                     // what got through
		10 * time.Second:  unpacedRate * cut / 4.0, // one step's bound
		longestWindow + 1: unpacedRate * cut,       // an outage says nothing of the rate
	} {
		var l learner
		for range 100 {
			l.accepted(0, unpacedRate)
		}
		l.refused(t0, t0, unpacedRate)
		if l.accepted(paused, unpacedRate); math.Abs(l.rate-want) > want/50 {
			t.Errorf("after a pause of %v the rate is %v, want about %v", paused, l.rate, want)
		}
	}
}

func TestTrialStandsOnlyIfMoreGetsThrough(t *testing.T) {
	inTrial := func() *learner {
		l := &learner{rate: 10, top: 100, sample: sample{accepted: 18, refused: sampleRefusals, seconds: 3}}
		l.endSample()
		return l
	}
	l := inTrial()
	near(t, "the rate in a trial", l.rate, 100)
	l.accepted(0, unpacedRate)
	if l.refused(t0, t0, unpacedRate); l.rate < 100 {
		t.Errorf("a refusal in a trial cut the rate to %v", l.rate)
	}
	for accepted, want := range map[int]float64{10: 10, 11: 100} { // against 6 a second before
		l := inTrial()
		l.sample = sample{accepted: accepted, refused: sampleRefusals, seconds: 1}
		l.endSample()
		near(t, "the rate after the trial's first sample", l.rate, want)
	}
}

// drive makes calls as fast as ten slots and the pacer allow, and counts their outcomes.
func drive(p *Pacer, from time.Time, length time.Duration, accepts func(time.Time) bool) (accepted, refused float64) {
	for now := from; now.Sub(from) < length; now = p.StartAt(now.Add(time.Second/unpacedRate), 1) {
		p.Started(now, 1)
		if c := (Call{Started: now, Level: 1, Slots: 10, Takes: 50 * ms}); accepts(now) {
			accepted++
			p.Accepted(c, 0)
		} else {
			refused++
			p.Refused(now, c)
		}
	}
	return accepted, refused
}

func TestPacerFindsALimitAndSeesItLifted(t *testing.T) {
	for _, limit := range []float64{2, 5, 20, 100} {
		p, bucket := begun(Config{ReceiveSize: 10, CallSize: 1}), rate.NewLimiter(rate.Limit(limit), int(limit))
		limited := func(now time.Time) bool { return bucket.AllowN(now, 1) }
		drive(p, t0.Add(-10*time.Minute), 10*time.Minute, limited) // to settle
		accepted, refused := drive(p, t0, 10*time.Minute, limited)
		if used := accepted / 600 / limit; used < 0.9 || refused > accepted/25 || !p.Limited() {
			t.Errorf("at %v a second: used %.2f of it, with %v refusals for %v successes", limit, used, refused, accepted)
		}
		drive(p, t0.Add(10*time.Minute), 2*time.Minute, func(time.Time) bool { return true })
		if p.Limited() || p.Learned(50*ms) != 0 {
			t.Errorf("two minutes after a limit of %v was lifted, it is still %v", limit, p.Learned(50*ms))
		}
	}
}

func TestChanceRefusalsDoNotSlowThePace(t *testing.T) {
	p, random := begun(Config{ReceiveSize: 10, CallSize: 1}), rand.New(rand.NewPCG(1, 2))
	accepted, refused := drive(p, t0, 10*time.Minute, func(time.Time) bool { return random.IntN(5) > 0 })
	if used := (accepted + refused) / 600 / unpacedRate; used < 0.7 {
		t.Errorf("one refusal in five, at random, left %.2f of the pace", used)
	}
}

func TestPacerFindsABoundOnCallsAtOnce(t *testing.T) {
	p, bound := begun(Config{ReceiveSize: 10, CallSize: 1}), 4
	rounds := func(n int) {
		for range n {
			for level := 1; level <= p.AtOnce(10); level++ {
				c := Call{Started: t0, Level: level, Slots: 10, Takes: 50 * ms}
				if level > bound {
					p.Refused(t0, c)
					break
				}
				p.Accepted(c, 0)
			}
		}
	}
	if rounds(crowdSample); p.AtOnce(10) != 4 || p.Gap() != 0 {
		t.Fatalf("%d at once with a gap of %v, want 4 with none", p.AtOnce(10), p.Gap())
	}
	if rounds(100); p.crowd.bound != 4 || p.Gap() != 0 {
		t.Errorf("after retests, %d at once with a gap of %v", p.crowd.bound, p.Gap())
	}
	near(t, "calls a second", p.Learned(50*ms), 80)
	bound = 10
	if rounds(50); p.Limited() || p.AtOnce(10) != 10 {
		t.Errorf("%d at once after the bound was lifted", p.AtOnce(10))
	}
}
