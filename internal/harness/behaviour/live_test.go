package behaviour

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/cli/cost"
	"github.com/poller/poller/pollertest"
)

// warmUpTicks are left out of the figures, as the queue has yet to settle into its rhythm.
const warmUpTicks = 2

// live sends Poisson traffic while it makes ticks.
func (s *schedule) live(perDay float64, ticks int) {
	ctx, stop := context.WithCancel(s.Context())
	var sender sync.WaitGroup
	sender.Go(func() {
		random := rand.New(rand.NewPCG(2, 3))
		for ctx.Err() == nil && perDay > 0 {
			time.Sleep(time.Duration(random.ExpFloat64() * float64(24*time.Hour) / perDay))
			s.sendTo(random.IntN(math.MaxInt32))
		}
	})
	time.Sleep(5 * time.Second)
	s.ticks(warmUpTicks)
	s.reports, s.took, s.waits = nil, nil, nil
	s.ticks(ticks)
	stop()
	sender.Wait()
}

// ticksFor is enough ticks for a steady figure.
func ticksFor(perDay float64) int {
	if *long {
		return max(int(3e8/perDay), 20)
	}
	return max(int(2e7/perDay), 4)
}

// wait99 is the 99th percentile.
func (s *schedule) wait99() time.Duration {
	slices.Sort(s.waits)
	return s.waits[(len(s.waits)-1)*99/100]
}

func (s *schedule) meanTick() (mean time.Duration) {
	for _, took := range s.took {
		mean += took / time.Duration(len(s.took))
	}
	return mean
}

func (s *schedule) meanWait() (seconds float64) {
	for _, wait := range s.waits {
		seconds += wait.Seconds() / float64(len(s.waits))
	}
	return seconds
}

func (s *schedule) daily(n int) float64 { return float64(n) / float64(len(s.reports)) * 24 * 60 }

// workload describes the ticks to poller cost, with the traffic that chance sent.
func (s *schedule) workload(route poller.Route) cost.Workload {
	return cost.Workload{
		MessagesPerDay: s.daily(s.succeeded()), MessageBytes: 10, FIFO: strings.HasSuffix(s.queue.Name(), ".fifo"), Groups: s.groups,
		HandlerTime: callTime, RoundTrip: latency, MemoryMB: 256, Concurrency: cmp.Or(route.Concurrency, 10), BatchSize: 10,
		MaxDelay: route.MaxDelay, Interval: time.Minute, Metrics: "cloudwatch",
	}
}

// bill is a month of such ticks, at the prices of poller cost.
func (s *schedule) bill() float64 {
	names := map[string]bool{}
	for _, m := range s.server.Metrics() {
		names[m.Name] = true
	}
	metricCalls := float64(s.server.Count("PutMetricData")) / float64(warmUpTicks+len(s.reports)) * 24 * 60
	return cost.ListPrices.Monthly(s.workload(poller.Route{}), cost.Usage{
		Receives: s.daily(s.requests()), Invocations: 24 * 60,
		LambdaSeconds: s.meanTick().Seconds() * 24 * 60, MetricCalls: metricCalls, Metrics: float64(len(names)),
	}).Total
}

// checkEstimate holds poller cost to within 5% of the measured bill, and its mean wait to within a fifth.
func (s *schedule) checkEstimate(route poller.Route) {
	s.Helper()
	w := s.workload(route)
	usage, wait := cost.Daily(w, route.SingleDeletes)
	estimate := cost.ListPrices.Monthly(w, usage).Total
	s.Logf("dollars a month: %.2f, estimated %.2f; mean wait: %.1fs, estimated %.1fs; mean tick: %v",
		s.bill(), estimate, s.meanWait(), wait.Mean, s.meanTick().Round(time.Millisecond))
	between(s, "estimated dollars", estimate, s.bill()*0.95, s.bill()*1.05)
	if w.MessagesPerDay <= 2e6 { // above, ticks are long and short by turns, and a few of them give no steady mean
		between(s, "estimated mean wait", wait.Mean, s.meanWait()*0.8, s.meanWait()*1.2)
	}
}

