package behaviour

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/poller/poller"
)

func TestKeysBacklogRunsInOrderOfArrivalAtItsLimit(t *testing.T) {
	t.Parallel()
	onSchedule(t, []queueKind{oldestFirst, fifoWide}, 3, func(s *schedule) {
		t := newTenancy(s)
		t.sendFor(floodTenant, 1000)
		t.sendFor(firstHealthy, 1)
		route := t.route()
		route.KeyRateLimit = poller.Rate{Messages: floodLimit, Per: time.Second}
		s.start(route)
		s.ticks(4)
		t.wantAllDelivered()
		for place, n := range t.delivered[floodTenant] { // ten polls may answer at once, in any order
			between(s, "a message's place", place, n-100, n+100)
		}
		measured(s, "the wait of the message behind it", t.othersWait(100), 0, 2*time.Second)
		measured(s, "the first tick's messages", s.reports[0].Succeeded, 265, 272)
		measured(s, "requests a message", s.requestsAMessage(), 0.3, 0.5)
		equal(s, "stop reason", s.reports[0].StopReason, poller.StopDeadline)
		late := s.reports[0].LateKeys
		equal(s, "late keys", *late, poller.LateKeys{Count: 1, Worst: []poller.LateKey{
			{Key: "1", HeldBack: "limit", Waiting: 1001 - s.reports[0].Succeeded, OldestSeconds: 53},
		}})
		equal(s, "late keys at the end", s.reports[3].LateKeys, nil)
	})
}

func TestKeysRateCanChangeWhileItsBacklogWaits(t *testing.T) {
	onSchedule(t, []queueKind{oldestFirst}, 3, func(s *schedule) {
		t := newTenancy(s)
		t.sendFor(floodTenant, 200)
		route := t.route()
		route.KeyRateFunc = func(string) poller.Rate {
			if s.age() < 5*time.Minute {
				return poller.Rate{Messages: 1, Per: time.Minute}
			}
			return poller.Rate{}
		}
		stop := s.serve(route)
		time.Sleep(5*time.Minute - time.Second)
		equal(s, "delivered at the first rate", 200-s.queue.Len(), 5)
		time.Sleep(10 * time.Second)
		stop()
		t.wantAllDelivered()
	})
}

func TestBacklogPastTheByteBudgetIsReleasedInItsTurn(t *testing.T) {
	t.Parallel()
	for name, served := range map[string]bool{"served": true, "scheduled": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onSchedule(t, standardKinds, 3, func(s *schedule) {
				t := newTenancy(s)
				t.flood, s.maxHeldBytes = rate.NewLimiter(floodLimit, floodLimit), 400_000 // the bodies of about 130
				t.sendFor(floodTenant, 1500)
				if served {
					stop := s.serve(t.route())
					time.Sleep(7 * time.Minute)
					stop()
				} else {
					s.start(t.route())
					s.ticks(7)
				}
				t.wantAllDelivered()
			})
		})
	}
}

// busiest is the most calls that each key has had at once.
type busiest struct {
	mu            sync.Mutex
	running, most map[string]int
}

func (b *busiest) handle(ctx context.Context, m poller.Message) error {
	count := func(n int) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.running[m.Key] += n
		b.most[m.Key] = max(b.most[m.Key], b.running[m.Key])
	}
	count(1)
	defer count(-1)
	return takes(500*time.Millisecond)(ctx, m)
}

func TestKeysShareOfTheSlots(t *testing.T) {
	for name, tc := range map[string]struct {
		bodies         []string
		keyConcurrency int
		most           map[string]int
	}{
		"alone":             {[]string{`{"t": "a"}`}, 0, map[string]int{"a": 10}},
		"without the field": {[]string{`{}`, "no JSON", `{"t": []}`}, 0, map[string]int{"": 10}},
		"beside another":    {[]string{`{"t": "a"}`, `{"t": 7}`}, 0, map[string]int{"a": 4, "7": 4}},
		"as set":            {[]string{`{"t": "a"}`, `{"t": 7}`}, 2, map[string]int{"a": 2, "7": 2}},
	} {
		t.Run(name, func(t *testing.T) {
			onSchedule(t, []queueKind{oldestFirst}, 3, func(s *schedule) {
				for n := range 120 {
					s.queue.Send(tc.bodies[n%len(tc.bodies)])
				}
				b := busiest{running: map[string]int{}, most: map[string]int{}}
				s.start(poller.Route{Key: "{body.t}", KeyConcurrency: tc.keyConcurrency, Handler: b.handle})
				s.ticks(1)
				equal(s, "delivered", s.succeeded(), 120)
				equal(s, "keys", len(b.most), len(tc.most))
				for key, most := range tc.most { // the last to finish may have one more
					between(s, "calls at once of "+key, b.most[key], most, most+min(1, len(tc.most)-1, 1-min(tc.keyConcurrency, 1)))
				}
			})
		})
	}
}

func TestBadMessageIsJudgedAgainstItsOwnKey(t *testing.T) {
	t.Parallel()
	onSchedule(t, []queueKind{oldestFirst}, 2, func(s *schedule) {
		// Message 0 is its key's only one. Message 1 shares its key with others, which pass.
		s.start(poller.Route{
			KeyFunc: func(m poller.Message) string { return fmt.Sprint(min(numberOf(m), 1)) },
			Handler: failing(errRefused, "0", "1"),
		})
		s.trickle(120)
		equal(s, "dead letters", bodiesIn(s.dead), []string{"1"})
		equal(s, "stop reason", s.reports[119].StopReason, poller.StopIdle)
	})
}

