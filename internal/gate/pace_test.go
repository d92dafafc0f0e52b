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
		if r.passNew(1); r.Learned() != 0 || r.Gap() != 0 {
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

func TestExcuseForRandomRefusalsEndsAtARealLimit(t *testing.T) {
	r, random, limit := newRoute(), rand.New(rand.NewPCG(1, 2)), bucket(5)
	r.play(time.Minute, func(time.Time) bool { return random.IntN(5) > 0 })
	equal(t, "learned from random refusals", r.Learned(), 0)
	r.play(3*time.Minute, limit)
	passed, refused := r.play(time.Minute, limit)
	between(t, "share refused", refused/(passed+refused), 0, 0.05)
}

func TestPaceClimbsSlowlyWhileNearlyAllIsRefused(t *testing.T) {
	progress := func(callsAPass int) float64 {
		p := pace{spell: &spell{}, lastPass: t0}
		for range callsAPass {
			p.started(t0, 0)
		}
		p.passed(t0.Add(300*ms), 100)
		return p.progress
	}
	equal(t, "with four in five refused", progress(5), progress(1))
	between(t, "with 59 in 60", progress(60)/progress(1), 0.09, 0.11)
}