func TestLiveTrafficFillsItsBatches(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		perDay, requests, bill float64
		kinds                  []queueKind
	}{
		{100_000, 0.26, 1.60, standardKinds},
		{300_000, 0.225, 2.15, standardKinds},
		{1_000_000, 0.21, 4, standardKinds},
		{10_000_000, 0.205, 31, []queueKind{oldestFirst}},
		{1_000_000, 0.23, 5.50, []queueKind{fifoOf20}},
	} {
		t.Run(fmt.Sprintf("%.0f a day", tc.perDay), func(t *testing.T) {
			skipIfHeavy(t, tc.perDay > 1_000_000)
			t.Parallel()
			onSchedule(t, tc.kinds, 3, func(s *schedule) {
				s.start(poller.Route{Handler: takes(callTime)})
				s.live(tc.perDay, ticksFor(tc.perDay))
				measured(s, "requests a message", s.requestsAMessage(), 0.2, tc.requests)
				// The bill is for the traffic asked for, not for what chance sent.
				measured(s, "dollars a month", s.bill(), 1, tc.bill*max(1, s.daily(s.succeeded())/tc.perDay))
				measured(s, "99th percentile wait", s.wait99(), 0, 75*time.Second)
				s.checkEstimate(poller.Route{})
			})
		})
	}
}

func TestMaxDelayBoundsTheWait(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		perDay   float64
		delay    time.Duration
		requests float64
		kinds    []queueKind
	}{
		{1_000_000, 10 * time.Second, 0.22, standardKinds},
		{10_000_000, 10 * time.Second, 0.22, []queueKind{oldestFirst}},
		{1_000_000, 20 * time.Second, 0.21, []queueKind{oldestFirst}},
		{1_000_000, 30 * time.Second, 0.21, standardKinds},
		{100_000, 10 * time.Second, 0.4, standardKinds},
		{1_000_000, 10 * time.Second, 0.35, []queueKind{fifoOf20}},
	} {
		t.Run(fmt.Sprintf("%.0f a day within %v", tc.perDay, tc.delay), func(t *testing.T) {
			skipIfHeavy(t, tc.perDay > 1_000_000 || tc.delay > 10*time.Second)
			t.Parallel()
			onSchedule(t, tc.kinds, 3, func(s *schedule) {
				s.start(poller.Route{MaxDelay: tc.delay, Handler: takes(callTime)})
				s.live(tc.perDay, ticksFor(tc.perDay))
				measured(s, "requests a message", s.requestsAMessage(), 0.2, tc.requests)
				measured(s, "99th percentile wait", s.wait99(), 0, tc.delay)
				s.checkEstimate(poller.Route{MaxDelay: tc.delay})
			})
		})
	}
}

// A limit: with the slots over half busy, a sweep lasts long, and may come to its oldest message last.
func TestShuffledHeavyTrafficWaitsLonger(t *testing.T) {
	if !*long {
		t.Skip("needs -long")
	}
	for delay, longest := range map[time.Duration]time.Duration{0: 2 * time.Minute, 10 * time.Second: 20 * time.Second} {
		t.Run(delay.String(), func(t *testing.T) {
			onSchedule(t, []queueKind{shuffled}, 3, func(s *schedule) {
				s.start(poller.Route{MaxDelay: delay, Handler: takes(callTime)})
				s.live(10_000_000, ticksFor(10_000_000))
				measured(s, "99th percentile wait", s.wait99(), 0, longest)
			})
		})
	}
}

func TestEstimateHoldsForOtherWorkloads(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		perDay float64
		ticks  int
		kind   queueKind
		route  poller.Route
	}{
		"idle":              {0, 20, oldestFirst, poller.Route{}},
		"idle within 30s":   {0, 20, oldestFirst, poller.Route{MaxDelay: 30 * time.Second}},
		"sparse":            {720, 300, oldestFirst, poller.Route{}},
		"sparse within 10s": {5000, 100, oldestFirst, poller.Route{MaxDelay: 10 * time.Second}},
		"single deletes":    {300_000, 10, oldestFirst, poller.Route{SingleDeletes: true}},
		"one at a time":     {100_000, 20, oldestFirst, poller.Route{Concurrency: 1}},
		"fifty at once":     {1_000_000, 5, oldestFirst, poller.Route{Concurrency: 50}},
		"wide":              {100_000, 30, fifoWide, poller.Route{}},
		"narrow":            {100_000, 30, fifoOf20, poller.Route{}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onSchedule(t, []queueKind{tc.kind}, 3, func(s *schedule) {
				tc.route.Handler = takes(callTime)
				s.start(tc.route)
				s.live(tc.perDay, tc.ticks)
				s.checkEstimate(tc.route)
			})
		})
	}
}

