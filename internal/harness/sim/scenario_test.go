package sim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"time"
)

const (
	ms  = time.Millisecond
	sec = time.Second
)

// A scenario is everything that is done to the poller in one history. Zero
// values are the defaults, so that a shrunk one is short.
type scenario struct {
	Latency            time.Duration
	SleepThroughUnlock bool
	Queues             []queueSpec   // each process has a route for each
	Processes          []processSpec // they compete
	Faults             []faultSpec
	Schedule           schedule // takes the place of the processes' runs
	Order              uint64   // seeds the order of events within one instant
}

type queueSpec struct {
	FIFO                         bool
	Visibility, Delay, Retention time.Duration
	InFlightLimit                int
	Shuffle                      uint64        // a standard queue's order; zero for oldest first
	MaxReceives                  int           // zero for no redrive policy
	RaisedAt                     time.Duration // when someone adds raisedBy to MaxReceives
	Unmatched                    string        // what a filter does with every fourth message; blank for no filter
	RetryFor                     time.Duration // of every route to it
	Fair                         bool
	Shallow                      int
	FalselyEmpty                 float64
	DepthLag                     time.Duration
	Bursts                       []burst
	Troubles                     []trouble
	Bad                          badSpec
	Target                       targetSpec
	Keys                         int          // that its messages are dealt round
	Tenants                      []tenantSpec // or the keys that its bursts name
}

// A tenantSpec is a key with a target of its own.
type tenantSpec struct {
	Troubled bool
	Target   targetSpec
	Bad      outcome // of every call, unless that is to succeed
}

const raisedBy = 3

func (q queueSpec) retention() time.Duration { return cmp.Or(q.Retention, 4*24*time.Hour) }

// maxReceivesAt is the redrive policy in force at a time, or zero for none.
func (q queueSpec) maxReceivesAt(at time.Duration) int {
	if q.MaxReceives > 0 && q.RaisedAt > 0 && at > q.RaisedAt {
		return q.MaxReceives + raisedBy
	}
	return q.MaxReceives
}

// A burst is messages that are sent together and dealt round their groups.
type burst struct {
	At            time.Duration
	Count, Groups int
	Takes         time.Duration // in the handler, each
	Uneven        bool          // from a quarter of Takes to three times it
	Padding       int
	Tenant        int
}

// takes is the handler's time for the queue's nth message. Its mean is Takes.
func (b burst) takes(n int) time.Duration {
	if !b.Uneven {
		return b.Takes
	}
	quarters := [...]int{1, 1, 2, 2, 4, 4, 6, 12}
	return b.Takes * time.Duration(quarters[dice(n, 1).IntN(len(quarters))]) / 4
}

// dice are the same for a message in every play of its scenario.
func dice(message int, purpose uint64) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(message), purpose))
}

// A badSpec is the messages that the target never takes, not even once all else has healed.
type badSpec struct {
	First, Every, Percent int // the first so many, one in Every, and a share at random
	Outcome               outcome
	Takes                 time.Duration
}

func (b badSpec) covers(n int) bool {
	return n < b.First || b.Every > 0 && n%b.Every == 0 || b.Percent > 0 && dice(n, 2).IntN(100) < b.Percent
}

// A trouble replaces the first attempts at a stretch of the queue's messages.
type trouble struct {
	First, Count int
	Attempts     int
	Outcome      outcome
	RetryAfter   time.Duration
	Takes        time.Duration
	Deaf         bool // ignores its context
}

func (t trouble) covers(m *message) bool { return t.First <= m.number && m.number < t.First+t.Count }

type outcome string

const (
	succeeds    outcome = ""
	fails       outcome = "fails"
	asksToWait  outcome = "asks to wait"
	unavailable outcome = "unavailable"
	permanent   outcome = "permanent"
	panics      outcome = "panics"
	interrupted outcome = "interrupted" // by its context; never drawn
)

type processSpec struct {
	Batch             bool // has a BatchHandler
	Terse             bool // which names only each FIFO group's first failure
	Atomic            bool // or which fails as a whole, and undoes its work
	SingleDeletes     bool
	Metrics           bool
	Ticks             bool // through Invoke, where others call Run
	Serves            bool // or through Serve
	RejectLastReceive bool

	Concurrency, BatchSize, ParallelCycles int
	MaxMessages, MaxHeldBytes, PerMinute   int
	OutageFailures                         int
	KeyConcurrency, KeyPerMinute           int

	Linger, WaitTime, IdleTimeout, FlushMargin time.Duration
	HandlerTimeout, RetryDelay, MaxDuration    time.Duration
	MaxDelay, BatchWindow, GracePeriod         time.Duration

	Runs []runSpec
}

