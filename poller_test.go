package poller_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

// These are the headline behaviours, in virtual time, with SQS 10 ms away. The
// finer points are in internal/harness/behaviour.
const latency = 10 * time.Millisecond

// newQueue returns a queue whose messages, dealt in turn to the groups, have the
// bodies 0, 1, 2 and so on in each. With no groups it is a standard queue.
func newQueue(messages, groups int) (*pollertest.Server, *pollertest.Queue) {
	server := pollertest.New(pollertest.Config{Latency: latency})
	if groups == 0 {
		queue := server.AddQueue(pollertest.QueueConfig{Name: "jobs"})
		for i := range messages {
			queue.Send(fmt.Sprint(i))
		}
		return server, queue
	}
	queue := server.AddQueue(pollertest.QueueConfig{Name: "jobs.fifo"})
	for i := range messages {
		queue.SendGroup(fmt.Sprint(i%groups), fmt.Sprint(i/groups))
	}
	return server, queue
}

func newPoller(t *testing.T, server *pollertest.Server, route poller.Route) *poller.Poller {
	t.Helper()
	p, err := poller.New(poller.Config{
		SQS: server, Routes: []poller.Route{route},
		Metrics: poller.Metrics{CloudWatch: server}, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// tick invokes p as Lambda would.
func tick(t *testing.T, p *poller.Poller, timeout time.Duration) poller.RouteReport {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	report, err := p.Invoke(ctx, []byte("{}"))
	if err != nil || ctx.Err() != nil {
		t.Fatalf("the run gave the error %v, and its context %v", err, ctx.Err())
	}
	r := report.Routes[0]
	equal(t, "outcomes", r.Succeeded+r.Failed+r.Rejected+r.Released+r.Abandoned, r.Received)
	equal(t, "deletes", r.Deleted+r.DeleteFailed, r.Succeeded+r.Rejected)
	return r
}

func commit(context.Context, poller.Message) error { return nil }

func metric(server *pollertest.Server, name string) (sum float64, samples int) {
	for _, m := range server.Metrics() {
		if m.Name == name {
			sum, samples = sum+m.Sum(), samples+m.Samples()
		}
	}
	return sum, samples
}

// requests counts those that a run may make, and leaves out what is zero.
func requests(server *pollertest.Server) map[string]int {
	counts := map[string]int{}
	for _, action := range []string{
		"GetQueueUrl", "GetQueueAttributes", "ReceiveMessage", "DeleteMessage", "DeleteMessageBatch",
		"ChangeMessageVisibilityBatch", "SendMessageBatch", "PutMetricData",
	} {
		if n := server.Count(action); n > 0 {
			counts[action] = n
		}
	}
	return counts
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestStandardQueueTakesOneDeleteForTenMessages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, queue := newQueue(100, 0)
		r := tick(t, newPoller(t, server, poller.Route{Queue: queue.URL(), Handler: commit}), time.Minute)

		equal(t, "report", r, poller.RouteReport{
			Name: "jobs", Queue: "jobs", StopReason: poller.StopIdle, Cycles: 10,
			Received: 100, Succeeded: 100, Deleted: 100, RequestsSaved: 90,
			Requests: poller.Requests{Receive: 11, Delete: 10, Other: 1},
		})
		equal(t, "requests", requests(server), map[string]int{"GetQueueAttributes": 1, "ReceiveMessage": 11, "DeleteMessageBatch": 10, "PutMetricData": 1})
		saved, _ := metric(server, "RequestsSaved")
		equal(t, "RequestsSaved", saved, 90)
		equal(t, "left", queue.Len(), 0)
	})
}

func TestSingleModeTakesOneDeleteForEachMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, queue := newQueue(100, 0)
		r := tick(t, newPoller(t, server, poller.Route{Queue: queue.URL(), Handler: commit, SingleDeletes: true}), time.Minute)

		equal(t, "single and batch deletes", []int{server.Count("DeleteMessage"), server.Count("DeleteMessageBatch")}, []int{100, 0})
		equal(t, "requests saved", r.RequestsSaved, 0)
		equal(t, "left", queue.Len(), 0)
	})
}

func TestFIFOQueueDrainsInOrderInBothModes(t *testing.T) {
	for single, deletes := range map[bool][]int{false: {0, 6}, true: {60, 0}} {
		synctest.Test(t, func(t *testing.T) {
			server, queue := newQueue(60, 4)
			var mu sync.Mutex
			handled := map[string]string{}
			record := func(_ context.Context, m poller.Message) error {
				mu.Lock()
				defer mu.Unlock()
				handled[m.Group] += m.Body + " "
				return nil
			}
			tick(t, newPoller(t, server, poller.Route{Queue: queue.URL(), Handler: record, ParallelCycles: 1, SingleDeletes: single}), time.Minute)

			const inOrder = "0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 "
			equal(t, "order", handled, map[string]string{"0": inOrder, "1": inOrder, "2": inOrder, "3": inOrder})
			equal(t, "single and batch deletes", []int{server.Count("DeleteMessage"), server.Count("DeleteMessageBatch")}, deletes)
			_, samples := metric(server, "FifoGroupLatency")
			equal(t, "FifoGroupLatency samples", samples, 8) // two cycles for each group
			equal(t, "left", queue.Len(), 0)
		})
	}
}

func TestRunUsesItsTimeAndSettlesBeforeTheDeadline(t *testing.T) {
	const each = 100 * time.Millisecond
	work := func(ctx context.Context, _ poller.Message) error {
		select {
		case <-time.After(each):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for _, groups := range []int{0, 20} {
		for _, timeout := range []time.Duration{3 * time.Second, 15 * time.Second} {
			synctest.Test(t, func(t *testing.T) {
				server, queue := newQueue(2000, groups)
				began := time.Now()
				r := tick(t, newPoller(t, server, poller.Route{Queue: queue.URL(), Handler: work}), timeout)

				possible, took := 10*int((timeout-time.Second)/each), time.Since(began)
				if r.Succeeded < possible-45 || r.Succeeded > possible || took < timeout-1400*time.Millisecond {
					t.Errorf("%d of a possible %d succeeded, in %v of %v", r.Succeeded, possible, took, timeout)
				}
				equal(t, "stop reason", r.StopReason, poller.StopDeadline)
				equal(t, "left", queue.Len(), 2000-r.Succeeded)
				equal(t, "any hidden", slices.ContainsFunc(queue.Messages(), func(m pollertest.Message) bool { return m.Hidden }), false)
				equal(t, "cancelled polls", server.CanceledPolls(), 0)
			})
		}
	}
}

func TestWarmTickOnAnEmptyQueueMakesOneRequest(t *testing.T) {
	for _, groups := range []int{0, 1} {
		synctest.Test(t, func(t *testing.T) {
			server, queue := newQueue(0, groups)
			p := newPoller(t, server, poller.Route{Queue: queue.Name(), Handler: commit})
			tick(t, p, 3*time.Second)
			want := requests(server)
			for range 10 {
				time.Sleep(time.Minute)
				began := time.Now()
				equal(t, "stop reason", tick(t, p, 3*time.Second).StopReason, poller.StopIdle)
				want["ReceiveMessage"]++
				equal(t, "requests", requests(server), want)
				equal(t, "time", time.Since(began), time.Second+latency)
			}
		})
	}
}
