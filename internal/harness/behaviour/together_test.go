package behaviour

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/poller/poller"
)

func every(nth int) func(int) bool { return func(n int) bool { return n%nth == nth-1 } }

func first(count int) func(int) bool { return func(n int) bool { return n < count } }

func TestBadMessagesDoNotSlowARouteUnderALimit(t *testing.T) {
	t.Parallel()
	onSchedule(t, unlessLong(shuffled), 3, func(s *schedule) {
		s.groups = 0
		s.send(12_500)
		target := &api{limit: tokenBucket(20, 20)(), bad: every(100), answer: errRefused}
		s.start(poller.Route{Handler: target.handle})
		s.ticks(10)
		measured(s, "share of the limit used", s.speed(20), 0.9, 1.15)
		measured(s, "share of healthy calls refused", target.refusedShare(), 0, 0.05)
		equal(s, "healthy dead letters", s.deadAmong(target.healthy), 0)
	})
}

func TestRouteKeepsUpWithLiveTrafficUnderALimitAndBadMessages(t *testing.T) {
	t.Parallel()
	onSchedule(t, unlessLong(shuffled), 3, func(s *schedule) {
		s.groups = 0
		target, hours := &api{limit: tokenBucket(5, 5)(), bad: every(20), answer: errRefused}, 2
		if *long {
			hours = 12
		}
		s.start(poller.Route{Handler: target.handle})
		sent := make(chan struct{})
		go func() {
			defer close(sent)
			for range hours * 3600 {
				s.send(3)
				time.Sleep(time.Second)
			}
		}()
		s.ticks(hours * 60)
		<-sent
		measured(s, "healthy ones waiting, of the 171 in a minute", target.healthyAmong(s.sent)-target.delivered, 0, 171)
		measured(s, "share of healthy calls refused", target.refusedShare(), 0, 0.15)
		equal(s, "healthy dead letters", s.deadAmong(target.healthy), 0)
	})
}

func TestHealthyMessagesGetPastBadOnes(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		messages, ticks int
		bad             func(int) bool
		answer          error
		badTakes        time.Duration
		rate            poller.Rate
	}{
		"the first 2,000 fail":          {messages: 2500, ticks: 10, bad: first(2000), answer: errBoom},
		"every other is refused":        {messages: 1000, ticks: 10, bad: every(2), answer: errRefused},
		"the first 12, at 30 a minute":  {messages: 112, ticks: 10, bad: first(12), answer: errRefused, rate: poller.Rate{Messages: 30, Per: time.Minute}},
		"five and one in 20, after 5 s": {messages: 300, ticks: 3, bad: func(n int) bool { return n < 5 || n%20 == 19 }, answer: errRefused, badTakes: 5 * time.Second},
		"the first 200 are refused":     {messages: 500, ticks: 10, bad: first(200), answer: errRefused},
		"nine in ten are refused":       {messages: 1000, ticks: 10, bad: func(n int) bool { return n%10 != 9 }, answer: errRefused},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onSchedule(t, []queueKind{oldestFirst, shuffled, fifoWide}, 3, func(s *schedule) {
				s.send(tc.messages)
				target := &api{bad: tc.bad, answer: tc.answer, badTakes: tc.badTakes}
				s.start(poller.Route{Handler: target.handle, RateLimit: tc.rate})
				for len(s.reports) <= tc.ticks && target.delivered < target.healthyAmong(tc.messages) {
					s.ticks(1)
				}
				measured(s, "ticks until every healthy one is delivered", len(s.reports), 1, tc.ticks)
			})
		})
	}
}

func TestBadMessagesAreSingledOutOfLargeBatches(t *testing.T) {
	t.Parallel()
	for _, size := range []int{50, 500} {
		for name, limit := range map[string]func() limit{"no limit": func() limit { return limit{} }, "5 calls a second": tokenBucket(5, 5)} {
			t.Run(fmt.Sprintf("batches of %d, %s", size, name), func(t *testing.T) {
				t.Parallel()
				onSchedule(t, standardKinds, 3, func(s *schedule) {
					s.send(5000)
					order := rand.New(rand.NewPCG(1, 2)).Perm(5000)
					target := &api{limit: limit(), bad: func(n int) bool { return order[n] < 50 }, answer: errRefused}
					s.start(poller.Route{BatchHandler: target.handleBatch, BatchSize: size})
					for len(s.reports) <= 20 && target.delivered < 4950 {
						s.ticks(1)
					}
					measured(s, "ticks until every healthy one is delivered", len(s.reports), 1, 20)
				})
			})
		}
	}
}

func TestRouteIsSoonBackUpToSpeedAfterABrownout(t *testing.T) {
	t.Parallel()
	lengths := []int{3}
	if *long {
		lengths = []int{1, 2, 3, 5, 10}
	}
	for _, minutes := range lengths {
		t.Run(fmt.Sprint(minutes, " minutes"), func(t *testing.T) {
			t.Parallel()
			onSchedule(t, unlessLong(shuffled), 3, func(s *schedule) {
				s.send(34_000)
				bucket := rate.NewLimiter(0.1, 1)
				s.start(poller.Route{Handler: (&api{limit: limitOf(bucket)}).handle})
				s.ticks(minutes)
				bucket.SetLimit(rate.Inf)
				s.ticks(3)
				third := float64(s.reports[minutes+2].Succeeded) / fullSpeed / runLength.Seconds()
				measured(s, "share of full speed in the third tick after it", third, 0.5, 1)
				equal(s, "dead letters", s.dead.Len(), 0)
			})
		})
	}
}

func TestServicesLearnALimitThatTheyShare(t *testing.T) {
	t.Parallel()
	for _, services := range []int{3, 10} {
		for name, limit := range map[string]func() limit{"bucket": tokenBucket(20, 20), "window": fixedWindow(20, time.Second, 0)} {
			t.Run(fmt.Sprint(services, " on a ", name), func(t *testing.T) {
				skipIfHeavy(t, services > 3)
				t.Parallel()
				onSchedule(t, []queueKind{shuffled}, 3, func(s *schedule) {
					s.send(13_000)
					target := &api{limit: limit()}
					var stops []func()
					for range services {
						stops = append(stops, s.serve(poller.Route{Handler: target.handle}))
					}
					time.Sleep(10 * time.Minute)
					for _, stop := range stops {
						stop()
					}
					measured(s, "share of the limit used", float64(target.delivered)/(20*600), 0.85, 1.05)
					measured(s, "share of calls refused", target.refusedShare(), 0, 0.15)
					equal(s, "dead letters", s.dead.Len(), 0)
				})
			})
		}
	}
}

func TestMessagesThatKeepFailingLeaveTimeForNewOnes(t *testing.T) {
	t.Parallel()
	for _, interval := range []time.Duration{time.Minute, 5 * time.Minute} {
		t.Run(fmt.Sprint("every ", interval), func(t *testing.T) {
			t.Parallel()
			onSchedule(t, []queueKind{oldestFirst}, 1000, func(s *schedule) {
				const bad, healthy = 100, 50 // the bad ones take 20 runs to try
				s.interval = interval
				s.send(bad + healthy)
				s.start(poller.Route{Concurrency: 1, OutageFailures: -1, Handler: func(ctx context.Context, m poller.Message) error {
					if numberOf(m) >= bad {
						return nil
					}
					return errors.Join(takes(10*time.Second)(ctx, m), errors.New("bad"))
				}})
				for len(s.reports) < 200 && len(s.waits) < healthy {
					s.ticks(1)
				}
				measured(s, "ticks until every healthy one is delivered", float64(len(s.reports)), 20, 150)
			})
		})
	}
}
