package cycle

import (
	"container/heap"
	"slices"
	"time"

	"github.com/poller/poller/internal/queue"
)

const (
	// keptMargin of a kept message's timeout must be left for a request about it to arrive.
	keptMargin = 5 * time.Second
	// holdMargin of a receive's 12 hours must be left, or the message would lose its lease in mid call.
	holdMargin = 2 * time.Minute
)

// A shelf holds the lanes that a route has kept, so that they can run again with
// no receive. It lasts from one run to the next. A lane that it drops is not
// lost: SQS delivers it again.
type shelf struct {
	maxBytes int

	lanes                   map[string]*keptLane
	messages, bodies, bytes int
	// Every lane is in renewals, and in one of the others.
	renewals                             line
	due, handles, nextRun, hung, expires line
}

func newShelf(maxBytes int) *shelf {
	return &shelf{maxBytes: maxBytes, lanes: map[string]*keptLane{}, renewals: line{byRenewal: true}}
}

// hasRoom reports whether another lane's bodies fit. One receive's always do, whatever their size.
func (s *shelf) hasRoom() bool { return s.bytes < s.maxBytes || s.bodies < queue.MaxBatch }

// put reports whether the shelf took the lane. Past its budget it takes only the handles.
func (s *shelf) put(k *keptLane) bool {
	// SQS may deliver a message that is held, and only its last handle is good.
	if old := s.lanes[k.key]; old != nil && old.received.After(k.received) {
		return false
	}
	s.forget(k.key)
	switch {
	case s.hasRoom() || k.hung != nil:
	case k.mayRelease:
		k.dropBodies()
	case s.bytes >= s.maxBytes*3/2: // until then there is room for those that only this process can deliver
		return false
	}
	s.add(k)
	return true
}

// putBack returns a lane that was taken off for a moment, unless SQS has delivered it again.
func (s *shelf) putBack(k *keptLane) {
	if s.lanes[k.key] == nil {
		s.add(k)
	}
}

func (s *shelf) add(k *keptLane) {
	s.lanes[k.key] = k
	s.messages, s.bodies, s.bytes = s.messages+len(k.handles), s.bodies+len(k.raws), s.bytes+k.bytes
	k.spot.line = s.lineFor(k)
	heap.Push(k.spot.line, k)
	heap.Push(&s.renewals, k)
}

func (s *shelf) lineFor(k *keptLane) *line {
	switch {
	case k.handlesOnly:
		return &s.handles
	case k.waitsForCall() || k.spent:
		return &s.hung
	case k.expiring:
		return &s.expires
	case k.wholeRun:
		return &s.nextRun
	}
	return &s.due
}

// forget drops a message or a FIFO group. Once SQS has delivered it again, its kept handle is void.
func (s *shelf) forget(key string) {
	if k := s.lanes[key]; k != nil {
		delete(s.lanes, key)
		s.messages, s.bodies, s.bytes = s.messages-len(k.handles), s.bodies-len(k.raws), s.bytes-k.bytes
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
		if s.forget(k.key); !lapsed {
			taken, most = append(taken, k), most-len(k.handles)
		}
	}
	return taken
}

// advance moves on the lanes that waited for a call to return, or for a run to begin.
func (s *shelf) advance(runStarted time.Time) {
	for _, k := range slices.Clone(s.hung.lanes) {
		if !k.waitsForCall() {
			s.change(k, k.callReturned)
		}
	}
	for k := s.nextRun.first(); k != nil && !k.dueAt.After(runStarted); k = s.nextRun.first() {
		s.change(k, k.runBegan)
	}
}

func (s *shelf) change(k *keptLane, change func()) {
	s.forget(k.key)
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
	for _, l := range [...]*line{&s.due, &s.handles, &s.renewals} {
		if k := l.first(); k != nil && l.time(k).After(now) {
			next = earlier(next, l.time(k))
		}
	}
	return next
}

// A spot is where a lane is on the shelf.
type spot struct {
	line                *line
	place, renewalPlace int
}

// A line is a heap of kept lanes, by when they are due or by when they must be renewed.
type line struct {
	byRenewal bool
	lanes     []*keptLane
}

func (l *line) first() *keptLane {
	if len(l.lanes) == 0 {
		return nil
	}
	return l.lanes[0]
}

func (l *line) time(k *keptLane) time.Time {
	if l.byRenewal {
		return k.renewAt
	}
	return k.dueAt
}

func (l *line) set(i int, k *keptLane) {
	if l.lanes[i] = k; l.byRenewal {
		k.spot.renewalPlace = i
	} else {
		k.spot.place = i
	}
}

func (l *line) Len() int           { return len(l.lanes) }
func (l *line) Less(i, j int) bool { return l.time(l.lanes[i]).Before(l.time(l.lanes[j])) }

func (l *line) Swap(i, j int) {
	a, b := l.lanes[i], l.lanes[j]
	l.set(i, b)
	l.set(j, a)
}

func (l *line) Push(k any) {
	l.lanes = append(l.lanes, nil)
	l.set(len(l.lanes)-1, k.(*keptLane))
}

func (l *line) Pop() any {
	l.lanes = slices.Delete(l.lanes, len(l.lanes)-1, len(l.lanes))
	return nil
}
