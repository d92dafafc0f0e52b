package cycle

import (
	"container/heap"
	"slices"
	"time"

	"github.com/poller/poller/internal/queue"
)

const (
	// keptMargin is how much of a kept message's timeout must be left, for a request about it to arrive in time.
	keptMargin = 5 * time.Second
	// holdMargin is how much of SQS's 12 hours from a receive must be left, lest the lease end during a call.
	holdMargin = 2 * time.Minute
)

// A shelf holds the lanes that a route has kept, so that they can run again with
// no receive. It lasts from one run to the next. A lane that it drops is not
// lost: SQS delivers it again.
type shelf struct {
	maxBytes int

	lanes                   map[string]*keptLane
	messages, bodies, bytes int
	probes                  int // see [keptLane.probes]
	// Every lane is in renewals, and in one of the others.
	renewals                             line
	due, handles, nextRun, hung, expires line
	// With keys, a lane rests until it is due, and is then in its key's backlog until the usher calls it up.
	keyed    bool
	resting  line
	backlogs backlogs
}

func newShelf(maxBytes int, keyed bool) *shelf {
	return &shelf{maxBytes: maxBytes, keyed: keyed, lanes: map[string]*keptLane{}, renewals: line{byRenewal: true}, backlogs: backlogs{byKey: map[string]*backlog{}}}
}

// hasRoom reports whether another lane's bodies fit. One receive's always do, whatever their size.
func (s *shelf) hasRoom() bool { return s.bytes < s.maxBytes || s.bodies < queue.MaxBatch }

// hasSpareRoom allows 50% more, for a lane that cannot afford a receive, or whose key has few other bodies to try.
func (s *shelf) hasSpareRoom() bool { return s.hasRoom() || s.bytes < s.maxBytes*3/2 }

// put reports whether the shelf took the lane. Past its budget it drops the bodies of a lane that can afford
// another receive. Any other lane needs spare room, unless it waits for an abandoned call.
func (s *shelf) put(k *keptLane) bool {
	// SQS may deliver a message that is held, and only its last handle is good.
	if old := s.lanes[k.name]; old != nil && old.received.After(k.received) {
		return false
	}
	s.forget(k.name)
	switch {
	case s.hasRoom() || k.hung != nil:
	case k.probes() > 0 && s.probes < queue.MaxBatch: // or nothing might show that the target has recovered
	case s.keyed && s.backlogs.of(k.key()).bodies < queue.MaxBatch && s.hasSpareRoom():
	case k.mayRelease:
		k.dropBodies()
	case !s.hasSpareRoom():
		return false
	}
	s.add(k)
	return true
}

// putBack returns a lane that was taken off for a moment, unless SQS has delivered it again.
func (s *shelf) putBack(k *keptLane) {
	if s.lanes[k.name] == nil {
		s.add(k)
	}
}

func (s *shelf) add(k *keptLane) {
	s.lanes[k.name] = k
	s.messages, s.bodies, s.bytes = s.messages+len(k.handles), s.bodies+len(k.raws), s.bytes+k.bytes
	s.probes += k.probes()
	if s.keyed {
		s.backlogs.open(k.key()).count(k, 1)
	}
	k.spot.line = s.lineFor(k)
	heap.Push(k.spot.line, k)
	heap.Push(&s.renewals, k)
}

func (s *shelf) lineFor(k *keptLane) *line {
	switch awaitsKey := s.keyed && k.stage != called; {
	case k.handlesOnly && !awaitsKey:
		return &s.handles
	case k.waitsForCall() || k.spent:
		return &s.hung
	case k.expiring && !k.handlesOnly:
		return &s.expires
	case k.wholeRun:
		return &s.nextRun
	case !awaitsKey:
		return &s.due
	case k.stage == resting:
		return &s.resting
	}
	b := s.backlogs.of(k.key())
	s.backlogs.stir(b)
	return b.lineFor(k)
}

// forget drops a message or a FIFO group. Once SQS has delivered it again, its kept handle is void.
func (s *shelf) forget(name string) {
	if k := s.lanes[name]; k != nil {
		delete(s.lanes, name)
		s.messages, s.bodies, s.bytes = s.messages-len(k.handles), s.bodies-len(k.raws), s.bytes-k.bytes
		s.probes -= k.probes()
		if s.keyed {
			s.backlogs.of(k.key()).count(k, -1)
		}
		heap.Remove(k.spot.line, k.spot.place)
		heap.Remove(&s.renewals, k.spot.renewalPlace)
	}
}

// take removes whole lanes from the front of a line for as long as they match, up to
// so many messages. It drops those that SQS may be about to hand to someone else.
func (s *shelf) take(now time.Time, from *line, most int, match func(*keptLane) bool) (taken []*keptLane) {
	for k := from.first(); k != nil; k = from.first() {
		lapsed := k.hiddenUntil.Sub(now) < keptMargin || now.Sub(k.received) > queue.MaxHold-holdMargin
		if !lapsed && (len(k.handles) > most || !match(k)) {
			break
		}
		if s.forget(k.name); !lapsed {
			taken, most = append(taken, k), most-len(k.handles)
		}
	}
	return taken
}

// advance moves on the lanes that waited for a call to return, for a run to begin, or for their rest to end.
func (s *shelf) advance(now, runStarted time.Time) {
	for _, k := range slices.Clone(s.hung.lanes) {
		if !k.waitsForCall() {
			s.change(k, k.callReturned)
		}
	}
	for k := s.nextRun.first(); k != nil && !k.dueAt.After(runStarted); k = s.nextRun.first() {
		s.change(k, k.runBegan)
	}
	for k := s.resting.first(); k != nil && !k.dueAt.After(now); k = s.resting.first() {
		s.change(k, k.moveOn)
	}
}

// callUp moves on up to so many lanes from one of a backlog's lines.
func (s *shelf) callUp(b *backlog, from *line, most int) (lanes, messages int) {
	for k := from.first(); k != nil && lanes < most; k = from.first() {
		s.change(k, k.moveOn)
		s.backlogs.served(b)
		lanes, messages = lanes+1, messages+len(k.handles)
	}
	return lanes, messages
}

func (s *shelf) change(k *keptLane, change func()) {
	s.forget(k.name)
	change()
	s.add(k)
}

// hasDue reports whether a lane could run now.
func (s *shelf) hasDue(now time.Time) bool {
	k := s.due.first()
	return k != nil && !k.dueAt.After(now)
}

// nextEvent is when a lane next falls due, or must be renewed.
func (s *shelf) nextEvent(now time.Time) (next time.Time) {
	for _, l := range [...]*line{&s.due, &s.handles, &s.resting, &s.renewals} {
		if k := l.first(); k != nil && l.time(k).After(now) {
			next = earlier(next, l.time(k))
		}
	}
	return next
}
