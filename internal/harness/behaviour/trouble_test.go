package behaviour

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/poller/poller"
)

var (
	long  = flag.Bool("long", false, "run the tests on a schedule with every kind of queue, and at full length")
	heavy = flag.Bool("heavy", false, "also run the cases that take seconds each")
)

func runsHeavy() bool { return *heavy || *long }

func skipIfHeavy(t *testing.T, isHeavy bool) {
	t.Helper()
	if isHeavy && !runsHeavy() {
		t.Skip("needs -heavy")
	}
}

var errRefused = poller.Unavailable(errBoom)

// answers is a target that needs callTime to succeed, and a fifth of it to fail.
func answers(fail func(poller.Message) error) poller.Handler {
	return func(ctx context.Context, m poller.Message) error {
		if err := fail(m); err != nil {
			time.Sleep(callTime / 5)
			return err
		}
		return takes(callTime)(ctx, m)
	}
}

// failsUntil fails every call until the schedule is so old.
func (s *schedule) failsUntil(age time.Duration, err error) poller.Handler {
	return answers(func(poller.Message) error {
		if s.age() < age {
			return err
		}
		return nil
	})
}

func TestEightHoursOfOutageDeadLetterNothing(t *testing.T) {
	t.Parallel()
	for _, waiting := range []int{1, 50, 1000} {
		t.Run(fmt.Sprint(waiting, " waiting"), func(t *testing.T) {
			t.Parallel()
			onSchedule(t, unlessLong(shuffled, fifoOf20), 5, func(s *schedule) {
				s.send(waiting)
				s.start(poller.Route{Handler: s.failsUntil(8*time.Hour, errRefused)})
				s.ticks(8 * 60)
				for i, r := range s.reports {
					if r.StopReason != poller.StopUnavailable || r.Received > 40 {
						s.Fatalf("tick %d: %+v", i, r)
					}
				}
				measured(s, "longest tick", slices.Max(s.took), 0, 15150*time.Millisecond)
				measured(s, "requests a tick", float64(s.requests())/480, 0, 10)
				s.ticks(1)
				equal(s, "delivered by the first tick after it", s.succeeded(), waiting)
				equal(s, "dead letters", s.dead.Len(), 0)
			})
		})
	}
}

func TestBadDeployDeadLettersNothing(t *testing.T) {
	t.Parallel()
	onSchedule(t, allKinds, 3, func(s *schedule) {
		s.send(5000)
		s.start(poller.Route{Handler: s.failsUntil(10*time.Minute, errBoom)})
		s.ticks(10)
		equal(s, "stop reason", s.reports[9].StopReason, poller.StopUnavailable)
		s.ticks(2)
		equal(s, "dead letters", s.dead.Len(), 0)
		equal(s, "delivered", s.succeeded(), 5000)
	})
}

// API Gateway gives 502, a refusal, when its function throws on a message, and
// 500, a plain failure, when Lambda throttles it.
func TestStatusIsOnlyAHint(t *testing.T) {
	t.Parallel()
	onSchedule(t, standardKinds, 3, func(s *schedule) {
		s.start(poller.Route{Handler: answers(func(m poller.Message) error {
			switch {
			case 2*time.Minute <= s.age() && s.age() < 8*time.Minute:
				return errBoom
			case numberOf(m) == 7:
				return errRefused
			}
			return nil
		})})
		for range 14 {
			s.send(300)
			s.ticks(1)
		}
		equal(s, "delivered", s.succeeded(), 14*300-1)
		s.trickle(90)
		equal(s, "dead letters", bodiesIn(s.dead), []string{"7"})
	})
}

func TestFailuresAreNoOutageIfThatIsTurnedOff(t *testing.T) {
	onSchedule(t, []queueKind{oldestFirst}, 2, func(s *schedule) {
		s.send(300)
		s.start(poller.Route{OutageFailures: -1, Handler: s.failsUntil(time.Hour, errBoom)})
		s.ticks(3)
		equal(s, "dead letters", s.dead.Len(), 300)
	})
}

