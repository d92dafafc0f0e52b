package behaviour

import (
	"context"
	"errors"
	"flag"
	"io"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

var fullWeek = flag.Bool("week", false, "serve for a whole virtual week, not for one whose hours last 6 minutes")

// A week is a service's surroundings, which go wrong in the same ways each day.
// Unlike a fixture it keeps no record, so that the heap is the poller's.
type week struct {
	start time.Time
	// hourLength is an hour, or less. Each queue gets up to burst messages 60 times in it.
	hourLength time.Duration
	burst      int
	server     *pollertest.Server
	queues     []*pollertest.Queue
	calls      atomic.Int64
	// These count messages; failed, those whose first delivery did.
	sent            int
	handled, failed atomic.Int64
}

func (w *week) hour() int { return int(time.Since(w.start)/w.hourLength) % 24 }

func (w *week) intercept(c pollertest.Call) pollertest.Fault {
	n := w.calls.Add(1)
	switch hour := w.hour(); {
	case hour == 2:
		return pollertest.Fault{Status: 503}
	case hour == 4:
		return pollertest.Fault{Code: "AccessDenied"}
	case hour == 6 && n%3 == 0:
		return pollertest.Fault{Hang: true}
	case hour < 20 && n%50 == 0:
		return pollertest.Fault{LoseReply: true}
	case hour < 20 && n%70 == 0 && c.Action == receive:
		return pollertest.Fault{Duplicate: true}
	}
	return pollertest.Fault{}
}

func (w *week) handle(_ context.Context, m poller.Message) error {
	err := w.deliver(m)
	if err != nil && !poller.IsUnavailable(err) && m.ReceiveCount == 1 {
		w.failed.Add(1)
	}
	return err
}

func (w *week) deliver(m poller.Message) error {
	n, _ := strconv.Atoi(m.Body)
	switch hour, first := w.hour(), m.ReceiveCount == 1; {
	case hour == 8:
		return poller.Unavailable(nil)
	case hour == 10 && w.calls.Add(1)%3 == 0:
		return poller.Unavailable(nil)
	case hour == 12:
		return errors.New("broken")
	case first && n%97 == 0:
		time.Sleep(time.Minute) // past its timeout
	case first && n%89 == 0:
		panic("a bug")
	case first && n%13 == 0:
		return errors.New("not yet")
	}
	time.Sleep(50 * time.Millisecond)
	w.handled.Add(1)
	return nil
}

// day sends traffic until 20:00, every group a new one, and lets the queues empty.
func (w *week) day(random *rand.Rand) {
	for range 20 * 60 {
		for _, q := range w.queues {
			for range random.IntN(w.burst + 1) {
				if w.sent++; q.Name() == fifo.Name {
					q.SendGroup(strconv.Itoa(w.sent/3), strconv.Itoa(w.sent))
				} else {
					q.Send(strconv.Itoa(w.sent))
				}
			}
		}
		time.Sleep(w.hourLength / 60)
	}
	time.Sleep(4 * w.hourLength)
	synctest.Wait()
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the first only retires what is pooled
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestAWeekOfServiceLeavesMemoryAndGoroutinesFlat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, daytime := &week{start: time.Now(), hourLength: 6 * time.Minute, burst: 1}, "00:30-23:00 UTC"
		if *fullWeek {
			w.hourLength, w.burst, daytime = time.Hour, 80, "05:30-23:00 UTC"
		}
		w.server = pollertest.New(pollertest.Config{Latency: latency, Intercept: w.intercept})
		for _, q := range []pollertest.QueueConfig{standard, fifo, {Name: "daytime"}} {
			w.queues = append(w.queues, w.server.AddQueue(q))
		}
		cfg := poller.Config{SQS: w.server, Metrics: poller.Metrics{EMF: io.Discard, Detailed: true}, Logger: slog.New(slog.DiscardHandler)}
		for _, q := range w.queues {
			cfg.Routes = append(cfg.Routes, poller.Route{Queue: q.URL(), Handler: w.handle, HandlerTimeout: 10 * time.Second})
		}
		cfg.Routes[2].ActiveHours = daytime
		p, err := poller.New(cfg)
		if err != nil {
			t.Fatal(err)
		}
		var serving sync.WaitGroup
		t.Cleanup(serving.Wait)
		serving.Go(func() {
			_, err := p.Serve(t.Context())
			equal(t, "Serve's error", err, nil)
		})

		var heap, goroutines, failed []int
		random := rand.New(rand.NewPCG(1, 2))
		for range 7 {
			w.day(random)
			for _, q := range w.queues {
				equal(t, "left in "+q.Name(), q.Len(), 0)
			}
			heap, goroutines = append(heap, liveHeap()), append(goroutines, runtime.NumGoroutine())
			failed = append(failed, int(w.failed.Load()))
		}
		t.Logf("%d messages; at each midnight, bytes of heap %v and goroutines %v", w.sent, heap, goroutines)
		between(t, "handled", int(w.handled.Load()), w.sent, 2*w.sent)
		// All that may grow is each route's memory of failed ids, which ends at 10,000.
		ids := min(failed[6]-failed[1], 10_000*len(w.queues))
		between(t, "the last day's heap", heap[6], 0, heap[1]+100*ids+64<<10)
		between(t, "goroutines", goroutines[6], 1, slices.Max(goroutines[:3])+5)
	})
}
