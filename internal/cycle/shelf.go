package cycle

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/health"
	"github.com/poller/poller/internal/lease"
	"github.com/poller/poller/internal/queue"
)

const (
	// maxKept bounds the requests that keeping messages hidden takes.
	maxKept = 1000
	// keptMargin of a kept message's timeout must be left for a request about it to arrive.
	keptMargin = 5 * time.Second
)

// terms say when a kept lane may run again.
type terms struct {
	dueAt time.Time
	// probeAt holds the lane back too, for as long as the target is down.
	probeAt time.Time
	// wholeRun waits for a run that begins after dueAt, since the last one's end cut the call.
	wholeRun bool
	// hung is an abandoned call of the lane's group, which must return first.
	hung *call
	// spent lanes go back to SQS when that call returns: the fault was the message's.
	spent bool
}

// A keptLane is messages that are hidden in their queue, as in any backoff, and
// whose handles this process still has. If it dies they come back by themselves.
// Its times are on the wall clock, which runs on while Lambda freezes a process.
type keptLane struct {
	terms
	group       string
	messages    []keptMessage
	bytes       int
	receives    int // of its first message
	received    time.Time
	hiddenUntil time.Time
	// renewAfter holds off a renewal that has failed, or cannot gain time.
	renewAfter time.Time
}

type keptMessage struct {
	raw    *types.Message
	record health.Record
}

// fill copies what is left of a lane.
func (k *keptLane) fill(l *lane) {
	k.group, k.received, k.dueAt, k.probeAt = l.group, l.received.Round(0), k.dueAt.Round(0), k.probeAt.Round(0)
	k.receives = l.head().receives
	for _, m := range l.rest() {
		k.messages = append(k.messages, keptMessage{m.raw, m.record})
		k.bytes += m.size
	}
}

func (k *keptLane) id() string { return *k.messages[0].raw.MessageId }

// confirm takes the end of one of the lane's leases, and reports whether the lane can still be kept.
func (k *keptLane) confirm(e lease.Ending[*message]) bool {
	if slices.ContainsFunc(k.messages, func(m keptMessage) bool { return *m.raw.ReceiptHandle == e.Message.handle }) {
		k.hiddenUntil = earlier(k.hiddenUntil, e.HiddenUntil.Round(0))
		return e.Err == nil && !e.Expired
	}
	return true
}

// restore gives the lane's messages in a new cycle their past.
func (k *keptLane) restore(c *cycle) {
	for _, kept := range k.messages {
		for i := range c.messages {
			if m := &c.messages[i]; m.id == *kept.raw.MessageId {
				m.record, m.lane.received = kept.record, k.received
			}
		}
	}
}

func (k *keptLane) waitsForCall() bool { return k.hung != nil && !k.hung.returned }

// An occasion is a moment at which kept lanes might run.
type occasion struct {
	now, runStarted time.Time
	targetDown      bool
}

func (o occasion) suits(k *keptLane) bool {
	at := o.now
	if k.wholeRun {
		at = o.runStarted
	}
	return !k.waitsForCall() && !k.spent && !k.dueAt.After(at) && (!o.targetDown || !k.probeAt.After(o.now))
}

// A shelf holds the lanes that a route has kept, so that they can run again with
// no receive. It lasts from one run to the next. A lane that it drops is not
// lost: SQS delivers it again.
type shelf struct {
	maxBytes int

	lanes           []*keptLane // longest there first
	messages, bytes int
}

func newShelf(maxBytes int) *shelf { return &shelf{maxBytes: maxBytes} }

// room is how many more messages fit. One receive's always do, whatever their size.
func (s *shelf) room() int {
	if s.bytes >= s.maxBytes {
		return max(queue.MaxBatch-s.messages, 0)
	}
	return maxKept - s.messages
}

// put reports whether the shelf took the lane.
func (s *shelf) put(k *keptLane) bool {
	// SQS may deliver a message that is held, and only its last handle is good.
	s.take(s.messages, func(old *keptLane) bool { return old.id() == k.id() && old.receives <= k.receives })
	if slices.ContainsFunc(s.lanes, func(newer *keptLane) bool { return newer.id() == k.id() }) {
		return false
	}
	if s.room() <= 0 {
		return false
	}
	s.lanes = append(s.lanes, k)
	s.messages += len(k.messages)
	s.bytes += k.bytes
	return true
}

// take removes whole lanes that match, up to so many messages.
func (s *shelf) take(most int, match func(*keptLane) bool) (taken []*keptLane) {
	s.lanes = slices.DeleteFunc(s.lanes, func(k *keptLane) bool {
		if len(k.messages) > most || !match(k) {
			return false
		}
		most -= len(k.messages)
		s.messages -= len(k.messages)
		s.bytes -= k.bytes
		taken = append(taken, k)
		return true
	})
	return taken
}

// dropExpired forgets the lanes that SQS may be about to hand to someone else.
func (s *shelf) dropExpired(now time.Time) {
	s.take(s.messages, func(k *keptLane) bool { return k.hiddenUntil.Sub(now) < keptMargin })
}

// forget drops what SQS has delivered again, as a kept handle is void from then on.
func (s *shelf) forget(l *lane) {
	if len(s.lanes) > 0 {
		s.take(s.messages, func(k *keptLane) bool {
			return k.group == l.group && (l.group != "" || k.id() == l.head().id)
		})
	}
}

func (s *shelf) hasDue(o occasion) bool { return slices.ContainsFunc(s.lanes, o.suits) }

// nextEvent is when a lane next falls due, or has only lead left of its timeout.
func (s *shelf) nextEvent(now time.Time, lead time.Duration) (next time.Time) {
	for _, k := range s.lanes {
		for _, at := range [...]time.Time{k.dueAt, k.probeAt, k.renewAt(lead)} {
			if at.After(now) {
				next = earlier(next, at)
			}
		}
	}
	return next
}

func (k *keptLane) renewAt(lead time.Duration) time.Time {
	if k.spent && !k.waitsForCall() {
		return k.renewAfter
	}
	return later(k.hiddenUntil.Add(-lead), k.renewAfter)
}
