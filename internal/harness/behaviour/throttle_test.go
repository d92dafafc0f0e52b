package behaviour

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/poller/poller"
)

// figures are the least share of a limit to use, and the most for refusals and for requests a message.
type figures struct{ used, refused, requests float64 }

// roughly is for the cases that docs/contributors/measurements.md gives no figures for.
var roughly = figures{0.8, 0.1, 0.3}

func (s *schedule) keptToTheLimit(perSecond float64, want figures) {
	s.Helper()
	equal(s, "dead letters", s.dead.Len(), 0)
	measured(s, "share of the limit used", s.speed(perSecond), want.used, 1.15)
	measured(s, "share of calls refused", float64(s.refusals())/float64(s.refusals()+s.succeeded()), 0.0001, want.refused)
	measured(s, "requests a message", s.requestsAMessage(), 0.2, want.requests)
}

func TestRouteLearnsTheTargetsLimit(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name      string
		perSecond float64
		limit     func() limit
		want      figures // those of docs/contributors/measurements.md, before rounding
	}{
		{"bucket of 2 a second", 2, tokenBucket(2, 2), figures{0.965, 0.075, 0.295}},
		{"bucket of 20 a second", 20, tokenBucket(20, 20), figures{0.985, 0.035, 0.205}},
		{"bucket of 100 a second", 100, tokenBucket(100, 100), figures{0.985, 0.035, 0.205}},
		{"bucket of 10 a second with no burst", 10, tokenBucket(10, 1), figures{0.865, 0.045, 0.215}},
		{"window of 20 a second", 20, fixedWindow(20, time.Second, 300*time.Millisecond), figures{0.945, 0.035, 0.205}},
		{"window of 100 in 10 s", 10, fixedWindow(100, 10*time.Second, 0), figures{0.945, 0.055, 0.215}},
		{"three calls at once", 60, atOnce(3), figures{0.965, 0.025, 0.205}},
		{"window of 30 in 5 s", 6, fixedWindow(30, 5*time.Second, 2*time.Second), roughly},
	} {
		for retryAfter, name := range map[bool]string{false: "", true: " with Retry-After"} {
			t.Run(tc.name+name, func(t *testing.T) {
				skipIfHeavy(t, tc.perSecond > 20 || tc.perSecond > 6 && retryAfter)
				t.Parallel()
				onSchedule(t, kindsFor(tc.perSecond), 3, func(s *schedule) {
					s.send(int(tc.perSecond*620) + 100)
					s.start(poller.Route{Handler: (&api{limit: tc.limit(), retryAfter: retryAfter}).handle})
					s.ticks(10)
					s.keptToTheLimit(tc.perSecond, tc.want)
				})
			})
		}
	}
}

// kindsFor leaves the slowest cases to -long.
func kindsFor(perSecond float64) []queueKind {
	if perSecond > 20 {
		return unlessLong(fifoOf20)
	}
	return unlessLong(shuffled, fifoOf20)
}

func TestRouteFollowsALimitThatChanges(t *testing.T) {
	t.Parallel()
	onSchedule(t, []queueKind{shuffled}, 3, func(s *schedule) {
		s.send(36_000)
		bucket := rate.NewLimiter(40, 10)
		s.start(poller.Route{Handler: (&api{limit: limitOf(bucket)}).handle})
		for _, perSecond := range []float64{40, 4, 80} {
			bucket.SetLimit(rate.Limit(perSecond))
			s.reports = nil
			s.ticks(5)
			s.keptToTheLimit(perSecond, roughly)
			between(s, "learned rate", s.reports[4].LearnedRate, perSecond*0.6, perSecond*1.5)
		}
	})
}

// Learning takes about as many refusals at any rate, so here it is left out of
// the count. A batch also outlasts its linger and needs extending, as it would
// under a rate limit.
func TestRouteLearnsAVerySlowLimit(t *testing.T) {
	t.Parallel()
	onSchedule(t, allKinds, 3, func(s *schedule) {
		s.send(1000)
		s.start(poller.Route{Handler: (&api{limit: tokenBucket(0.5, 5)()}).handle})
		s.ticks(2)
		measured(s, "refusals in the first two ticks", s.refusals(), 1, 150)
		s.reports = nil
		s.ticks(20)
		equal(s, "dead letters", s.dead.Len(), 0)
		measured(s, "share of the limit used", s.speed(0.5), 0.8, 1.15)
		measured(s, "share of calls refused", float64(s.refusals())/float64(s.refusals()+s.succeeded()), 0, 0.1)
		measured(s, "requests a message", s.requestsAMessage(), 0.2, 0.45)
	})
}

func TestRouteLearnsABoundOnUnevenCallsAtOnce(t *testing.T) {
	t.Parallel()
	onSchedule(t, []queueKind{shuffled}, 3, func(s *schedule) {
		s.send(20_000)
		random := rand.New(rand.NewPCG(6, 7))
		target := &api{limit: atOnce(3)(), takes: func() time.Duration {
			return time.Duration(float64(callTime) * math.Exp(0.5*random.NormFloat64()-0.125)) // with that mean
		}}
		s.start(poller.Route{Handler: target.handle})
		s.ticks(5)
		s.keptToTheLimit(60, roughly)
	})
}