func TestImpossibleDelayIsWarnedOfOnce(t *testing.T) {
	for delay, want := range map[time.Duration]int{5 * time.Second: 1, 10 * time.Second: 0} {
		inBubble(t, standard, func(f *fixture) {
			p := f.poller(poller.Route{MaxDelay: delay})
			f.tick(p, runLength)
			f.tick(p, runLength)
			equal(f, "warnings", strings.Count(f.logs.String(), "POLLER_MAX_DELAY cannot be kept"), want)
			between(f, "polls in two idle ticks", f.server.Count(receive), 4, 16)
		})
	}
}

func TestTickDrainsWhatWasWaitingHoweverFresh(t *testing.T) {
	onSchedule(t, allKinds, 3, func(s *schedule) {
		s.fault = func(c pollertest.Call) pollertest.Fault { return shortBatches(3)(c, 0) }
		s.start(poller.Route{Handler: takes(0)})
		for tick := range 2 {
			s.send(200)
			s.ticks(1)
			equal(s, "delivered", s.reports[tick].Succeeded, 200)
		}
	})
}

func TestRunAndIdleTimeoutGoOnPastCatchingUp(t *testing.T) {
	for name, run := range map[string]func(*fixture) int{
		"Run": func(f *fixture) int {
			report, err := f.poller(poller.Route{}).Run(f.Context())
			equal(f, "error", err, nil)
			return report.Routes[0].Succeeded
		},
		"IdleTimeout": func(f *fixture) int { return f.drain(poller.Route{IdleTimeout: 2 * time.Second}).Succeeded },
	} {
		inBubble(t, standard, func(f *fixture) {
			go func() {
				for range 100 {
					f.send("A")
					time.Sleep(200 * time.Millisecond)
				}
			}()
			equal(f, name, run(f), 100)
		})
	}
}

func TestUnevenCallsKeepTheirBatches(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		median         time.Duration
		requests, busy float64
	}{
		{50 * time.Millisecond, 0.22, 0.9},
		{300 * time.Millisecond, 0.22, 0.9},
		{time.Second, 0.3, 0.85},
		{3 * time.Second, 0.3, 0.85},
	} {
		t.Run(tc.median.String(), func(t *testing.T) {
			skipIfHeavy(t, tc.median != time.Second)
			t.Parallel()
			onSchedule(t, []queueKind{oldestFirst, fifoWide}, 3, func(s *schedule) {
				ticks := min(int(tc.median/(50*time.Millisecond)), 30)
				s.send(ticks * int(10*time.Minute/tc.median))
				s.start(poller.Route{Handler: func(ctx context.Context, m poller.Message) error {
					logNormal := math.Exp(0.5 * seeded(1, numberOf(m)).NormFloat64())
					return takes(time.Duration(float64(tc.median)*logNormal))(ctx, m)
				}})
				s.ticks(ticks)
				measured(s, "requests a message", s.requestsAMessage(), 0.2, tc.requests)
				measured(s, "slots busy", s.busy.Seconds()/(10*runLength.Seconds()*float64(ticks)), tc.busy, 1)
				equal(s, "dead letters", s.dead.Len(), 0)
				each := func(of func(poller.Requests) int) float64 {
					return float64(s.sum(func(r poller.RouteReport) int { return of(r.Requests) })) / float64(s.succeeded())
				}
				s.Logf("receives %.3f, deletes %.3f, visibility %.3f", each(func(r poller.Requests) int { return r.Receive }),
					each(func(r poller.Requests) int { return r.Delete }), each(func(r poller.Requests) int { return r.Visibility }))
			})
		})
	}
}

func TestEmptyRoutesLeaveTheByteBudgetToABusyOne(t *testing.T) {
	t.Parallel()
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 25_000)...)
		cfg := poller.Config{SQS: f.server, MaxHeldBytes: 64 << 20, Logger: slog.New(slog.DiscardHandler)}
		for i := range 10 {
			queue := f.queue
			if i > 0 {
				queue = f.server.AddQueue(pollertest.QueueConfig{Name: fmt.Sprint("empty", i)})
			}
			cfg.Routes = append(cfg.Routes, poller.Route{Queue: queue.URL(), Concurrency: 100, IdleTimeout: time.Minute, Handler: takes(20 * time.Millisecond)})
		}
		measured(f, "messages a second", f.tick(f.build(cfg), 5*time.Second).Succeeded/4, 3500, 5000)
	})
}
