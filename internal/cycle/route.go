// Package cycle owns every message that a route holds. It decides when to
// receive, who runs next, and when a cycle has ended.
//
// One goroutine, the loop in run.go, owns a run. Handler calls and SQS calls run
// beside it and report back over channels. Each turn goes through these stages:
//
//	receiver, resumer      bring messages from SQS and from the shelf, through the intake
//	usher                  hold what each key will start soon, and put the rest off
//	dispatcher, collector  start handler calls, and act on their outcomes
//	settler, rejecter      tell SQS: deletes, extensions, backoffs, releases and rejects
//	keeper, halter         keep lanes for later, and end a run that gets nowhere
//	watcher                say why messages are late
//
// The stages do the I/O, and the parts hold the state: window, ledger, scheduler,
// planner, shelf, queueInfo and recorder here, and packages gate, deleter and lease.
// A part does no I/O, is told the time, and alone writes its fields.
//
// Words that recur:
//
//   - A cycle is the messages of one receive, and a lane those of them that must run in order.
//   - A slot is room for one handler call. A tick is a run that a schedule started.
//   - A held message is in this run's ledger. A kept one is on the shelf: hidden in SQS, with its handle saved.
//   - A refusal is the verdict Unavailable: the target, which the handler calls, would not take the message.
package cycle

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/gate"
	"github.com/poller/poller/internal/memory"
	"github.com/poller/poller/internal/queue"
)

// A Verdict is what a call decided about one message.
type Verdict int

// The verdicts. The zero value is a failure, so that nothing is deleted by default.
const (
	Interrupted Verdict = iota // the call was cancelled or panicked, and its work may go on
	Commit
	Fail
	Unavailable
	Reject
)

// An Outcome is a verdict and, for a failure, its details.
type Outcome struct {
	Verdict Verdict
	Delay   time.Duration // zero for the usual backoff
	Cause   string        // safe to log
}

// delay is what the handler asked for, as far as SQS can hide a message.
func (o Outcome) delay() time.Duration { return min(o.Delay, queue.MaxVisibility) }

// mayBeCut reports whether the end of the call's context could have caused this outcome.
func (o Outcome) mayBeCut() bool { return o.Verdict == Interrupted || o.Verdict == Unavailable }

// targetDelay is the pause that a refusal asks of all calls. Any other verdict's delay is for its message alone.
func (o Outcome) targetDelay() time.Duration {
	if o.Verdict != Unavailable {
		return 0
	}
	return o.delay()
}

// A Handler fills in one outcome for each message.
type Handler func(ctx context.Context, queueARN, key string, messages []*types.Message, outcomes []Outcome)

// Config is a route's settings, checked and with their defaults filled in.
type Config struct {
	Queue   *queue.Queue
	Handler Handler
	// Batched hands over several messages of one cycle in each call. With a BatchWindow,
	// a call waits up to that long for messages of later cycles too.
	Batched       bool
	BatchWindow   time.Duration
	SingleDeletes bool
	// Matches, if set, picks the messages for the handler. The others are deleted, or rejected.
	Matches         func(ctx context.Context, queueARN string, m *types.Message) (bool, error)
	RejectUnmatched bool
	// KeyOf, if set, names a message's tenant. KeySpacing is then the time between the starts
	// of a key's messages, and KeySlots its most calls at once; zero is no bound for either.
	KeyOf      func(queueARN string, m *types.Message) string
	KeySpacing func(key string) time.Duration
	KeySlots   int
	// RejectLastReceive rejects a message that fails its last receive, and does not leave SQS to move it.
	RejectLastReceive bool

	Concurrency, BatchSize int
	ParallelCycles         int // 0 adapts
	// Memory is the route's part of the byte budget, and MaxKeptBytes the shelf's. The shelf
	// may go 50% over for messages that cannot afford another receive.
	Memory       *memory.Account
	MaxKeptBytes int
	// Spacing is the time between starts of messages; zero is no rate limit.
	Spacing time.Duration
	// Shared, if set, is a limit that the route shares with others, at the given Priority.
	Shared   *gate.Shared
	Priority int

	Linger time.Duration // 0 picks one to suit the queue
	// WaitTime is the long poll, and StayWaitTime that of a run which stays on an idle queue.
	WaitTime, StayWaitTime time.Duration
	IdleTimeout            time.Duration
	MaxDelay               time.Duration // 0 for the default
	HandlerTimeout         time.Duration
	RetryDelay             time.Duration
	RetryFor               time.Duration // 0 leaves it to the queue's receives
	// OutageFailures is how many different messages failing in a row are an outage; 0 for none.
	OutageFailures int

	Logger *slog.Logger
}

