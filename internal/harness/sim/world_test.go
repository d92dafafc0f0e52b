package sim

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/harness/turns"
	"github.com/poller/poller/pollertest"
)

// A world plays a scenario and writes down its history.
type world struct {
	server *pollertest.Server
	epoch  time.Time
	turns  *turns.Giver
	// handlers counts the calls under way, which may outlast their run.
	handlers sync.WaitGroup

	mu sync.Mutex // taken under the server's lock, so never held while using the server
	history
	order    int
	healed   bool // no more faults, and every message passes but the bad ones
	seen     map[callKind]int
	byID     map[string]*message
	byBody   map[string]*message
	byHandle map[string]*delivery
}

// play must be called in a synctest bubble.
func play(s scenario) *history {
	w := &world{
		epoch: time.Now(), turns: turns.New(s.Order), history: history{scenario: s}, seen: map[callKind]int{},
		byID: map[string]*message{}, byBody: map[string]*message{}, byHandle: map[string]*delivery{},
	}
	defer w.turns.Stop()
	w.server = pollertest.New(pollertest.Config{
		Latency: s.Latency, SleepThroughUnlock: s.SleepThroughUnlock, Intercept: w.intercept, Observe: w.observe,
	})
	var actors sync.WaitGroup
	for i, spec := range s.Queues {
		q := w.addQueue(i, spec)
		w.produce(q, &actors)
		if q.RaisedAt > 0 {
			actors.Go(func() { w.raiseMaxReceives(q) })
		}
	}
	survivors := make([]*process, len(s.Processes))
	for i, spec := range s.Processes {
		actors.Go(func() { survivors[i] = w.live(i, spec) })
	}
	actors.Wait()
	w.handlers.Wait()
	if s.Schedule.Every == 0 {
		w.drain(survivors[0])
	}
	w.handlers.Wait()
	time.Sleep(time.Hour) // for a request that comes late
	w.checkCopies()
	return &w.history
}

// now needs w.mu.
func (w *world) now() moment {
	w.order++
	return moment{time.Since(w.epoch), w.order}
}

// sleep ends in a turn of that name.
func (w *world) sleep(d time.Duration, name string) {
	time.Sleep(d)
	w.turns.Await(name)
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) addQueue(i int, spec queueSpec) *queue {
	q, suffix := &queue{queueSpec: spec, target: newTarget(spec.Target)}, ""
	for _, tenant := range spec.Tenants {
		q.tenants = append(q.tenants, newTarget(tenant.Target))
	}
	if spec.FIFO {
		suffix = ".fifo"
	}
	if spec.MaxReceives > 0 {
		q.deadLetters = w.server.AddQueue(pollertest.QueueConfig{
			Name: fmt.Sprint("q", i, "-dead", suffix), Retention: 14 * 24 * time.Hour,
		})
	}
	q.source = w.server.AddQueue(pollertest.QueueConfig{
		Name: fmt.Sprint("q", i, suffix), VisibilityTimeout: spec.Visibility, Delay: spec.Delay, Retention: spec.Retention,
		InFlightLimit: spec.InFlightLimit, Shuffle: spec.Shuffle, DeadLetter: q.deadLetters, MaxReceiveCount: spec.MaxReceives,
		Fair: spec.Fair, Shallow: spec.Shallow, FalselyEmpty: spec.FalselyEmpty, DepthLag: spec.DepthLag,
	})
	w.queues = append(w.queues, q)
	return q
}

// produce sends what is due at the start, and leaves the rest to an actor.
func (w *world) produce(q *queue, actors *sync.WaitGroup) {
	bursts := slices.SortedStableFunc(slices.Values(q.Bursts), func(a, b burst) int { return cmp.Compare(a.At, b.At) })
	for len(bursts) > 0 && bursts[0].At == 0 {
		w.send(q, bursts[0])
		bursts = bursts[1:]
	}
	actors.Go(func() {
		for _, b := range bursts {
			w.sleep(b.At-time.Since(w.epoch), "send to "+q.source.Name())
			w.send(q, b)
		}
	})
}

const bodyMark = "confidential"

func (w *world) send(q *queue, b burst) {
	for i := range b.Count {
		m := &message{
			queue: q, number: len(q.messages), takes: b.takes(len(q.messages)), bad: q.Bad.covers(len(q.messages)),
			sent: time.Since(w.epoch), group: fmt.Sprint("g", i%max(b.Groups, 1)),
			firstHandedOut: forever, deleted: never, redriven: never, expired: never, copied: never, voided: map[int]time.Duration{},
		}
		if m.tenant = m.number % max(q.Keys, 1); len(q.Tenants) > 0 {
			m.tenant, m.group, m.bad = b.Tenant, fmt.Sprint("t", b.Tenant, m.group), q.Tenants[b.Tenant].Bad != succeeds
		}
		m.body = fmt.Sprint(bodyMark, " ", m, strings.Repeat(".", b.Padding))
		if m.unmatched() {
			m.body = "unwanted " + m.body
		}
		for _, earlier := range q.messages {
			if q.FIFO && earlier.group == m.group {
				m.previous = earlier
			}
		}
		w.locked(func() { q.messages, w.byBody[m.body] = append(q.messages, m), m })
		id := q.source.SendGroup(m.group, m.body) // on a standard queue the group must lock nothing
		w.locked(func() { m.id, w.byID[id] = id, m })
	}
}