func (p processSpec) margin() time.Duration { return cmp.Or(p.FlushMargin, sec) }

// batching is a call's size and window. Large batches and windows are for a batch handler on a standard queue.
func (p processSpec) batching(q *queue) (size int, window time.Duration) {
	size = cmp.Or(p.BatchSize, 10)
	switch {
	case !p.Batch || q.FIFO:
		return min(size, 10), 0
	case size > 10:
		return size, cmp.Or(p.BatchWindow, sec)
	}
	return size, p.BatchWindow
}

func (p processSpec) maxDelay() time.Duration {
	if p.Serves {
		return cmp.Or(p.MaxDelay, sec)
	}
	return p.MaxDelay
}

// grace is from the order to stop until calls are cancelled.
func (p processSpec) grace() time.Duration {
	if p.Serves {
		return cmp.Or(p.GracePeriod, 25*sec)
	}
	return 0
}

// gap is the rate limit's time for each message, or zero.
func (p processSpec) gap() time.Duration {
	if p.PerMinute == 0 {
		return 0
	}
	return time.Minute / time.Duration(p.PerMinute)
}

// takesFew says that a short run has room for only a few messages.
func (p processSpec) takesFew() bool { return p.MaxMessages > 0 || p.gap() >= sec }

type runSpec struct {
	After    time.Duration // the previous run
	Deadline time.Duration // beyond the flush margin and the handler timeout; zero for none. A service is stopped then.
	CancelAt time.Duration
	KillAt   time.Duration
	Cold     bool
	// untilDelivered stops it once no healthy message is left.
	untilDelivered bool
}

// A schedule runs every process until the healthy messages are gone, or overdue.
type schedule struct {
	Every time.Duration // from one tick to the next; zero for no schedule
	Lives time.Duration // how long until a process is replaced; zero for never
}

// A faultSpec spoils Count calls of one kind: after the first Skip, one in Every.
type faultSpec struct {
	Calls              callKind
	Fault              faultKind
	Skip, Count, Every int
	Delay              time.Duration // for slow
	Entries            int           // a bit for each entry that an entry fault hits
}

type callKind string

const (
	receives callKind = "receive"
	deletes  callKind = "delete"
	changes  callKind = "visibility"
	sends    callKind = "send"
	lookups  callKind = "lookup"
	metrics  callKind = "metrics"
)

type faultKind string

const (
	serverError  faultKind = "500"
	throttled    faultKind = "throttled"
	throttled403 faultKind = "throttled with 403"
	denied       faultKind = "denied"
	slow         faultKind = "slow"
	hangs        faultKind = "hangs"
	replyLost    faultKind = "reply lost"
	replyHangs   faultKind = "reply hangs"
	entriesFail  faultKind = "entries fail"
	entriesStale faultKind = "entries stale"
	falselyEmpty faultKind = "falsely empty"
	shortBatch   faultKind = "short batch"
	duplicated   faultKind = "duplicated"
	redelivered  faultKind = "redelivered"
	overLimit    faultKind = "over limit"
)

// String is the scenario as a Go literal, to paste into a regression test.
func (s scenario) String() string { return "scenario" + literal(reflect.ValueOf(s)) }

func literal(v reflect.Value) string {
	var parts []string
	switch {
	case v.Type() == reflect.TypeFor[time.Duration]():
		if d := time.Duration(v.Int()); d%sec == 0 {
			return fmt.Sprintf("%d * sec", d/sec)
		}
		return fmt.Sprintf("%d * ms", time.Duration(v.Int())/ms)
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, literal(v.Index(i)))
		}
		return "[]" + v.Type().Elem().Name() + "{" + strings.Join(parts, ", ") + "}"
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if empty := value.Kind() == reflect.Slice && value.Len() == 0; !empty && !value.IsZero() {
				text := literal(value)
				if value.Kind() == reflect.Struct {
					text = value.Type().Name() + text
				}
				parts = append(parts, field.Name+": "+text)
			}
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return fmt.Sprintf("%#v", v)
}
