package behaviour

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/poller/poller"
)

const defaultSlots = 10

// A meteredAPI takes so many calls in each window, and says how many are left. It counts
// a call some way into it, so answers overtake each other.
type meteredAPI struct {
	size            int
	window, callFor time.Duration

	mu             sync.Mutex
	random         *rand.Rand
	resetAt        time.Time
	left           int
	taken, refused int
}

func newMeteredAPI(size int, window, callFor time.Duration) *meteredAPI {
	return &meteredAPI{size: size, window: window, callFor: callFor, random: rand.New(rand.NewPCG(1, 2))}
}

func (a *meteredAPI) handle(ctx context.Context, _ poller.Message) error {
	a.travel()
	left, resetAt, err := a.count()
	a.travel()
	poller.ReportQuota(ctx, left, time.Until(resetAt))
	return err
}

func (a *meteredAPI) travel() {
	a.mu.Lock()
	d := time.Duration(a.random.Int64N(int64(a.callFor)))
	a.mu.Unlock()
	time.Sleep(d)
}

func (a *meteredAPI) count() (left int, resetAt time.Time, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if now := time.Now(); !now.Before(a.resetAt) {
		a.left, a.resetAt = a.size, now.Truncate(a.window).Add(a.window)
	}
	if a.left == 0 {
		a.refused++
		return 0, a.resetAt, poller.Unavailable(errors.New("quota spent"))
	}
	a.left, a.taken = a.left-1, a.taken+1
	return a.left, a.resetAt, nil
}

// keptTo is for after the calls have ended.
func (a *meteredAPI) keptTo(t testing.TB, length time.Duration, leastUsed float64, mostRefused int) {
	t.Helper()
	measured(t, "share of the quota used", float64(a.taken)/float64(a.size)/float64(length/a.window), leastUsed, 1)
	measured(t, "refusals", a.refused, 0, mostRefused)
}

func TestAnnouncedQuotaIsUsedAndNotExceeded(t *testing.T) {
	t.Parallel()
	for name, run := range map[string]func(*schedule, poller.Route){
		"scheduled": func(s *schedule, route poller.Route) { s.ticksFor(3*time.Hour, 90*time.Minute, route) },
		"served": func(s *schedule, route poller.Route) {
			defer s.serve(route)()
			time.Sleep(3*time.Hour - time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onSchedule(t, unlessLong(oldestFirst), 3, func(s *schedule) {
				s.send(15_200)
				api := newMeteredAPI(5000, time.Hour, callTime)
				run(s, poller.Route{Handler: api.handle})
				api.keptTo(s, 3*time.Hour, 0.9, defaultSlots)
				equal(s, "dead letters", s.dead.Len(), 0)
				if name == "scheduled" {
					measured(s, "requests a message", s.requestsAMessage(), 0.2, 0.3)
					measured(s, "time of a tick in the pause", s.took[30], 0, time.Second)
					equal(s, "what holds it back", s.reports[30].HeldBack, "limit")
				}
			})
		})
	}
}

func TestQuotasOfAnySizeHold(t *testing.T) {
	t.Parallel()
	draws := uint64(8)
	if *long {
		draws = 200
	}
	for seed := range draws {
		random := rand.New(rand.NewPCG(seed, 0))
		window := []time.Duration{time.Second, 5 * time.Second, 10 * time.Second, time.Minute}[random.IntN(4)]
		size, callFor := 1+random.IntN(40), time.Millisecond+time.Duration(random.Int64N(int64(window/10)))
		t.Run(fmt.Sprint(size, " in ", window, ", calls of ", callFor), func(t *testing.T) {
			t.Parallel()
			onSchedule(t, []queueKind{allKinds[random.IntN(len(allKinds))]}, 3, func(s *schedule) {
				s.send(21 * size)
				api := newMeteredAPI(size, window, callFor)
				stop := s.serve(poller.Route{Handler: api.handle})
				time.Sleep(20*window - time.Millisecond)
				stop()
				api.keptTo(s, 20*window, 0.9, defaultSlots)
				equal(s, "dead letters", s.dead.Len(), 0)
			})
		})
	}
}

func TestCallsThatOutlastTheWindowAreNotHeldToIt(t *testing.T) {
	onSchedule(t, []queueKind{oldestFirst}, 3, func(s *schedule) {
		s.send(1300)
		api := newMeteredAPI(10, time.Second, 5*time.Second)
		stop := s.serve(poller.Route{Handler: api.handle, Concurrency: 40}) // eight a second
		time.Sleep(2 * time.Minute)
		stop()
		measured(s, "calls a second", float64(api.taken)/120, 6, 10)
	})
}

func TestColdTicksUnderASpentQuotaDeadLetterNothing(t *testing.T) {
	onSchedule(t, unlessLong(oldestFirst), 5, func(s *schedule) {
		s.send(250)
		api := newMeteredAPI(100, time.Hour, callTime)
		s.cold = &poller.Route{Handler: api.handle}
		s.ticks(150)
		equal(s, "dead letters", s.dead.Len(), 0)
		measured(s, "refusals a tick", float64(api.refused)/150, 0, defaultSlots)
	})
}

func TestQuotaBelongsToTheSharedLimit(t *testing.T) {
	withVendor(t, func(v *vendor) {
		api := newMeteredAPI(50, time.Minute, callTime)
		v.queue("a", 300)
		late := v.queue("b", 0)
		stop := v.caller(0, poller.Route{Queue: "a", SharedLimit: "vendor", Handler: api.handle}, poller.Route{Queue: "b", SharedLimit: "vendor", Handler: api.handle}).serve(v.T)
		v.sleepUntil(30 * time.Second)
		fill(late, 300)
		v.sleepUntil(5*time.Minute - time.Second)
		stop()
		api.keptTo(v, 5*time.Minute, 1, 0)
	})
}

func TestQuotaAndPauseBelongToTheKey(t *testing.T) {
	for _, limit := range []string{"", "vendor"} {
		t.Run("shared limit "+limit, func(t *testing.T) {
			withVendor(t, func(v *vendor) {
				api, q := newMeteredAPI(20, time.Minute, callTime), v.queue("jobs", 0)
				route := poller.Route{Queue: "jobs", SharedLimit: limit, RateLimit: tenASecond, KeyFunc: func(m poller.Message) string { return m.Body }}
				route.Handler = func(ctx context.Context, m poller.Message) error {
					switch m.Key {
					case "metered":
						return api.handle(ctx, m)
					case "paused":
						return poller.Unavailable(poller.RetryAfter(time.Minute))
					}
					return v.handle(ctx, m)
				}
				for range 100 {
					q.Send("metered")
					q.Send("paused")
				}
				stop := v.caller(0, route).serve(v.T)
				for range 170 {
					q.Send("free")
					time.Sleep(time.Second)
				}
				stop()
				api.keptTo(v, 3*time.Minute, 1, 0)
				equal(v, "the other key's calls, in each minute", [2]int{len(v.within(0, time.Minute)), len(v.within(time.Minute, 2*time.Minute))}, [2]int{60, 60})
			})
		})
	}
}

func TestNonsensicalQuotaIsIgnored(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("a", 30)...)
		report := f.drain(poller.Route{Handler: func(ctx context.Context, _ poller.Message) error {
			poller.ReportQuota(ctx, -1, time.Hour)
			poller.ReportQuota(ctx, 0, 26*time.Hour)
			poller.ReportQuota(ctx, 0, -time.Hour)
			poller.ReportQuota(context.Background(), 0, time.Hour) //nolint:contextcheck // no call's
			return nil
		}})
		equal(f, "succeeded", report.Succeeded, 30)
	})
}