func (w *world) raiseMaxReceives(q *queue) {
	time.Sleep(q.RaisedAt - w.Latency/2)
	policy := fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":%d}`, q.deadLetters.ARN(), q.MaxReceives+raisedBy)
	_, err := w.server.SetQueueAttributes(context.Background(), &sqs.SetQueueAttributesInput{
		QueueUrl: aws.String(q.source.URL()), Attributes: map[string]string{"RedrivePolicy": policy},
	})
	if err != nil {
		panic(err)
	}
}

// live makes a process's runs, and returns the process that is left.
func (w *world) live(place int, spec processSpec) *process {
	if w.Schedule.Every > 0 {
		return w.followSchedule(place, spec)
	}
	p := w.start(place, spec)
	for _, next := range spec.Runs {
		time.Sleep(next.After)
		if next.Cold {
			p = w.start(place, spec)
		}
		if w.run(p, next).killed {
			p = w.start(place, spec)
		}
	}
	return p
}

func (w *world) start(place int, spec processSpec) *process {
	p := &process{processSpec: spec, name: fmt.Sprint("p", place), died: never}
	c := client{w, p}
	config := poller.Config{
		SQS: c, FlushMargin: spec.FlushMargin, MaxHeldBytes: spec.MaxHeldBytes,
		GracePeriod: spec.GracePeriod, Logger: slog.New(logs{client: c}),
	}
	if spec.Metrics {
		config.Metrics.CloudWatch = c
	}
	for _, q := range w.queues {
		route := poller.Route{
			Queue: q.source.URL(), Concurrency: spec.Concurrency, ParallelCycles: spec.ParallelCycles,
			MaxMessages: spec.MaxMessages, MaxDuration: spec.MaxDuration, SingleDeletes: spec.SingleDeletes,
			Linger: spec.Linger, WaitTime: spec.WaitTime, IdleTimeout: spec.IdleTimeout,
			HandlerTimeout: spec.HandlerTimeout, RetryDelay: spec.RetryDelay, OutageFailures: spec.OutageFailures,
			MaxDelay: spec.MaxDelay, RejectLastReceive: spec.RejectLastReceive, Unmatched: q.Unmatched, RetryFor: q.RetryFor,
		}
		route.BatchSize, route.BatchWindow = spec.batching(q)
		if q.Unmatched != "" {
			route.Filter = fmt.Sprintf(`{"body": [{"prefix": %q}]}`, bodyMark)
		}
		if spec.PerMinute > 0 {
			route.RateLimit = poller.Rate{Messages: spec.PerMinute, Per: time.Minute}
		}
		if q.keyed() {
			route.KeyFunc, route.KeyConcurrency = c.keyOf, spec.KeyConcurrency
			if spec.KeyPerMinute > 0 {
				route.KeyRateLimit = poller.Rate{Messages: spec.KeyPerMinute, Per: time.Minute}
			}
		}
		if spec.Batch {
			route.BatchHandler = c.handleBatch
		} else {
			route.Handler = c.handle
		}
		config.Routes = append(config.Routes, route)
	}
	var err error
	if p.poller, err = poller.New(config); err != nil {
		panic(err)
	}
	return p
}

// patience is when a run without a deadline is cancelled: under endless faults
// it may rightly go on for ever.
const patience = 150 * sec

func (w *world) run(p *process, spec runSpec) *run {
	w.turns.Await(p.name + " runs")
	r := &run{process: p, deadline: forever, stopped: forever, canceled: forever}
	for _, q := range w.queues {
		r.routes = append(r.routes, &route{run: r, queue: q})
	}
	w.locked(func() { r.number, r.start, p.current, w.runs = len(w.runs), w.now(), r, append(w.runs, r) })

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	stopAt := cmp.Or(spec.CancelAt, patience)
	if p.Serves {
		stopAt = cmp.Or(spec.CancelAt, spec.Deadline, patience)
	} else if spec.Deadline > 0 {
		r.deadline = r.start.at + spec.Deadline + p.margin() + p.HandlerTimeout
		var stop context.CancelFunc
		ctx, stop = context.WithDeadline(ctx, w.epoch.Add(r.deadline))
		defer stop()
	}
	end := func(how string, after time.Duration, note func()) *time.Timer {
		return time.AfterFunc(after, func() {
			w.turns.Await(p.name + how)
			w.locked(func() {
				if p.current == r {
					note()
				}
			})
			cancel()
		})
	}
	stop := end(" stops", stopAt, func() {
		r.stopped = w.now().at
		r.canceled = r.stopped + p.grace()
	})
	defer stop.Stop()
	if spec.untilDelivered {
		go w.stopOnceDelivered(ctx, p, stop)
	}
	if spec.KillAt > 0 { // from then on the client cuts the process off, and the run only winds down
		defer end(" dies", spec.KillAt, func() { r.killed, p.died = true, w.now() }).Stop()
	}

	report, err := p.run(ctx)
	w.turns.Await(p.name + " returns")
	w.locked(func() { r.end, r.err, p.current = w.now(), err, nil })
	for i, route := range report.Routes {
		r.routes[i].report = route
	}
	return r
}

func (p *process) run(ctx context.Context) (poller.Report, error) {
	switch {
	case p.Serves:
		return p.poller.Serve(ctx)
	case p.Ticks:
		return p.poller.Invoke(ctx, nil)
	}
	return p.poller.Run(ctx)
}
