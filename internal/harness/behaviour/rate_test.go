package behaviour

import (
	"fmt"
	"testing"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

func per(messages int, period time.Duration) poller.Rate {
	return poller.Rate{Messages: messages, Per: period}
}

// busiest is the most starts in any span of the given length, ends included.
func (f *fixture) busiest(span time.Duration) (most int) {
	first := 0
	for i, s := range f.starts {
		for s.at.Sub(f.starts[first].at) > span {
			first++
		}
		most = max(most, i-first+1)
	}
	return most
}

func TestRateIsKeptAndSustainedCheaply(t *testing.T) {
	for _, queue := range []pollertest.QueueConfig{standard, fifo} {
		for _, batch := range []bool{false, true} {
			t.Run(fmt.Sprint(queue.Name, " batch=", batch), func(t *testing.T) {
				inBubble(t, queue, func(f *fixture) {
					f.send(numbered("ABCDEFGHIJ", 200)...)
					route := poller.Route{RateLimit: per(20, time.Second), Handler: takes(30 * time.Millisecond)}
					if batch {
						route.Handler, route.BatchHandler = nil, f.batched(takes(3*time.Millisecond))
					}
					r := f.drain(route)
					requests := float64(r.Requests.Receive+r.Requests.Delete+r.Requests.Visibility+r.Requests.Other) / float64(r.Succeeded)
					f.Logf("%d messages, at most %d in a second, %.3f requests each", r.Succeeded, f.busiest(time.Second), requests)
					between(f, "most in a second", f.busiest(time.Second), 20, 21)
					between(f, "succeeded in 59 s", r.Succeeded, 1140, 1180)
					equal(f, "received", r.Received, r.Succeeded)
					between(f, "requests a message", requests, 0.2, 0.25)
				})
			})
		}
	}
}

func TestRateHoldsAcrossBackToBackRuns(t *testing.T) {
	for _, rate := range []poller.Rate{per(5, time.Second), per(1, time.Second), per(20, time.Minute)} {
		inBubble(t, redriveAfter(1, standard), func(f *fixture) {
			f.send(numbered("A", 500)...)
			for range 4 {
				r := f.tick(f.poller(poller.Route{RateLimit: rate, Handler: takes(20 * time.Millisecond)}), 7300*time.Millisecond)
				between(f, "succeeded", r.Succeeded, max(r.Received, 1), r.Received)
			}
			spacing := rate.Per / time.Duration(rate.Messages)
			equal(f, "most within one spacing", f.busiest(spacing*9/10), 1)
			equal(f, "dead letters", f.dead.Len(), 0)
		})
	}
}

func TestSlowRateIsKeptOverHoursOfColdTicks(t *testing.T) {
	for _, perHour := range []int{1, 7, 60, 90, 400} {
		inBubble(t, standard, func(f *fixture) {
			const hours = 3
			f.send(numbered("A", 2*hours*perHour)...)
			time.Sleep(17 * time.Second)
			for tick := range hours * 60 {
				due := time.Now()
				time.Sleep(time.Duration(tick%3) * 300 * time.Millisecond)
				event := fmt.Sprintf(`{"source": "aws.events", "time": %q}`, due.Format(time.RFC3339))
				r, err := f.try(f.poller(poller.Route{RateLimit: per(perHour, time.Hour)}), 58*time.Second, event)
				equal(f, "error", err, nil)
				equal(f, "received", r.Received, r.Succeeded)
				time.Sleep(time.Until(due.Add(time.Minute)))
			}
			between(f, "started", len(f.starts), hours*perHour*9/10, hours*perHour)
			between(f, "most in an hour", f.busiest(time.Hour), 1, perHour+1)
		})
	}
}

func TestRepeatedTickDoesNotRepeatItsOneMessage(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send("A1", "A2")
		p := f.poller(poller.Route{RateLimit: per(1, time.Minute)})
		equal(f, "received", []int{f.tick(p, 3*time.Second).Received, f.tick(p, 3*time.Second).Received}, []int{1, 0})
	})
}

func TestSlowRateOutsideAScheduleStartsAtOnce(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 3)...)
		began := time.Now()
		_, err := f.poller(poller.Route{RateLimit: per(5, time.Hour)}).Run(f.Context())
		equal(f, "error", err, nil)
		between(f, "wait for the first", f.starts[0].at.Sub(began), 0, time.Second)
		between(f, "time to the third", f.starts[2].at.Sub(began), 24*time.Minute, 24*time.Minute+time.Second)
	})
}

func TestRateThatTheRunIsTooShortForIsRefused(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		_, err := f.try(f.poller(poller.Route{RateLimit: per(2, time.Minute)}), 3*time.Second, "{}")
		errorHas(f, err, "POLLER_RATE_LIMIT", "cannot be kept")
		equal(f, "requests", f.asked, map[string]int{})
	})
}

func TestBatchHandlersRateOnShortBatches(t *testing.T) {
	// Calls of mixed sizes wait for room in the second, which costs some of the rate.
	for _, tc := range []struct{ smallest, largest, percent int }{{5, 5, 88}, {2, 2, 88}, {3, 10, 75}} {
		inBubble(t, standard, func(f *fixture) {
			f.send(numbered("A", 3000)...)
			f.fault = func(_ pollertest.Call, n int) pollertest.Fault {
				return pollertest.Fault{Limit: tc.smallest + seeded(1, n).IntN(tc.largest-tc.smallest+1)}
			}
			r := f.drain(poller.Route{BatchHandler: f.batched(takes(time.Millisecond)), RateLimit: per(20, time.Second)})
			between(f, "succeeded in 59 s", r.Succeeded, 1180*tc.percent/100, 1180)
			between(f, "most in a second", f.busiest(time.Second), 10, 20)
		})
	}
}

func TestTickThatHadItsOneMessageIsIdle(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send("A")
		r := f.drain(poller.Route{RateLimit: poller.Rate{Messages: 60, Per: time.Hour}})
		equal(f, "stop", r.StopReason, "idle")
	})
}

func TestSlowRateDoesNotWaitOnAnEmptyQueue(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		cfg := f.config(poller.Route{RateLimit: poller.Rate{Messages: 6, Per: time.Hour}})
		cfg.ScheduleInterval = 15 * time.Minute
		time.Sleep(time.Second)
		began := time.Now()
		f.tick(f.build(cfg), 14*time.Minute)
		between(f, "billed", time.Since(began), 0, 2*time.Second)
	})
}
