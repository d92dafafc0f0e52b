package behaviour

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

func TestNewMessageDrawnFromABurstDoesNotEndTheTick(t *testing.T) {
	onSchedule(t, []queueKind{shuffled}, 3, func(s *schedule) {
		s.fault = func(c pollertest.Call) pollertest.Fault { return shortBatches(1)(c, 0) }
		s.start(poller.Route{Handler: takes(callTime)})
		s.send(500)
		time.AfterFunc(time.Second, func() { s.send(5) })
		s.ticks(1)
		equal(s, "delivered", s.succeeded(), 505)
	})
}

func TestMaxDelayFillsBatchesThoughShortAnswersMislead(t *testing.T) {
	t.Parallel()
	onSchedule(t, []queueKind{oldestFirst}, 3, func(s *schedule) {
		cut := oneIn(20)
		s.fault = func(c pollertest.Call) pollertest.Fault {
			if c.Action == receive && cut() {
				return pollertest.Fault{Limit: 5}
			}
			return pollertest.Fault{}
		}
		s.start(poller.Route{MaxDelay: 10 * time.Second, Handler: takes(callTime)})
		s.live(1_000_000, 10)
		measured(s, "requests a message", s.requestsAMessage(), 0.2, 0.23) // the short answers themselves cost 0.01
		measured(s, "99th percentile wait", s.wait99(), 0, 10*time.Second)
	})
}

// untidy gives a kind of queue short answers, and some falsely empty ones.
func untidy(kind queueKind, falselyEmpty float64, lag time.Duration) queueKind {
	kind.config.Shallow, kind.config.FalselyEmpty, kind.config.DepthLag = 100_000, falselyEmpty, lag
	kind.name += fmt.Sprint(", lagging ", lag)
	return kind
}

// lags are of the depth. One just under a tick shows the queue as the last tick left it.
func lags() []time.Duration {
	if *long {
		return []time.Duration{0, 10 * time.Second, 30 * time.Second, 55 * time.Second, 90 * time.Second}
	}
	return []time.Duration{0}
}

func TestShortAndEmptyAnswersDoNotMeanCaughtUp(t *testing.T) {
	t.Parallel()
	var kinds []queueKind
	for _, lag := range lags() {
		kinds = append(kinds, untidy(oldestFirst, 0.01, lag), untidy(shuffled, 0.01, lag), untidy(fifoOf20, 0.01, lag))
	}
	onSchedule(t, kinds, 3, func(s *schedule) {
		s.start(poller.Route{Handler: takes(callTime)})
		s.live(1_000_000, ticksFor(1_000_000))
		longest, longestTick := 75*time.Second, 10*time.Second
		if strings.HasSuffix(s.Name(), "lagging_55s") { // it may confirm a wrong stop, and leave the next tick twice the work
			longest, longestTick = 130*time.Second, 20*time.Second
		}
		measured(s, "99th percentile wait", s.wait99(), 0, longest)
		measured(s, "longest tick", slices.Max(s.took), 0, longestTick)
		measured(s, "requests a message", s.requestsAMessage(), 0.2, 0.45)
		s.Logf("mean tick: %v; dollars a month: %.2f", s.meanTick(), s.bill())
	})
}

func TestColdTicksCatchUpThoughManyAnswersAreFalselyEmpty(t *testing.T) {
	t.Parallel()
	var kinds []queueKind
	for _, lag := range lags() {
		kinds = append(kinds, untidy(shuffled, 0.05, lag))
	}
	onSchedule(t, kinds, 3, func(s *schedule) {
		s.cold = &poller.Route{Handler: takes(callTime)}
		s.live(1_000_000, ticksFor(1_000_000))
		measured(s, "99th percentile wait", s.wait99(), 0, 130*time.Second)
	})
}

func TestTickAfterTrafficHasStoppedIsSoonOneRequest(t *testing.T) {
	onSchedule(t, []queueKind{untidy(shuffled, 0, 0)}, 3, func(s *schedule) {
		s.start(poller.Route{Handler: takes(callTime)})
		s.live(1_000_000, 1)
		s.ticks(3)
		equal(s, "an idle tick's requests", s.reports[len(s.reports)-1].Requests, poller.Requests{Receive: 1})
	})
}

// sendQuietly sends for many tenants, so many a second, until the returned function is called.
func (s *schedule) sendQuietly(perSecond float64) (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	var sender sync.WaitGroup
	sender.Go(func() {
		for random := rand.New(rand.NewPCG(2, 3)); ctx.Err() == nil; s.sendTo(1 + random.IntN(1000)) {
			time.Sleep(time.Duration(random.ExpFloat64() * float64(time.Second) / perSecond))
		}
	})
	return func() {
		cancel()
		sender.Wait()
	}
}

func TestNoisyTenantsBacklogDrainsAtFullSpeed(t *testing.T) {
	t.Parallel()
	for name, delay := range map[string]time.Duration{"by default": 0, "within 10 s": 10 * time.Second} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var kinds []queueKind
			for _, lag := range lags() {
				kinds = append(kinds, queueKind{fmt.Sprint("lagging ", lag), pollertest.QueueConfig{Name: "jobs", Fair: true, DepthLag: lag}, 0})
			}
			onSchedule(t, kinds, 3, func(s *schedule) {
				s.start(poller.Route{MaxDelay: delay, Handler: takes(callTime)})
				s.ticks(1)
				for range 25_000 {
					s.sendTo(0)
				}
				defer s.sendQuietly(12)()
				time.Sleep(2 * time.Minute)
				s.reports = nil
				s.ticks(2)
				measured(s, "share of full speed", s.speed(fullSpeed), 0.95, 1)
			})
		})
	}
}
