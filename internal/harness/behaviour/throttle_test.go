package behaviour

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/poller/poller"
)

// A limit admits a call, or says how long until it would. done ends an admitted one.
type limit struct {
	admit func() (wait time.Duration, ok bool)
	done  func()
}

func tokenBucket(perSecond float64, burst int) func() limit {
	return func() limit { return limitOf(rate.NewLimiter(rate.Limit(perSecond), burst)) }
}

func limitOf(bucket *rate.Limiter) limit {
	return limit{admit: func() (time.Duration, bool) {
		return time.Duration(float64(time.Second) / float64(bucket.Limit())), bucket.Allow()
	}}
}

// fixedWindow counts calls in windows of the clock, which do not line up with the ticks.
func fixedWindow(calls int, length, offset time.Duration) func() limit {
	return func() limit {
		var window time.Time
		var used int
		return limit{admit: func() (time.Duration, bool) {
			now := time.Now().Add(offset)
			if w := now.Truncate(length); !w.Equal(window) {
				window, used = w, 0
			}
			used++
			return window.Add(length).Sub(now), used <= calls
		}}
	}
}

func atOnce(calls int) func() limit {
	return func() limit {
		running := 0
		return limit{done: func() { running-- }, admit: func() (time.Duration, bool) {
			if running == calls {
				return 0, false
			}
			running++
			return 0, true
		}}
	}
}

// A limitedTarget refuses what its limit does not admit, in a tenth of a call's time.
type limitedTarget struct {
	limit      limit
	retryAfter bool
	takes      func() time.Duration

	mu sync.Mutex
}

func (t *limitedTarget) handle(context.Context, poller.Message) error {
	t.mu.Lock()
	wait, ok := t.limit.admit()
	takes := callTime
	if t.takes != nil {
		takes = t.takes()
	}
	t.mu.Unlock()
	if !ok {
		time.Sleep(callTime / 10)
		if t.retryAfter { // in whole seconds, as the header is
			return errors.Join(poller.Unavailable(errBoom), poller.RetryAfter((wait + time.Second - 1).Truncate(time.Second)))
		}
		return poller.Unavailable(errBoom)
	}
	time.Sleep(takes)
	if t.limit.done != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.limit.done()
	}
	return nil
}

func (s *schedule) keptToTheLimit(perSecond float64) {
	s.Helper()
	equal(s, "dead letters", s.dead.Len(), 0)
	measured(s, "share of the limit used", s.speed(perSecond), 0.8, 1.15)
	measured(s, "share of calls refused", float64(s.refusals())/float64(s.refusals()+s.succeeded()), 0.0001, 0.1)
	measured(s, "requests a message", s.requestsAMessage(), 0.2, 0.3)
}

func TestRouteLearnsTheTargetsLimit(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name      string
		perSecond float64
		limit     func() limit
	}{
		{"bucket of 2 a second", 2, tokenBucket(2, 2)},
		{"bucket of 20 a second", 20, tokenBucket(20, 20)},
		{"bucket of 100 a second", 100, tokenBucket(100, 100)},
		{"window of 20 a second", 20, fixedWindow(20, time.Second, 300*time.Millisecond)},
		{"window of 100 in 10 s", 10, fixedWindow(100, 10*time.Second, 0)},
		{"three calls at once", 60, atOnce(3)},
		{"bucket of 10 a second with no burst", 10, tokenBucket(10, 1)},
		{"window of 30 in 5 s", 6, fixedWindow(30, 5*time.Second, 2*time.Second)},
	} {
		for retryAfter, name := range map[bool]string{false: "", true: " with Retry-After"} {
			t.Run(tc.name+name, func(t *testing.T) {
				t.Parallel()
				onSchedule(t, kindsFor(tc.perSecond), 3, func(s *schedule) {
					s.send(int(tc.perSecond*620) + 100)
					s.start(poller.Route{Handler: (&limitedTarget{limit: tc.limit(), retryAfter: retryAfter}).handle})
					s.ticks(10)
					s.keptToTheLimit(tc.perSecond)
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
		s.start(poller.Route{Handler: (&limitedTarget{limit: limitOf(bucket)}).handle})
		for _, perSecond := range []float64{40, 4, 80} {
			bucket.SetLimit(rate.Limit(perSecond))
			s.reports = nil
			s.ticks(5)
			s.keptToTheLimit(perSecond)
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
		s.start(poller.Route{Handler: (&limitedTarget{limit: tokenBucket(0.5, 5)()}).handle})
		s.ticks(2)
		measured(s, "refusals in the first two ticks", s.refusals(), 1, 150)
		s.reports = nil
		s.ticks(20)
		equal(s, "dead letters", s.dead.Len(), 0)
		measured(s, "share of the limit used", s.speed(0.5), 0.8, 1.15)
		measured(s, "share of calls refused", float64(s.refusals())/float64(s.refusals()+s.succeeded()), 0, 0.1)
		measured(s, "requests a message", s.requestsAMessage(), 0.2, 0.7)
	})
}

func TestRouteLearnsABoundOnUnevenCallsAtOnce(t *testing.T) {
	t.Parallel()
	onSchedule(t, []queueKind{shuffled}, 3, func(s *schedule) {
		s.send(20_000)
		random := rand.New(rand.NewPCG(6, 7))
		target := &limitedTarget{limit: atOnce(3)(), takes: func() time.Duration {
			return time.Duration(float64(callTime) * math.Exp(0.5*random.NormFloat64()-0.125)) // with that mean
		}}
		s.start(poller.Route{Handler: target.handle})
		s.ticks(5)
		s.keptToTheLimit(60)
	})
}
