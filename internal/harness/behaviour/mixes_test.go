package behaviour

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/poller/poller"
)

var (
	mixes    = flag.Int("mixes", 6, "how many random mixes of troubles to play")
	firstMix = flag.Uint64("mix", 1, "the first mix's seed; the others count up from it")
)

// A mix is a rate limit, bad messages and uneven calls, all at once.
type mix struct {
	perSecond  int
	window     time.Duration // zero for a token bucket
	retryAfter bool
	badShare   float64
	status     int // of a bad message
	badAreFree bool
	spread     float64 // of the logarithm of a call's time
	kind       queueKind
}

func drawMix(random *rand.Rand) mix {
	return mix{
		perSecond:  int(math.Round(2 * math.Pow(50, random.Float64()))),
		window:     []time.Duration{0, 0, time.Second, 5 * time.Second}[random.IntN(4)],
		retryAfter: random.IntN(3) == 0,
		badShare:   []float64{0.01, 0.05, 0.05 * random.Float64(), 0.2, 0.05 + 0.15*random.Float64()}[random.IntN(5)],
		status:     []int{403, 429, 500, 503}[random.IntN(4)],
		badAreFree: random.IntN(2) == 0,
		spread:     []float64{0, 0.5, 1}[random.IntN(3)],
		// A bad message holds its FIFO group up, so groups are of one.
		kind: []queueKind{oldestFirst, shuffled, fifoWide}[random.IntN(3)],
	}
}

func (m mix) String() string {
	return fmt.Sprintf("%d a second, window %v, Retry-After %t; %.1f%% get %d, free %t; spread %g",
		m.perSecond, m.window, m.retryAfter, 100*m.badShare, m.status, m.badAreFree, m.spread)
}

func (m mix) api(random *rand.Rand, messages int) *api {
	bad := make([]bool, messages)
	for n := range bad {
		bad[n] = random.Float64() < m.badShare
	}
	a := &api{
		limit: tokenBucket(float64(m.perSecond), m.perSecond)(), retryAfter: m.retryAfter,
		bad: func(n int) bool { return bad[n] }, answer: errRefused, badAreFree: m.badAreFree, takes: uneven(random, m.spread),
	}
	if m.window > 0 {
		a.limit = fixedWindow(m.perSecond*int(m.window.Seconds()), m.window, time.Duration(random.Int64N(int64(m.window))))()
	}
	if m.status == 500 { // the HTTP target takes the others for refusals
		a.answer = errBoom
	}
	return a
}

// uneven draws times whose mean is callTime.
func uneven(random *rand.Rand, spread float64) func() time.Duration {
	return func() time.Duration {
		return time.Duration(float64(callTime) * math.Exp(spread*random.NormFloat64()-spread*spread/2))
	}
}

func TestRandomMixesOfTroubles(t *testing.T) {
	t.Parallel()
	for seed := *firstMix; seed < *firstMix+uint64(*mixes); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			m := drawMix(random)
			onSchedule(t, []queueKind{m.kind}, 3, func(s *schedule) {
				s.Log(m)
				s.send(int(float64(m.perSecond)*620/(1-m.badShare)) + 100)
				target, least := m.api(random, s.sent), 0.75
				if m.badShare > 0.05 {
					least = 0.55
				}
				s.start(poller.Route{Handler: target.handle})
				s.ticks(10)
				// A bad message needs one call too. Its retries do not count as use.
				delivered := s.speed(float64(m.perSecond))
				s.Logf("share of the limit that delivered: %.3f", delivered)
				measured(s, "share of the limit used", delivered*(1+float64(len(target.charged))/float64(target.delivered)), least, 1.15)
				measured(s, "share of healthy calls refused", target.refusedShare(), 0, 0.15)
				equal(s, "healthy dead letters", s.deadAmong(target.healthy), 0)
			})
		})
	}
}