// Limits bound one run. A zero time or count is no bound.
type Limits struct {
	// Cutoff is when handlers are cancelled, and CutoffReason is why.
	Cutoff       time.Time
	CutoffReason StopReason
	// Grace is how long a cancelled call may take before it is abandoned.
	Grace time.Duration
	// SettleBy is when the last SQS call must have ended.
	SettleBy    time.Time
	MaxMessages int

	// Tick is when a scheduled run was due, and Interval the time between ticks.
	Tick     time.Time
	Interval time.Duration

	// Endless makes the run outlast idleness, outages and SQS's passing errors. It
	// still ends at a cutoff, when cancelled, and on an error that no retry can cure.
	Endless bool
	// StopGrace is how long the calls under way may go on once the run is cancelled.
	StopGrace time.Duration
	// CallLimit is a call's timeout on a route with no HandlerTimeout. Unlike a HandlerTimeout,
	// it lets a call start when less than that is left before the cutoff.
	CallLimit time.Duration

	// Crew, if set, can start helpers: further invocations. Sharers is set in a helper's own run,
	// to the number of invocations that share the rate limit.
	Crew    Crew
	Sharers int
}

// duty is the fraction of the time that the route is running: 0.5 for a 30 s run each minute.
func (l Limits) duty(now time.Time) float64 {
	if l.Tick.IsZero() || l.Cutoff.IsZero() {
		return 1
	}
	return min(max(l.Cutoff.Sub(now), time.Second).Seconds()/l.Interval.Seconds(), 1)
}

// A Route is what lasts from one run to the next. It does one run at a time.
type Route struct {
	cfg Config

	info      queueInfo
	callTime  callTimer
	trip      tripTimer
	traffic   traffic
	gate      *gate.Gate
	keys      *gate.Keys
	shelf     *shelf
	scheduler *scheduler
	recorder  *recorder

	// returns brings back ended calls. It is the route's, since an abandoned call may end in a later run.
	returns  chan *call
	lastTurn atomic.Int64
	// delayWarning logs only once that MaxDelay cannot be met.
	delayWarning sync.Once
}

// NewRoute returns a route that has not run yet.
func NewRoute(cfg Config) *Route {
	sizes := gate.Config{
		Spacing: cfg.Spacing, ReceiveSize: min(cfg.BatchSize, queue.MaxBatch), CallSize: 1,
		Slots: cfg.Concurrency, OutageFailures: cfg.OutageFailures,
	}
	if cfg.Batched {
		sizes.CallSize = cfg.BatchSize
	}
	rt := &Route{
		cfg: cfg, gate: gate.New(sizes), shelf: newShelf(cfg.MaxKeptBytes, cfg.KeyOf != nil),
		recorder: newRecorder(cfg.Logger), returns: make(chan *call, cfg.Concurrency),
	}
	if cfg.Shared != nil {
		cfg.Shared.Join(rt.gate, cfg.Priority)
	}
	var keys *gate.KeyConfig
	if cfg.KeyOf != nil {
		keys = &gate.KeyConfig{Spacing: cfg.KeySpacing, Slots: cfg.KeySlots, InUse: func(key string) bool {
			return rt.scheduler.byKey[key] != nil || rt.shelf.backlogs.byKey[key] != nil
		}}
	}
	rt.keys = gate.NewKeys(rt.gate, keys)
	rt.scheduler = newScheduler(cfg.Concurrency, cfg.BatchWindow > 0, rt.keys)
	return rt
}

// busy reports whether a key has lanes that wait, held or on the shelf.
func (rt *Route) busy(key string) bool {
	return rt.scheduler.held(key) > 0 || rt.shelf.backlogs.of(key).oldest() != nil
}

// Run drains the queue within the limits. Cancelling ctx cancels the handlers;
// Run still settles what it holds, and makes no request after it returns.
func (rt *Route) Run(ctx context.Context, limits Limits) Result {
	r := newRun(rt.cfg.Memory.Context(ctx), rt, limits)
	defer r.close()
	r.loop()
	result := rt.Take()
	result.StopReason, result.Err = r.stopReason(), r.window.err
	return result
}

// Take returns the figures since it was last called, or since the last run ended.
// Any goroutine may call it, during a run too.
func (rt *Route) Take() Result {
	result := rt.recorder.take()
	result.Requests = rt.cfg.Queue.TakeRequests()
	return result
}

// LastTurn is when an endless run's loop last went round, which it does at least
// once a Heartbeat. Any goroutine may call it.
func (rt *Route) LastTurn() time.Time { return time.Unix(0, rt.lastTurn.Load()) }
