package behaviour

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

var errBoom = errors.New("boom")

func TestSingleDeleteIsAwaitedByItsWorker(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send("A1", "A2")
		f.drain(poller.Route{SingleDeletes: true, Concurrency: 1})
		equal(f, "time between calls", f.starts[1].at.Sub(f.starts[0].at), latency)
	})
}

func TestCycleThatEndsInAFailureFlushesAtOnce(t *testing.T) {
	for _, err := range []error{errBoom, poller.RetryAfter(time.Minute), errors.Join(errRefused, poller.RetryAfter(time.Minute))} {
		inBubble(t, standard, func(f *fixture) {
			f.send(numbered("A", 10)...)
			f.drain(poller.Route{Concurrency: 1, Handler: failing(err, "A10")})
			equal(f, "wait for the delete", f.callsTo(deleteBatch)[0].Time.Sub(f.starts[9].at), latency/2)
			equal(f, "left", bodiesIn(f.queue), []string{"A10"})
		})
	}
}

func TestSlowHandlerDelaysOtherGroupsByTheLingerOnly(t *testing.T) {
	inBubble(t, fifo, func(f *fixture) {
		f.send("A1", "B1", "B2", "C1")
		f.drain(poller.Route{Handler: func(ctx context.Context, m poller.Message) error {
			if m.Body == "A1" {
				return takes(5*time.Second)(ctx, m)
			}
			return nil
		}})
		deletes := f.callsTo(deleteBatch)
		equal(f, "entries", []int{len(deletes), len(deletes[0].Entries)}, []int{2, 3})
		equal(f, "wait for the delete", deletes[0].Time.Sub(f.starts[0].at), 50*time.Millisecond+latency/2)
	})
}

func TestLingerWaitsForAGroupsLastMessage(t *testing.T) {
	inBubble(t, fifo, func(f *fixture) {
		f.send(numbered("A", 10)...)
		f.drain(poller.Route{Handler: takes(200 * time.Millisecond)})
		equal(f, "deletes", f.server.Count(deleteBatch), 1)
	})
}

func TestSteadyRunFinishesEverythingThatItReceived(t *testing.T) {
	for _, concurrency := range []int{1, 3, 10, 15, 50} {
		for _, each := range []time.Duration{7 * time.Millisecond, 50 * time.Millisecond, 330 * time.Millisecond, 1500 * time.Millisecond} {
			for _, timeout := range []time.Duration{3 * time.Second, 20 * time.Second} {
				possible := concurrency * int((timeout-1100*time.Millisecond)/each)
				if possible < 10 || possible > 15_000 { // a cold first receive always asks for ten
					continue
				}
				t.Run(fmt.Sprint(concurrency, "x", each, "/", timeout), func(t *testing.T) {
					inBubble(t, standard, func(f *fixture) {
						f.send(numbered("A", 2*possible+100)...)
						r := f.tick(f.poller(poller.Route{Concurrency: concurrency, Handler: takes(each)}), timeout)
						equal(f, "stop reason", r.StopReason, "deadline")
						equal(f, "succeeded", r.Succeeded, r.Received)
						between(f, "succeeded", r.Succeeded, possible*3/4, 2*possible)
					})
				})
			}
		}
	}
}

func TestSlowHandlerGetsItsMessageOnceDespiteARival(t *testing.T) {
	for _, queue := range []pollertest.QueueConfig{standard, fifo} {
		inBubble(t, hiddenFor(3*time.Second, queue), func(f *fixture) {
			f.send(numbered("A", 10)...)
			var rival sync.WaitGroup
			rival.Go(func() {
				time.Sleep(100 * time.Millisecond)
				f.drain(poller.Route{IdleTimeout: 50 * time.Second})
			})
			cfg := f.config(poller.Route{Concurrency: 1, Handler: takes(4 * time.Second)})
			cfg.Logger = slog.New(slog.DiscardHandler)
			f.tick(f.build(cfg), time.Minute)
			rival.Wait()
			equal(f, "handled", f.handled(""), numbered("A", 10))
			equal(f, "left", f.queue.Len(), 0)
		})
	}
}

func TestStaleAttributesAreReadAgainOnceMessagesCome(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		p := f.poller(poller.Route{})
		for _, want := range []int{1, 0, 1} {
			f.send("A1")
			equal(f, "other requests", f.tick(p, time.Minute).Requests.Other, want)
			time.Sleep(3 * time.Minute)
		}
	})
}

func TestIdleTimeoutKeepsPolling(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		time.AfterFunc(4*time.Second, func() { f.send("A1") })
		began := time.Now()
		r := f.drain(poller.Route{IdleTimeout: 5 * time.Second})
		equal(f, "succeeded", r.Succeeded, 1)
		between(f, "time", time.Since(began), 9*time.Second, 10100*time.Millisecond)
	})
}

func TestTrickleIsGatheredIntoBatches(t *testing.T) {
	for _, queue := range []pollertest.QueueConfig{standard, fifo} {
		inBubble(t, queue, func(f *fixture) {
			const messages = 500
			for i := range messages {
				time.AfterFunc(time.Duration(i)*80*time.Millisecond, func() { f.queue.SendGroup(fmt.Sprint(i%20), "work") })
			}
			var longest atomic.Int64
			r := f.drainInOrder(poller.Route{IdleTimeout: time.Second, Concurrency: 1, Handler: func(_ context.Context, m poller.Message) error {
				longest.Store(max(longest.Load(), int64(time.Since(m.SentAt))))
				return nil
			}})
			equal(f, "deleted", r.Deleted, messages)
			between(f, queue.Name+": requests", r.Requests.Receive+r.Requests.Delete, messages/5, messages/2)
			between(f, "longest wait", time.Duration(longest.Load()), 0, 1100*time.Millisecond)
		})
	}
}

