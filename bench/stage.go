package main

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/poller/poller/pollertest"
)

// A stage is what one run's consumer talks to: a queue and a handler,
// both on loopback. Whatever is measured of its work is recorded here.
type stage struct {
	workload
	queue        *pollertest.Queue
	sqs, handler *httptest.Server
	times        []time.Duration
	// receiving is closed at the first receive, and drained at the last delete.
	receiving, drained chan struct{}

	mu   sync.Mutex
	seen record
}

func newStage(w workload, latency time.Duration) *stage {
	s := &stage{workload: w, times: w.handlerTimes(), receiving: make(chan struct{}), drained: make(chan struct{})}
	server := pollertest.New(pollertest.Config{Latency: latency, Observe: s.observe})
	// No lease runs out while a consumer sits on what it fetched ahead.
	config := pollertest.QueueConfig{Name: "bench", VisibilityTimeout: 2 * time.Minute}
	if w.groups > 0 {
		config.Name, config.HighThroughput = "bench.fifo", !w.callLimited
	}
	s.queue = server.AddQueue(config)
	if !w.live() {
		for n := range w.messages {
			s.send(n)
		}
	}
	s.sqs = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if action, ok := strings.CutPrefix(r.Header.Get("X-Amz-Target"), "AmazonSQS."); ok {
			s.arrive(action)
		}
		server.ServeHTTP(w, r)
	}))
	s.handler = httptest.NewServer(http.HandlerFunc(s.handle))
	runtime.GC() // so that no run pays for the one before
	return s
}

func (s *stage) send(n int) {
	if text := body(n, cmp.Or(s.bytes, bodyBytes)); s.groups > 0 {
		s.queue.SendGroup(strconv.Itoa(n%s.groups), text)
	} else {
		s.queue.Send(text)
	}
}

// produce sends each message at its offset from start.
func (s *stage) produce(ctx context.Context, start time.Time, offsets []time.Duration) {
	for n, offset := range offsets {
		if sleep(ctx, time.Until(start.Add(offset))) != nil {
			return
		}
		s.mu.Lock()
		s.seen.sent = append(s.seen.sent, time.Now())
		s.mu.Unlock()
		s.send(n)
	}
}

func (s *stage) close() {
	s.sqs.Close()
	s.handler.Close()
}

// env is a child's environment. It inherits nothing, so it cannot reach AWS.
func (s *stage) env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.sqs.URL, "AWS_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=/dev/null", "AWS_SHARED_CREDENTIALS_FILE=/dev/null",
	}
}

// target is the handler's URL, or empty if the consumer has the handler.
func (s *stage) target() string {
	if s.instant() {
		return ""
	}
	return s.handler.URL
}

func (s *stage) arrive(action string) {
	now := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen.requests++; s.seen.requests == 1 {
		s.seen.firstRequest = now
	}
	if action != "ReceiveMessage" {
		return
	}
	if s.seen.receives++; s.seen.receives == 1 {
		s.seen.firstReceive = now
		close(s.receiving)
	}
}

func (s *stage) observe(c pollertest.Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.Code != "" {
		s.seen.refused++
	}
	if !strings.HasPrefix(c.Action, "DeleteMessage") {
		return
	}
	for _, e := range c.Entries {
		if !e.Applied {
			continue
		}
		if s.seen.deletes = append(s.seen.deletes, c.Time); len(s.seen.deletes) == s.messages {
			close(s.drained)
		}
	}
}

func (s *stage) handle(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	var head [headBytes]byte
	_, _ = io.ReadFull(r.Body, head[:]) // a short body has no number
	n, err := numberOf(head[:])
	if _, readErr := io.Copy(io.Discard, r.Body); cmp.Or(err, readErr) != nil || n < 0 || n >= len(s.times) {
		http.Error(w, "not a message of this workload", http.StatusBadRequest)
		return
	}
	// The call is recorded as it starts, since the run may be cut short during it.
	s.mu.Lock()
	i := len(s.seen.calls)
	s.seen.calls = append(s.seen.calls, call{message: n, start: start})
	s.mu.Unlock()

	time.Sleep(s.times[n])

	s.mu.Lock()
	s.seen.calls[i].end = time.Now()
	s.mu.Unlock()
}

// record returns what has happened so far. Calls that are running end now.
func (s *stage) record() record {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, now := s.seen, time.Now()
	r.calls, r.deletes, r.sent = slices.Clone(r.calls), slices.Clone(r.deletes), slices.Clone(r.sent)
	for i := range r.calls {
		if r.calls[i].end.IsZero() {
			r.calls[i].end = now
		}
	}
	return r
}
