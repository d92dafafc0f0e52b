package gate

import (
	"math/rand/v2"
	"testing"
	"time"

	"golang.org/x/time/rate"
	"pgregory.net/rapid"

	"github.com/poller/poller/internal/harness/seeded"
)

// play tries each message until it passes, and returns the calls that passed and that did not.
func (r *route) play(length time.Duration, admits func(time.Time) bool) (passed, refused float64) {
	for end, id := r.now.Add(length), r.fresh(); r.now.Before(end); {
		if c := r.call(1, 1, 5*ms); admits(c.started) {
			r.Passed(r.now, c, id)
			passed, id = passed+1, r.fresh()
		} else {
			r.wait(r.Failed(r.now, c, []Failure{{ID: id, Messages: 1, Refused: true}})[0].Rest)
			refused++
		}
	}
	return passed, refused
}

func bucket(perSecond int) func(time.Time) bool {
	b := rate.NewLimiter(rate.Limit(perSecond), perSecond)
	return func(now time.Time) bool { return b.AllowN(now, 1) }
}

func TestRefusalsThatNeverClearSetNoPace(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		r := newRoute()
		for _, bad := range rapid.SliceOf(rapid.IntRange(-20, 20)).Draw(t, "calls") {
			if bad > 0 {
				r.refuse(string(rune('a' + bad)))
			} else {
				r.passNew(1)
			}
		}
		if r.Learned() != 0 || r.Gap() != 0 {
			t.Fatalf("learned %v, with a gap of %v", r.Learned(), r.Gap())
		}
	})
}

func TestPaceSettlesAtALimit(t *testing.T) {
	for _, limit := range []int{2, 7, 30, 90} {
		r, admits := newRoute(), bucket(limit)
		r.play(time.Minute, admits)
		passed, refused := r.play(5*time.Minute, admits)
		between(t, "share of the limit used", passed/300/float64(limit), 0.95, 1.01)
		between(t, "share refused", refused/(passed+refused), 0, 0.05)
		between(t, "learned, against the limit", r.Learned()/float64(limit), 0.7, 1.5)
	}
}

func TestManyRefusalsAtOnePaceAreOneCut(t *testing.T) {
	r := newRoute()
	r.passNew(50)
	r.refuse("a")
	r.refuse("b")
	r.pass("a")
	cut := r.Learned()
	between(t, "learned", cut, floorRate, 2000)
	r.pass("b")
	between(t, "after the second clears", r.Learned(), cut, 1.01*cut)
}

func TestPaceGoesOnceTheLimitHas(t *testing.T) {
	r := newRoute()
	r.play(time.Minute, bucket(2))
	between(t, "learned", r.Learned(), 1, 4)
	r.play(2*time.Minute, func(time.Time) bool { return true })
	equal(t, "two minutes later", r.Learned(), 0)
}

func TestOutageSetsNoPace(t *testing.T) {
	r := newRoute()
	r.passNew(50)
	for !r.Down(r.now) {
		r.refuse(r.fresh())
	}
	r.wait(time.Minute)
	r.pass("m51")
	equal(t, "learned", r.Learned(), 0)
}

func TestSlowingDownIsGivenUpIfItDoesNotHelp(t *testing.T) {
	r, random := newRoute(), rand.New(rand.NewPCG(1, 2))
	admits := func(time.Time) bool { return random.IntN(3) > 0 }
	passed, _ := r.play(3*time.Minute, admits)
	between(t, "calls a second", passed/180, 10, 200)
}

// crowdOut has calls pass at each level up to three, and then one refused above them.
func (r *route) crowdOut(id string) {
	for i := range 3 * crowdPasses {
		r.Passed(r.now, r.call(1, 1+i%3, 5*ms), r.fresh())
	}
	r.Failed(r.now, r.call(1, 4, ms), []Failure{{ID: id, Messages: 1, Refused: true}})
}

func TestRefusalsThatNeverClearSetNoBound(t *testing.T) {
	r := newRoute()
	for range 5 * crowdCuts {
		r.crowdOut(r.fresh())
	}
	equal(t, "slots", r.Slots(10), 10)
}

func TestBoundOnCallsAtOnceIsFoundAndRetested(t *testing.T) {
	r := newRoute()
	for range crowdCuts {
		r.refuse(r.fresh()) // a bad message, alone
		id := r.fresh()
		r.crowdOut(id)
		r.pass(id)
	}
	equal(t, "slots", r.Slots(10), 3)
	r.passNew(crowdRetest)
	equal(t, "slots to test with", r.Slots(10), 4)
	for range crowdRisen {
		r.Passed(r.now, r.call(1, 4, 5*ms), r.fresh())
	}
	equal(t, "slots once those have passed", r.Slots(10), 5)
}