func TestRunBounds(t *testing.T) {
	for _, tc := range []struct {
		route       poller.Route
		event, want string
		least, most int
	}{
		{poller.Route{MaxMessages: 25}, `null`, "max-messages", 25, 25},
		{poller.Route{MaxMessages: 25}, `{"maxMessages": 7}`, "max-messages", 7, 7},
		{poller.Route{MaxMessages: 25}, `{"maxMessages": 500}`, "max-messages", 25, 25},
		{poller.Route{MaxDuration: 2 * time.Second}, `{"maxDuration": "1h"}`, "max-duration", 170, 200},
		{poller.Route{}, `{"routes": ["jobs"], "maxDuration": "500ms"}`, "max-duration", 30, 50},
		{poller.Route{ActiveHours: "01:00-05:00 UTC"}, `{}`, "inactive", 0, 0}, // a bubble starts at midnight UTC
		{poller.Route{ActiveHours: "23:00-01:01 Europe/Berlin", Concurrency: 1}, `{}`, "inactive", 580, 600},
	} {
		inBubble(t, standard, func(f *fixture) {
			f.send(numbered("A", 1000)...)
			tc.route.Handler = takes(100 * time.Millisecond)
			r, err := f.try(f.poller(tc.route), 5*time.Minute, tc.event)
			equal(f, "error", err, nil)
			equal(f, "stop reason", r.StopReason, tc.want)
			between(f, tc.event+": succeeded", r.Succeeded, tc.least, tc.most)
			equal(f, "received", r.Received, r.Succeeded)
		})
	}
}

func TestBrokenOrBusyRouteLeavesTheOthersAlone(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 30)...)
		busy := f.server.AddQueue(pollertest.QueueConfig{Name: "busy"})
		for range 1000 {
			busy.Send("work")
		}
		cfg := f.config(poller.Route{})
		cfg.Routes = append(cfg.Routes,
			poller.Route{Queue: "missing", Handler: takes(0)},
			poller.Route{Queue: busy.ARN(), Handler: takes(time.Second)},
			poller.Route{Name: "unready", Queue: "busy", Handler: takes(0), Ready: func(context.Context) error { return errBoom }})
		ctx, cancel := context.WithTimeout(f.Context(), 10*time.Second)
		defer cancel()
		report, err := f.build(cfg).Run(ctx)

		errorHas(f, err, "route missing", "does not exist", "route unready: boom")
		var reasons []string
		for _, r := range report.Routes {
			reasons = append(reasons, r.StopReason)
		}
		equal(f, "stop reasons", reasons, []string{"idle", "error", "deadline", "error"})
		equal(f, "left", f.queue.Len(), 0)
		equal(f, "metrics calls", f.server.Count(putMetrics), 1)
	})
}

func TestHandlersStayBusyAtAboutTwoRequestsForTenMessages(t *testing.T) {
	for _, tc := range []struct {
		name                    string
		messages, groups, slots int
		each                    time.Duration
		utilisation, requests   float64
	}{
		{"steady", 5000, 0, 50, 50 * time.Millisecond, 0.97, 0.205},
		{"FIFO wide", 3000, 100, 30, 50 * time.Millisecond, 0.96, 0.21},
		{"FIFO narrow", 800, 4, 50, 20 * time.Millisecond, 0.92, 0.22},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				queue, usable := standard, tc.slots
				if tc.groups > 0 {
					queue, usable = fifo, min(tc.slots, tc.groups)
				}
				f := newFixture(t, pollertest.Config{Latency: latency}, queue)
				for i := range tc.messages {
					f.queue.SendGroup(fmt.Sprint(i%max(tc.groups, 1)), "work")
				}
				r := f.drain(poller.Route{Concurrency: tc.slots, Handler: takes(tc.each)})
				deletes := f.callsTo(deleteBatch)
				took := deletes[len(deletes)-1].Time.Sub(f.starts[0].at)
				between(f, "utilisation", float64(tc.each)*float64(tc.messages)/float64(usable)/float64(took), tc.utilisation, 1)
				requests := r.Requests.Receive + r.Requests.Delete + r.Requests.Visibility + r.Requests.Other
				between(f, "requests a message", float64(requests)/float64(tc.messages), 0.2, tc.requests)
			})
		})
	}
}

func TestFIFOQueueRunsJustUnderItsCallLimit(t *testing.T) {
	inBubble(t, fifo, func(f *fixture) {
		const messages = 30_000
		for i := range messages {
			f.queue.SendGroup(fmt.Sprint(i%500), "work")
		}
		f.drain(poller.Route{})
		deletes := f.callsTo(deleteBatch)
		took := deletes[len(deletes)-1].Time.Sub(f.callsTo(receive)[0].Time)
		f.Log("messages a second:", messages/took.Seconds())
		between(f, "messages a second", messages/took.Seconds(), 2800, 3000)
		equal(f, "deletes", len(deletes), messages/10)
	})
}
