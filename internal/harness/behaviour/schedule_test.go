package behaviour

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

const (
	runLength = 55 * time.Second
	callTime  = 50 * time.Millisecond
	// fullSpeed is the messages a second that ten slots finish.
	fullSpeed = 10 * float64(time.Second/callTime)
)

// A schedule is a warm function that runs for up to 55 s of each minute, on one
// queue that is 10 ms away. Unlike a fixture it keeps only sums, so it can run for hours.
type schedule struct {
	*testing.T
	server       *pollertest.Server
	order        *order
	queue, dead  *pollertest.Queue
	groups       int // on a FIFO queue; 0 for one a message
	began        time.Time
	interval     time.Duration // between ticks
	maxHeldBytes int
	fault        func(pollertest.Call) pollertest.Fault
	observe      func(pollertest.Call)
	poller       *poller.Poller
	cold         *poller.Route // if set, each tick is a new process

	sent    int
	reports []poller.RouteReport
	took    []time.Duration // each tick's Lambda time

	mu    sync.Mutex
	waits []time.Duration // of each message that succeeded, until it was first received
	busy  time.Duration   // in their calls
}

// A queueKind is an order of delivery.
type queueKind struct {
	name   string
	config pollertest.QueueConfig
	groups int
}

var (
	oldestFirst = queueKind{"standard", standard, 0}
	shuffled    = queueKind{"shuffled", pollertest.QueueConfig{Name: "jobs", Shuffle: 1}, 0}
	fifoWide    = queueKind{"FIFO", fifo, 0}
	fifoOf20    = queueKind{"FIFO in 20 groups", fifo, 20}

	standardKinds = []queueKind{oldestFirst, shuffled}
	allKinds      = []queueKind{oldestFirst, shuffled, fifoWide, fifoOf20}
)

// unlessLong is the kinds of queue that a slow test runs on, unless -long asks for all.
func unlessLong(kinds ...queueKind) []queueKind {
	if *long {
		return allKinds
	}
	return kinds
}

// onSchedule runs test in virtual time, once for each kind of queue.
func onSchedule(t *testing.T, kinds []queueKind, maxReceives int, test func(*schedule)) {
	t.Helper()
	if testing.Short() {
		t.Skip("it measures a long schedule")
	}
	for _, kind := range kinds {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				s := &schedule{T: t, groups: kind.groups, began: time.Now(), interval: time.Minute, maxHeldBytes: 64 << 20} // as in a function of 256 MB
				s.order = newOrder()
				defer s.order.turns.Stop()
				s.server = pollertest.New(pollertest.Config{Latency: latency, Intercept: func(c pollertest.Call) pollertest.Fault {
					if s.order.arrive(c); s.fault == nil {
						return pollertest.Fault{}
					}
					return s.fault(c)
				}, Observe: func(c pollertest.Call) {
					if s.observe != nil {
						s.observe(c)
					}
				}})
				s.dead = s.server.AddQueue(pollertest.QueueConfig{Name: "dead-" + kind.config.Name})
				kind.config.DeadLetter, kind.config.MaxReceiveCount = s.dead, maxReceives
				s.queue = s.server.AddQueue(kind.config)
				test(s)
			})
		})
	}
}

// send adds messages whose bodies count up from 0.
func (s *schedule) send(n int) {
	for range n {
		s.sendTo(s.sent)
	}
}

func (s *schedule) sendTo(group int) {
	if s.groups > 0 {
		group %= s.groups
	}
	s.queue.SendGroup(fmt.Sprint("g", group), strconv.Itoa(s.sent))
	s.sent++
}

func numberOf(m poller.Message) int {
	n, _ := strconv.Atoi(m.Body)
	return n
}

