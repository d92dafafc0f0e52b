package sim

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

// A history is what happened in a scenario, as seen from outside the poller: at
// the server, at the client's methods, and in the handlers.
type history struct {
	scenario
	queues []*queue
	runs   []*run
	// Broken promises that show while the scenario plays, and then the checker's.
	violations []violation
}

// A moment is a time since the start. Many things happen at one instant of
// virtual time, so each also has its place in the order of all.
type moment struct {
	at    time.Duration
	order int
}

const forever = time.Duration(math.MaxInt64 / 2)

var never = moment{forever, math.MaxInt}

func (m moment) before(other moment) bool { return m.order < other.order }

type queue struct {
	queueSpec
	source, deadLetters *pollertest.Queue
	messages            []*message // in the order sent
	target              *target
	tenants             []*target
}

func (m *message) target() *target {
	if q := m.queue; len(q.tenants) > 0 {
		return q.tenants[m.tenant]
	}
	return m.queue.target
}

type message struct {
	queue          *queue
	number, tenant int
	id, body       string
	group          string
	takes          time.Duration
	bad            bool
	sent           time.Duration
	previous       *message // in its FIFO group

	// firstHandedOut is its first receive as SQS counts, whether or not the answer arrived.
	firstHandedOut time.Duration
	deliveries     []*delivery
	attempts       []*attempt
	// When SQS handed it out by a fault, while it was hidden, by the receive count that this made void.
	voided map[int]time.Duration
	// When it left the queue, and when the poller first copied it to the dead-letter queue.
	deleted, redriven, expired, copied moment
}

// unmatched says that the queue's filter does not match the message.
func (m *message) unmatched() bool { return m.queue.Unmatched != "" && m.number%4 == 1 }

// A process is one life of a Poller: a cold start or a kill begins another.
type process struct {
	processSpec
	name    string // which its replacements share
	poller  *poller.Poller
	current *run // nil between runs
	died    moment
	calls   []*call
}

type run struct {
	number     int
	process    *process
	start, end moment
	deadline   time.Duration // or forever
	stopped    time.Duration // when it was told to stop, or forever
	canceled   time.Duration // and when that cancelled its calls
	killed     bool
	routes     []*route // one for each queue
	metrics    []*request
	warnings   []string
	err        error
}

// A route is one run's work on one queue.
type route struct {
	*run
	queue      *queue
	report     poller.RouteReport
	requests   []*request
	deliveries []*delivery
	calls      []*call
}

// routesOf are the routes of the same process on the same queue, this one included.
func (h *history) routesOf(r *route) (routes []*route) {
	for _, run := range h.runs {
		if run.process == r.process {
			routes = append(routes, run.routes[slices.Index(h.queues, r.queue)])
		}
	}
	return routes
}

// cutoff is when the route's handlers are cancelled.
func (r *route) cutoff() time.Duration {
	return min(r.canceled, r.deadlineCutoff(), r.durationCutoff())
}

func (r *route) deadlineCutoff() time.Duration { return r.deadline - r.process.margin() }

func (r *route) durationCutoff() time.Duration {
	if d := r.process.MaxDuration; d > 0 {
		return r.start.at + d
	}
	return forever
}

// faulted says if a fault hit any request of the kinds, or with none given, any at all.
func (r *route) faulted(kinds ...callKind) bool {
	return slices.ContainsFunc(r.requests, func(q *request) bool {
		return q.fault != "" && (len(kinds) == 0 || slices.Contains(kinds, q.kind))
	})
}

type request struct {
	route      *route // nil for metrics
	name       string // for its turns
	kind       callKind
	fault      faultKind
	start, end moment
	arrived    bool            // at the server
	effect     time.Duration   // when the server acted on it
	call       pollertest.Call // what the server made of it
	err        error           // what the client saw
	// What a receive brought, or what each entry of a delete or a change names.
	deliveries []*delivery
	// What a receive brought, or a change resumed.
	brought []*delivery
}

// An entry is one delivery's part of a delete or of a visibility change.
type entry struct {
	*request
	index int
	hide  time.Duration // that a change asks for
}

func (e entry) result() pollertest.Entry {
	if e.index >= len(e.call.Entries) {
		return pollertest.Entry{}
	}
	return e.call.Entries[e.index]
}

// confirmed says that the poller was told of the entry's success.
func (e entry) confirmed() bool { return e.err == nil && e.result().Code == "" }

// refused says that the poller was told that no retry will help.
func (e entry) refused() bool {
	answered := e.fault != replyLost && e.fault != replyHangs
	code := e.result().Code
	return e.fault == denied || answered && code != "" && code != "InternalError"
}

// A delivery is a message in a receive's answer that reached the poller, or one
// that the process had kept, in the answer to the change that resumed it.
type delivery struct {
	*message
	handle           string
	cycle            *request
	receiveCount     int
	calls            []*call // that it was handed to
	attempts         []*attempt
	deletes, changes []entry
	visibility       time.Duration
	// The deliveries before and after it with the same handle, or nil.
	kept, resumption *delivery
	first            *delivery // with the same handle, or nil if that is this one
}

// receipt is the delivery that got the handle.
func (d *delivery) receipt() *delivery { return cmp.Or(d.first, d) }

// expiry is when the delivery's visibility timeout ends, by the changes that
// SQS had applied before a time.
func (d *delivery) expiry(before time.Duration) time.Duration {
	latest, expiry := d.cycle.effect, d.cycle.effect+d.visibility
	for _, e := range d.changes {
		if e.result().Applied && latest <= e.effect && e.effect < before {
			latest, expiry = e.effect, e.effect+e.result().Visibility
		}
	}
	return expiry
}

// twins are the delivery, and those of the same message in its run under another
// handle. The poller may let one stand for another.
func (d *delivery) twins() []*delivery {
	return filter(d.deliveries, func(other *delivery) bool {
		return other == d || other.cycle.route == d.cycle.route && other.receipt() != d.receipt()
	})
}

// followers are what must wait for the delivery, in its FIFO group and its cycle.
func (d *delivery) followers() []*delivery {
	return filter(d.cycle.brought, func(other *delivery) bool {
		return d.queue.FIFO && other.group == d.group && other.number > d.number && !other.unmatched() && !d.unmatched()
	})
}

// laneMates are the deliveries of the cycle in the same FIFO group, this one included.
func (d *delivery) laneMates() []*delivery {
	return filter(d.cycle.brought, func(other *delivery) bool { return other == d || d.queue.FIFO && other.group == d.group })
}

// A call is one call of a handler.
type call struct {
	route      *route
	deliveries []*delivery
	attempts   []*attempt
	start, end moment
	panicked   bool
	turnedAway bool          // by the target, whatever it held
	limit      time.Duration // when its context was due to end
	late       bool          // it returned after its context had ended
}

// An attempt is a call's work on one message.
type attempt struct {
	call       *call
	delivery   *delivery
	start, end moment
	outcome    outcome
	retryAfter time.Duration
	committed  bool // the call's result told the poller of its success
}

func filter[T any](all []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