// byNumber deals messages round so many keys.
func byNumber(keys int) func(poller.Message) string {
	return func(m poller.Message) string { return fmt.Sprint(numberOf(m) % keys) }
}

func TestOutageOfEveryKeyIsTheRoutes(t *testing.T) {
	skipIfHeavy(t, true)
	t.Parallel()
	for _, keys := range []int{2, 50, 1_000_000} {
		for name, answer := range map[string]error{"refused": errRefused, "failing": errBoom} {
			t.Run(fmt.Sprint(keys, " keys ", name), func(t *testing.T) {
				t.Parallel()
				onSchedule(t, []queueKind{shuffled}, 3, func(s *schedule) {
					s.send(2000)
					s.start(poller.Route{KeyFunc: byNumber(keys), Handler: s.failsUntil(20*time.Minute, answer)})
					s.ticks(20)
					for i, r := range s.reports {
						if r.StopReason != poller.StopUnavailable || r.HeldBack != "outage" || keys > 2 && r.Received > 500 {
							s.Fatalf("tick %d: %+v", i, r)
						}
					}
					s.Logf("requests a tick: %d; mean tick: %v", s.requests()/20, s.meanTick())
					s.ticks(3)
					equal(s, "dead letters", s.dead.Len(), 0)
					equal(s, "delivered", s.succeeded(), 2000)
				})
			})
		}
	}
}

func TestLimitThatKeysShareIsLearnt(t *testing.T) {
	t.Parallel()
	counts := []int{3, 50}
	if *long {
		counts = []int{1, 3, 10, 14, 25, 50, 200, 1_000_000}
	}
	for _, keys := range counts {
		t.Run(fmt.Sprint(keys, " keys"), func(t *testing.T) {
			t.Parallel()
			onSchedule(t, []queueKind{shuffled}, 3, func(s *schedule) {
				s.send(6000)
				target := &api{limit: tokenBucket(20, 20)(), takes: uneven(rand.New(rand.NewPCG(1, 1)), 0.5)}
				s.start(poller.Route{KeyFunc: byNumber(keys), Handler: target.handle})
				s.ticks(5)
				measured(s, "share of the limit used", s.speed(20), 0.8, 1.05)
				measured(s, "share of calls refused", target.refusedShare(), 0, 0.15)
				equal(s, "dead letters", s.dead.Len(), 0)
			})
		})
	}
}

func TestKeysWithLimitsOfTheirOwnAreNotTakenToShareOne(t *testing.T) {
	t.Parallel()
	leastShare := map[int]float64{8: 0.8}
	if *long { // so many that meet their limits at once are taken to share one, as docs/tenants.md says
		leastShare[24], leastShare[60] = 0.8, 0.25
	}
	for keys, least := range leastShare {
		t.Run(fmt.Sprint(keys, " keys"), func(t *testing.T) {
			t.Parallel()
			onSchedule(t, []queueKind{shuffled}, 3, func(s *schedule) {
				targets, all := map[string]*api{}, 0
				for key := range keys {
					limit := []int{1, 2, 2, 10}[key%4]
					targets[fmt.Sprint(key)], all = &api{limit: tokenBucket(float64(limit), limit)()}, all+limit
					for range 180 * limit {
						s.queue.SendGroup(fmt.Sprint(key), "0")
					}
				}
				s.maxHeldBytes = 256 << 20
				s.start(poller.Route{Key: "{message.group}", Concurrency: 25, Handler: func(ctx context.Context, m poller.Message) error { return targets[m.Key].handle(ctx, m) }})
				s.ticks(3)
				measured(s, "share of the limits used", s.speed(float64(all)), least, 1.05)
				measured(s, "share of calls refused", float64(s.refusals())/float64(s.refusals()+s.succeeded()), 0, 0.15)
			})
		})
	}
}

func TestReportSaysWhatHoldsTheRouteBack(t *testing.T) {
	limited := &api{limit: tokenBucket(5, 5)()}
	for want, route := range map[string]poller.Route{
		"":       {Handler: takes(callTime)},
		"limit":  {Handler: takes(callTime), RateLimit: poller.Rate{Messages: 2, Per: time.Second}},
		"pace":   {Handler: limited.handle},
		"slots":  {Handler: takes(time.Hour)},
		"outage": {Handler: answers(func(poller.Message) error { return errRefused })},
		"hours":  {Handler: takes(callTime), ActiveHours: "12:00-13:00 UTC"},
	} {
		t.Run(want, func(t *testing.T) {
			onSchedule(t, []queueKind{oldestFirst}, 3, func(s *schedule) {
				s.send(1000)
				s.start(route)
				s.ticks(1)
				equal(s, "held back", s.reports[0].HeldBack, want)
			})
		})
	}
}

// It measures the heap, so it does not run beside other tests.
func TestMemoryIsFlatOverManyKeys(t *testing.T) {
	if !*long {
		t.Skip("it takes a million messages")
	}
	onSchedule(t, []queueKind{oldestFirst}, 3, func(s *schedule) {
		s.start(poller.Route{KeyFunc: byNumber(1_000_000), Concurrency: 100, Handler: takes(callTime)})
		var heaps []uint64
		for range 20 {
			s.send(50_000)
			s.ticks(1)
			s.waits = nil
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			heaps = append(heaps, stats.HeapAlloc>>20)
		}
		equal(s, "delivered", s.succeeded(), 1_000_000)
		s.Logf("the heap after each 50,000 keys, in MiB: %v", heaps)
		measured(s, "its growth, in MiB", int(slices.Max(heaps[10:]))-int(slices.Max(heaps[:10])), -100, 4)
	})
}
