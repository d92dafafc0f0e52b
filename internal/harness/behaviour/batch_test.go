package behaviour

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poller/poller"
)

// A batchLog is a batch handler that notes each call's size and start.
type batchLog struct {
	*fixture
	takes time.Duration
	sizes []int
	times []time.Time
}

func (b *batchLog) handle(ctx context.Context, msgs []poller.Message) error {
	b.mu.Lock()
	b.sizes, b.times = append(b.sizes, len(msgs)), append(b.times, time.Now())
	b.mu.Unlock()
	return takes(b.takes)(ctx, poller.Message{})
}

func requestsOf(r poller.RouteReport) int {
	return r.Requests.Receive + r.Requests.Delete + r.Requests.Visibility + r.Requests.Other
}

func TestLargeBatchesAreFilledFromManyCycles(t *testing.T) {
	for _, concurrency := range []int{1, 10} {
		inBubble(t, standard, func(f *fixture) {
			f.send(numbered("A", 2030)...)
			log := &batchLog{fixture: f, takes: 2 * time.Second}
			r := f.drain(poller.Route{BatchSize: 500, Concurrency: concurrency, BatchHandler: log.handle})
			equal(f, "calls", log.sizes, []int{500, 500, 500, 500, 30})
			equal(f, "deleted, and delete calls", []int{r.Deleted, r.Requests.Delete}, []int{2030, 203})
			measured(f, "requests a message", float64(requestsOf(r))/2030, 0.2, 0.21)
		})
	}
}

func TestLargestBatchIsOneCall(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 10_000)...)
		log := &batchLog{fixture: f}
		r := f.drain(poller.Route{BatchSize: 10_000, BatchWindow: 20 * time.Second, BatchHandler: log.handle})
		equal(f, "calls", log.sizes, []int{10_000})
		equal(f, "deleted", r.Deleted, 10_000)
	})
}

func TestCallIsFullByItsBytes(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(slices.Repeat([]string{strings.Repeat("x", 200_000)}, 60)...)
		log := &batchLog{fixture: f}
		f.drain(poller.Route{BatchSize: 500, BatchHandler: log.handle})
		equal(f, "calls", log.sizes, []int{25, 25, 10})
	})
}

func TestCallWaitsToFillForAtMostItsWindow(t *testing.T) {
	for name, tc := range map[string]struct {
		window, timeout time.Duration
		least, most     time.Duration
	}{
		"the window":   {8 * time.Second, 0, 8 * time.Second, 8100 * time.Millisecond},
		"the deadline": {5 * time.Minute, 20 * time.Second, 20 * time.Second, 39 * time.Second},
	} {
		inBubble(t, hiddenFor(3*time.Second, standard), func(f *fixture) {
			began := time.Now()
			for i := range 30 {
				time.AfterFunc(time.Duration(i)*time.Second/10, func() { f.send("A") })
			}
			log := &batchLog{fixture: f, takes: 15 * time.Second}
			r := f.drain(poller.Route{BatchSize: 100, BatchWindow: tc.window, HandlerTimeout: tc.timeout, IdleTimeout: time.Hour, BatchHandler: log.handle})
			equal(f, name+": calls", log.sizes, []int{30})
			between(f, name+": the call's start", log.times[0].Sub(began), tc.least, tc.most)
			equal(f, name+": received and deleted", []int{r.Received, r.Deleted}, []int{30, 30})
		})
	}
}

func TestPartOfALargeBatchCanFail(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 500)...)
		r := f.drain(poller.Route{BatchSize: 500, BatchHandler: func(_ context.Context, msgs []poller.Message) error {
			failures := poller.Failures{}
			for _, m := range msgs {
				if strings.HasSuffix(m.Body, "00") {
					failures[m.ID] = errBoom
				}
			}
			return failures.Err()
		}})
		equal(f, "left", bodiesIn(f.queue), []string{"A100", "A200", "A300", "A400", "A500"})
		equal(f, "delete calls", r.Requests.Delete, 50)
	})
}

func TestLargeBatchesNeedABatchHandlerAndAStandardQueue(t *testing.T) {
	batch := func(context.Context, []poller.Message) error { return nil }
	inBubble(t, standard, func(f *fixture) {
		for want, route := range map[string]poller.Route{
			"BatchSize: must be from 1 to 10 on a FIFO queue": {Queue: "a.fifo", BatchSize: 11, BatchHandler: batch},
			"BatchWindow: cannot be set on a FIFO queue":      {Queue: "a.fifo", BatchWindow: time.Second, BatchHandler: batch},
			"BatchSize: must be from 1 to 10 for a handler":   {BatchSize: 11},
		} {
			_, err := poller.New(f.config(route))
			errorHas(f, err, want)
		}
	})
}

func TestMiddlewareHasNothingToWrapWhenNoMessageFailed(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 10)...)
		r := f.drain(poller.Route{BatchHandler: func(_ context.Context, msgs []poller.Message) error {
			if err := (poller.Failures{msgs[0].ID: nil}).Err(); err != nil {
				return fmt.Errorf("middleware: %w", err)
			}
			return nil
		}})
		equal(f, "succeeded", r.Succeeded, 10)
	})
}
