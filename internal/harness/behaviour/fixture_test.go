package behaviour

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

const (
	latency = 10 * time.Millisecond

	receive     = "ReceiveMessage"
	deleteOne   = "DeleteMessage"
	deleteBatch = "DeleteMessageBatch"
	visibility  = "ChangeMessageVisibilityBatch"
	describe    = "GetQueueAttributes"
	putMetrics  = "PutMetricData"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // these tests make much garbage and keep little
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	goleak.VerifyTestMain(m)
}

// A fixture is a server with one queue, and a record of all that happens to it.
type fixture struct {
	*testing.T
	server *pollertest.Server
	queue  *pollertest.Queue
	dead   *pollertest.Queue // if the queue has a MaxReceiveCount
	// fault, if set, is asked about each request; n counts from 1 for each action.
	fault func(c pollertest.Call, n int) pollertest.Fault
	logs  bytes.Buffer

	mu     sync.Mutex
	asked  map[string]int
	calls  []pollertest.Call
	starts []start
}

type start struct {
	body string
	at   time.Time
}

// inBubble runs test in virtual time, on a queue that is 10 ms away.
func inBubble(t *testing.T, queue pollertest.QueueConfig, test func(*fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newFixture(t, pollertest.Config{Latency: latency}, queue)) })
}

var (
	standard = pollertest.QueueConfig{Name: "jobs"}
	fifo     = pollertest.QueueConfig{Name: "jobs.fifo"}
)

func redriveAfter(n int, queue pollertest.QueueConfig) pollertest.QueueConfig {
	queue.MaxReceiveCount = n
	return queue
}

func hiddenFor(d time.Duration, queue pollertest.QueueConfig) pollertest.QueueConfig {
	queue.VisibilityTimeout = d
	return queue
}

func newFixture(t *testing.T, server pollertest.Config, queue pollertest.QueueConfig) *fixture {
	f := &fixture{T: t, asked: map[string]int{}}
	server.Observe = func(c pollertest.Call) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.calls = append(f.calls, c)
	}
	server.Intercept = func(c pollertest.Call) pollertest.Fault {
		f.mu.Lock()
		f.asked[c.Action]++
		n := f.asked[c.Action]
		f.mu.Unlock()
		if f.fault == nil {
			return pollertest.Fault{}
		}
		return f.fault(c, n)
	}
	f.server = pollertest.New(server)
	if queue.MaxReceiveCount > 0 {
		f.dead = f.server.AddQueue(pollertest.QueueConfig{Name: "dead-" + queue.Name})
		queue.DeadLetter = f.dead
	}
	f.queue = f.server.AddQueue(queue)
	return f
}

// failFirst gives the first n requests of an action a fault.
func (f *fixture) failFirst(n int, action string, fault pollertest.Fault) {
	f.fault = func(c pollertest.Call, nth int) pollertest.Fault {
		if c.Action == action && nth <= n {
			return fault
		}
		return pollertest.Fault{}
	}
}

// send adds messages. On a FIFO queue, a body's first letter is its group.
func (f *fixture) send(bodies ...string) {
	for _, body := range bodies {
		if strings.HasSuffix(f.queue.Name(), ".fifo") {
			f.queue.SendGroup(body[:1], body)
		} else {
			f.queue.Send(body)
		}
	}
}

// numbered returns A1, B1, A2, B2 and so on, n for each letter.
func numbered(letters string, n int) (bodies []string) {
	for i := 1; i <= n; i++ {
		for _, letter := range letters {
			bodies = append(bodies, fmt.Sprintf("%c%d", letter, i))
		}
	}
	return bodies
}