func TestBadMessagesDoNotStallTheQueue(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		bad   func(n int) bool
		count int
		err   error
	}{
		"the first 30 refused": {func(n int) bool { return n < 30 }, 30, errRefused},
		"one in ten refused":   {func(n int) bool { return n < 2000 && n%10 == 9 }, 200, errRefused},
		"one refused":          {func(n int) bool { return n == 1900 }, 1, errRefused},
		"the first 120 fail":   {func(n int) bool { return n < 120 }, 120, errBoom},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onSchedule(t, []queueKind{oldestFirst, shuffled, fifoWide}, 3, func(s *schedule) {
				s.send(2000)
				s.start(poller.Route{Handler: answers(func(m poller.Message) error {
					if tc.bad(numberOf(m)) {
						return tc.err
					}
					return nil
				})})
				s.ticks(5)
				equal(s, "healthy ones delivered in five ticks", s.succeeded(), 2000-tc.count)
				s.trickle(100)
				equal(s, "later arrivals delivered", s.succeeded(), s.sent-tc.count)
				equal(s, "stop reason", s.reports[len(s.reports)-1].StopReason, poller.StopIdle)
				equal(s, "dead letters", s.dead.Len(), tc.count)
			})
		})
	}
}

func TestBlipsCostLittleSpeed(t *testing.T) {
	skipIfHeavy(t, true)
	t.Parallel()
	onSchedule(t, standardKinds, 3, func(s *schedule) {
		s.send(23_000)
		s.start(poller.Route{Handler: answers(func(poller.Message) error {
			if (s.age()+7*time.Second)%(20*time.Second) < 300*time.Millisecond {
				return errRefused
			}
			return nil
		})})
		s.ticks(2)
		measured(s, "share of full speed", s.speed(fullSpeed), 0.935, 1)
		equal(s, "dead letters", s.dead.Len(), 0)
	})
}

// oneIn is true at random, but the same in every test run for the same call number.
func oneIn(n int) func() bool {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, uint64(n)))
	return func() bool {
		mu.Lock()
		defer mu.Unlock()
		return random.IntN(n) == 0
	}
}

func TestRandomRefusalsAreNotTakenForALimit(t *testing.T) {
	t.Parallel()
	for n, speed := range map[int]float64{2: 0.65, 20: 0.9} {
		t.Run(fmt.Sprint("one in ", n), func(t *testing.T) {
			skipIfHeavy(t, n > 2)
			t.Parallel()
			onSchedule(t, standardKinds, 3, func(s *schedule) {
				s.send(33_000)
				refuses := oneIn(n)
				s.start(poller.Route{Handler: answers(func(poller.Message) error {
					if refuses() {
						return errRefused
					}
					return nil
				})})
				s.ticks(3)
				measured(s, "share of full speed", s.speed(fullSpeed), speed, 1)
				equal(s, "dead letters", s.dead.Len(), 0)
			})
		})
	}
}

func TestCallsCutByTheRunsEndSpendNoReceive(t *testing.T) {
	t.Parallel()
	onSchedule(t, standardKinds, 3, func(s *schedule) {
		s.send(25_000)
		var again atomic.Int64
		s.start(poller.Route{Handler: func(ctx context.Context, m poller.Message) error {
			if numberOf(m)%20 != 0 {
				return takes(callTime)(ctx, m)
			}
			if m.ReceiveCount > 2 {
				again.Add(1)
			}
			return takes(30*time.Second)(ctx, m)
		}})
		s.ticks(60)
		equal(s, "dead letters", s.dead.Len(), 0)
		equal(s, "slow calls on their last receive", again.Load(), 0)
		// Some 250 get through if slow messages are left to be dead-lettered.
		measured(s, "messages a tick", s.succeeded()/60, 175, 400)
	})
}

func TestHungFIFOCallCostsItsGroupNothing(t *testing.T) {
	t.Parallel()
	for name, hang := range map[string]func(context.Context, time.Duration) error{
		"ignoring its context": func(_ context.Context, d time.Duration) error { time.Sleep(d); return nil },
		"heeding it":           func(ctx context.Context, d time.Duration) error { return takes(d)(ctx, poller.Message{}) },
	} {
		t.Run(name, func(t *testing.T) {
			onSchedule(t, []queueKind{fifoOf20}, 3, func(s *schedule) {
				s.start(poller.Route{Handler: func(ctx context.Context, m poller.Message) error {
					if left := 20*time.Minute - s.age(); numberOf(m) == 0 && left > 0 {
						return hang(ctx, left)
					}
					return takes(callTime)(ctx, m)
				}})
				s.send(300)
				for range 40 {
					s.send(20)
					s.ticks(1)
				}
				equal(s, "dead letters", s.dead.Len(), 0)
				equal(s, "left in the queue", s.queue.Len(), 0)
			})
		})
	}
}