// start makes a cold process.
func (s *schedule) start(route poller.Route) {
	s.Helper()
	route.Queue = s.queue.URL()
	if handler := route.Handler; handler != nil {
		route.Handler = func(ctx context.Context, m poller.Message) error {
			began := time.Now()
			err := handler(ctx, m)
			s.mu.Lock()
			defer s.mu.Unlock()
			if err == nil {
				s.waits, s.busy = append(s.waits, m.FirstReceivedAt.Sub(m.SentAt)), s.busy+time.Since(began)
			}
			return err
		}
	}
	client := s.order.join(s.server, &route)
	var err error
	s.poller, err = poller.New(poller.Config{
		MaxHeldBytes: s.maxHeldBytes, ScheduleInterval: s.interval,
		SQS: client, Routes: []poller.Route{route}, Metrics: poller.Metrics{CloudWatch: s.server}, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		s.Fatal(err)
	}
}

// ticks makes n ticks, and returns when the next is due.
func (s *schedule) ticks(n int) {
	s.Helper()
	for range n {
		if s.cold != nil {
			s.start(*s.cold)
		}
		began := time.Now()
		ctx, cancel := context.WithTimeout(s.Context(), runLength)
		report, err := s.poller.Invoke(ctx, nil)
		if err != nil || ctx.Err() != nil {
			s.Fatalf("tick %d: %v, with its context at %v", len(s.reports), err, ctx.Err())
		}
		cancel()
		r := report.Routes[0]
		if r.Received != r.Succeeded+r.Failed+r.Rejected+r.Released+r.Abandoned || r.Deleted+r.DeleteFailed != r.Succeeded+r.Rejected {
			s.Errorf("the report does not add up: %+v", r)
		}
		s.reports, s.took = append(s.reports, r), append(s.took, time.Since(began))
		time.Sleep(time.Until(began.Add(s.interval)))
	}
}

// trickle makes n ticks, with a few new messages for each.
func (s *schedule) trickle(n int) {
	s.Helper()
	for range n {
		s.send(3)
		s.ticks(1)
	}
}

// ticksFor ticks for so long, with a new process every so often.
func (s *schedule) ticksFor(length, lifetime time.Duration, route poller.Route) {
	s.Helper()
	for range length / lifetime {
		s.start(route)
		s.ticks(int(lifetime / s.interval))
	}
}

// serve runs a service until the returned function is called.
func (s *schedule) serve(route poller.Route) (stop func()) {
	s.start(route)
	ctx, cancel := context.WithCancel(s.Context())
	var done sync.WaitGroup
	p := s.poller
	done.Go(func() {
		_, err := p.Serve(ctx)
		equal(s, "Serve's error", err, nil)
	})
	return func() {
		cancel()
		done.Wait()
	}
}

// deadAmong counts the dead letters whose numbers match.
func (s *schedule) deadAmong(match func(n int) bool) (dead int) {
	for _, m := range s.dead.Messages() {
		if n, _ := strconv.Atoi(m.Body); match(n) {
			dead++
		}
	}
	return dead
}

func (s *schedule) age() time.Duration { return time.Since(s.began) }

func (s *schedule) sum(of func(poller.RouteReport) int) (n int) {
	for _, r := range s.reports {
		n += of(r)
	}
	return n
}

func (s *schedule) succeeded() int {
	return s.sum(func(r poller.RouteReport) int { return r.Succeeded })
}

func (s *schedule) refusals() int { return s.sum(func(r poller.RouteReport) int { return r.Refusals }) }

func (s *schedule) requests() int {
	return s.sum(func(r poller.RouteReport) int {
		return r.Requests.Receive + r.Requests.Delete + r.Requests.Visibility + r.Requests.Other
	})
}

func (s *schedule) requestsAMessage() float64 { return float64(s.requests()) / float64(s.succeeded()) }

// speed is the share of a rate that the ticks used, in the 55 s that each had.
func (s *schedule) speed(perSecond float64) float64 {
	return float64(s.succeeded()) / (perSecond * runLength.Seconds() * float64(len(s.reports)))
}

// measured logs a figure, for -v, and holds it to its bounds.
func measured[T int | float64 | time.Duration](t testing.TB, what string, got, lowest, highest T) {
	t.Helper()
	if n, ok := any(got).(float64); ok {
		t.Logf("%s: %.3f", what, n)
	} else {
		t.Logf("%s: %v", what, got)
	}
	between(t, what, got, lowest, highest)
}

func (s *schedule) hidden() (n int) {
	for _, m := range s.queue.Messages() {
		if m.Hidden {
			n++
		}
	}
	return n
}