func (f *fixture) config(route poller.Route) poller.Config {
	if route.Queue == "" {
		route.Queue = f.queue.URL()
	}
	if handler := route.Handler; route.BatchHandler == nil {
		route.Handler = func(ctx context.Context, m poller.Message) error {
			f.record(m)
			if handler == nil {
				return nil
			}
			return handler(ctx, m)
		}
	}
	return poller.Config{
		SQS: f.server, Routes: []poller.Route{route},
		Metrics: poller.Metrics{CloudWatch: f.server},
		Logger:  slog.New(slog.NewJSONHandler(&f.logs, nil)),
	}
}

func (f *fixture) record(msgs ...poller.Message) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, m := range msgs {
		f.starts = append(f.starts, start{m.Body, time.Now()})
	}
}

// poller returns a cold poller on the queue. A route with no handler commits everything.
func (f *fixture) poller(route poller.Route) *poller.Poller { return f.build(f.config(route)) }

func (f *fixture) build(cfg poller.Config) *poller.Poller {
	f.Helper()
	p, err := poller.New(cfg)
	if err != nil {
		f.Fatal(err)
	}
	return p
}

// try invokes p as Lambda would, and checks what must hold of every run.
func (f *fixture) try(p *poller.Poller, timeout time.Duration, event string) (poller.RouteReport, error) {
	f.Helper()
	ctx, cancel := context.WithTimeout(f.Context(), timeout)
	defer cancel()
	report, err := p.Invoke(ctx, json.RawMessage(event))
	if timeout > 0 && ctx.Err() != nil {
		f.Errorf("the run did not return within %v", timeout)
	}
	if len(report.Routes) == 0 {
		return poller.RouteReport{}, err
	}
	r := report.Routes[0]
	if r.Received != r.Succeeded+r.Failed+r.Rejected+r.Released+r.Abandoned || r.Deleted+r.DeleteFailed != r.Succeeded+r.Rejected {
		f.Errorf("the report does not add up: %+v", r)
	}
	return r, err
}

func (f *fixture) tick(p *poller.Poller, timeout time.Duration) poller.RouteReport {
	f.Helper()
	r, err := f.try(p, timeout, "{}")
	if err != nil {
		f.Fatal(err)
	}
	return r
}

// drain makes one cold run of up to a minute.
func (f *fixture) drain(route poller.Route) poller.RouteReport {
	f.Helper()
	return f.tick(f.poller(route), time.Minute)
}

// handled lists the bodies with the prefix, in the order that their calls started.
func (f *fixture) handled(prefix string) (bodies []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.starts {
		if strings.HasPrefix(s.body, prefix) {
			bodies = append(bodies, s.body)
		}
	}
	return bodies
}

func (f *fixture) callsTo(action string) []pollertest.Call {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.calls), func(c pollertest.Call) bool { return c.Action != action })
}

func (f *fixture) metric(name string) (sum float64, samples int) {
	for _, m := range f.server.Metrics() {
		if m.Name == name {
			sum += m.Sum()
			samples += m.Samples()
		}
	}
	return sum, samples
}

func bodiesIn(q *pollertest.Queue) (bodies []string) {
	for _, m := range q.Messages() {
		bodies = append(bodies, m.Body)
	}
	return bodies
}

func (f *fixture) hidden() (bodies []string) {
	for _, m := range f.queue.Messages() {
		if m.Hidden {
			bodies = append(bodies, m.Body)
		}
	}
	return bodies
}

// takes is a handler that needs d, and heeds its context.
func takes(d time.Duration) poller.Handler {
	return func(ctx context.Context, _ poller.Message) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// failing is a handler that returns err for the given bodies.
func failing(err error, bodies ...string) poller.Handler {
	return func(_ context.Context, m poller.Message) error {
		if slices.Contains(bodies, m.Body) {
			return err
		}
		return nil
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !cmp.Equal(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func between[T int | float64 | time.Duration](t testing.TB, what string, got, lowest, highest T) {
	t.Helper()
	if got < lowest || got > highest {
		t.Errorf("%s = %v, want from %v to %v", what, got, lowest, highest)
	}
}

func errorHas(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want it to mention %q", err, part)
		}
	}
}
