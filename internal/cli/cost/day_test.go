package cost

import (
	"context"
	"flag"
	"log/slog"
	"math"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

var fullDay = flag.Bool("full-day", false, "simulate all 24 hours, not one")

// simulate runs the real poller at each tick of a period, and scales what the
// server counted to a day.
func simulate(t *testing.T, w Workload, singleDeletes bool, period time.Duration) Usage {
	server := pollertest.New(pollertest.Config{Latency: w.RoundTrip})
	queue := server.AddQueue(pollertest.QueueConfig{Name: map[bool]string{false: "orders", true: "orders.fifo"}[w.FIFO]})
	p, err := poller.New(poller.Config{
		SQS:     server,
		Metrics: poller.Metrics{CloudWatch: server},
		Logger:  slog.New(slog.DiscardHandler),
		Routes: []poller.Route{{
			Queue: queue.URL(), SingleDeletes: singleDeletes, Concurrency: w.Concurrency, BatchSize: w.BatchSize,
			Handler: func(context.Context, poller.Message) error { time.Sleep(w.HandlerTime); return nil },
		}},
	})
	if err != nil {
		t.Fatal(err)
	}
	var running time.Duration
	sent, ticks := 0, int(period/w.Interval)
	for tick := 1; tick <= ticks; tick++ {
		for ; sent < int(w.MessagesPerDay)*tick/int(day/w.Interval); sent++ {
			if w.FIFO {
				queue.SendGroup(strconv.Itoa(sent), "x")
			} else {
				queue.Send("x")
			}
		}
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), w.Interval-5*time.Second)
		_, err := p.Run(ctx)
		cancel()
		if err != nil || queue.Len() > 0 {
			t.Fatalf("tick %d left %d messages: %v", tick, queue.Len(), err)
		}
		running += time.Since(start)
		time.Sleep(w.Interval - time.Since(start))
	}
	scale := float64(day) / float64(period)
	daily := func(action string) float64 { return float64(server.Count(action)) * scale }
	if n := server.Count("ChangeMessageVisibilityBatch"); n > 0 {
		t.Errorf("%d visibility calls, which the estimate leaves out", n)
	}
	return Usage{
		Receives:       daily("ReceiveMessage"),
		Deletes:        daily("DeleteMessage") + daily("DeleteMessageBatch"),
		AttributeReads: daily("GetQueueAttributes"),
		MetricCalls:    daily("PutMetricData"),
		LambdaSeconds:  running.Seconds() * scale,
	}
}

func TestEstimateAgreesWithASimulatedDay(t *testing.T) {
	period := time.Hour
	if *fullDay {
		period = day
	}
	for name, change := range map[string]func(*Workload){
		"a million":   func(*Workload) {},
		"FIFO":        func(w *Workload) { w.FIFO = true },
		"100,000":     func(w *Workload) { w.MessagesPerDay = 1e5 },
		"5,760":       func(w *Workload) { w.MessagesPerDay = 5760 },
		"720":         func(w *Workload) { w.MessagesPerDay = 720 },
		"50 at once":  func(w *Workload) { w.Concurrency = 50 },
		"1 at a time": func(w *Workload) { w.MessagesPerDay, w.Concurrency = 1e5, 1 },
	} {
		for mode, singleDeletes := range map[string]bool{"single": true, "batch": false} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					w := aMillionADay()
					change(&w)
					estimated, simulated := Daily(w, singleDeletes), simulate(t, w, singleDeletes, period)
					agree := func(what string, estimated, simulated, tolerance float64) {
						t.Logf("%s: estimated %.0f, simulated %.0f", what, estimated, simulated)
						if math.Abs(estimated-simulated) > tolerance*simulated {
							t.Errorf("%s are more than %.0f%% apart", what, 100*tolerance)
						}
					}
					agree("receives", estimated.Receives, simulated.Receives, 0.02)
					agree("deletes", estimated.Deletes, simulated.Deletes, 0.02)
					agree("SQS requests", estimated.SQSRequests(), simulated.SQSRequests(), 0.02)
					agree("metric calls", estimated.MetricCalls, simulated.MetricCalls, 0.02)
					// With more slots than one batch fills, some runs end a whole poll later.
					if w.Concurrency <= w.BatchSize {
						agree("Lambda seconds", estimated.LambdaSeconds, simulated.LambdaSeconds, 0.05)
					}
				})
			})
		}
	}
}

// The estimate's premise is a waiting backlog. This is the other extreme, and its cure.
func TestShortRunsKeepATrickleInFullBatches(t *testing.T) {
	const minutes, gap = 10, day / 1e6
	requestsPerMessage := func(maxDuration time.Duration) (ratio float64) {
		synctest.Test(t, func(t *testing.T) {
			w := aMillionADay()
			server := pollertest.New(pollertest.Config{Latency: w.RoundTrip})
			queue := server.AddQueue(pollertest.QueueConfig{Name: "orders"})
			p, err := poller.New(poller.Config{SQS: server, Logger: slog.New(slog.DiscardHandler), Routes: []poller.Route{{
				Queue: queue.URL(), MaxDuration: maxDuration,
				Handler: func(context.Context, poller.Message) error { time.Sleep(w.HandlerTime); return nil },
			}}})
			if err != nil {
				t.Fatal(err)
			}
			sent := int(minutes * time.Minute / gap)
			var wg sync.WaitGroup
			wg.Go(func() {
				for range sent {
					queue.Send("x")
					time.Sleep(gap)
				}
			})
			for range minutes + 1 {
				next := time.Now().Add(time.Minute)
				ctx, cancel := context.WithTimeout(t.Context(), 55*time.Second)
				if _, err := p.Run(ctx); err != nil {
					t.Error(err)
				}
				cancel()
				time.Sleep(time.Until(next))
			}
			if wg.Wait(); queue.Len() > 0 {
				t.Errorf("%d messages are left", queue.Len())
			}
			ratio = float64(server.Count("ReceiveMessage")+server.Count("DeleteMessageBatch")) / float64(sent)
		})
		return ratio
	}
	unbounded, short := requestsPerMessage(0), requestsPerMessage(5*time.Second)
	t.Logf("requests a message: %.2f in runs of 55s, %.2f in runs of 5s", unbounded, short)
	if short > 0.3 {
		t.Errorf("short runs made %.2f requests a message", short)
	}
}
