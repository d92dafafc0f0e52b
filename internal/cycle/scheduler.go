package cycle

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/poller/poller/internal/gate"
)

// A call is one use of the handler.
type call struct {
	messages []*message // each lane's together, in order
	outcomes []Outcome  // the handler's to write, until it returns
	started  time.Time
	ticket   gate.Call

	returned, abandoned       bool
	accepted, failed, refused bool    // for at least one message
	awaited                   int     // single deletes still to be answered
	resume                    []*lane // go on when the slot is given up
}

// lanes yields each of the call's lanes with its outcomes.
func (c *call) lanes() iter.Seq2[*lane, []Outcome] {
	return func(yield func(*lane, []Outcome) bool) {
		for i, end := 0, 0; i < len(c.messages); i = end {
			l := c.messages[i].lane
			for end < len(c.messages) && c.messages[end].lane == l {
				end++
			}
			if !yield(l, c.outcomes[i:end]) {
				return
			}
		}
	}
}

// A scheduler says who runs next. It never has more calls than slots, nor two
// for one FIFO group. It lasts from one run to the next, since an abandoned
// call outlives its run and keeps its slot and its groups.
type scheduler struct {
	concurrency int
	// gathers lets a call take the lanes of several cycles.
	gathers bool

	ready   []*lane          // may start when a slot is free
	retries []*lane          // likewise, but their first message has failed
	resting []*lane          // are not yet due to retry it
	calls   []*call          // hold a slot, oldest first; without the abandoned
	busy    map[string]*call // by FIFO group
	// retriedLast gives the next call to a lane that is ready, so that retries get at most half.
	retriedLast bool

	abandoned   int
	lastAbandon time.Time
}

func newScheduler(concurrency int, gathers bool) *scheduler {
	return &scheduler{concurrency: concurrency, gathers: gathers, busy: map[string]*call{}}
}

// slots is the concurrency that abandoned calls leave.
func (s *scheduler) slots() int { return s.concurrency - s.abandoned }

func (s *scheduler) freeSlots() int { return s.slots() - len(s.calls) }

// startable counts the lanes that wait only for a slot.
func (s *scheduler) startable() int { return len(s.ready) + len(s.retries) }

func (s *scheduler) retrying() bool { return len(s.retries)+len(s.resting) > 0 }

// add queues a lane that has not begun in this cycle.
func (s *scheduler) add(l *lane) {
	if l.cause != "" {
		s.retries = append(s.retries, l)
	} else {
		s.ready = append(s.ready, l)
	}
}

// resume queues a lane that has begun, ahead of those that have not.
func (s *scheduler) resume(l *lane) {
	if l.cause != "" {
		s.resting = append(s.resting, l)
	} else {
		s.ready = slices.Insert(s.ready, 0, l)
	}
}

// endRests queues the lanes that have rested, and returns when the next will have.
// A batch that is being halved goes first, as that soonest finds a part that passes.
func (s *scheduler) endRests(now time.Time) (next time.Time) {
	var batches []*lane
	s.resting = slices.DeleteFunc(s.resting, func(l *lane) bool {
		switch {
		case l.restUntil.After(now):
			next = earlier(next, l.restUntil)
			return false
		case l.most > 1 || l.first:
			batches = append(batches, l)
		default:
			s.retries = append(s.retries, l)
		}
		return true
	})
	s.retries = slices.Insert(s.retries, 0, batches...)
	return next
}

// remove takes a lane out of the queue, and reports whether it was there.
func (s *scheduler) remove(l *lane) bool {
	for _, lanes := range []*[]*lane{&s.ready, &s.retries, &s.resting} {
		if i := slices.Index(*lanes, l); i >= 0 {
			*lanes = slices.Delete(*lanes, i, i+1)
			return true
		}
	}
	return false
}

// removeIf takes the lanes that match out of the queue.
func (s *scheduler) removeIf(match func(*lane) bool) (removed []*lane) {
	for _, lanes := range []*[]*lane{&s.ready, &s.retries, &s.resting} {
		*lanes = slices.DeleteFunc(*lanes, func(l *lane) bool {
			if !match(l) {
				return false
			}
			removed = append(removed, l)
			return true
		})
	}
	return removed
}

// next gives a slot to a call of up to full messages; with none to take, the call is
// nil. It also takes out the lanes that it finds blocked by an abandoned call, as
// there is no telling when that returns.
func (s *scheduler) next(now time.Time, full int, retries gate.Retries) (c *call, blocked []*lane) {
	first, second := &s.retries, &s.ready
	if retries.Held {
		first = new([]*lane)
	}
	if s.retriedLast || retries.Yield && len(s.retries) > 0 && s.retries[0].repeats() {
		first, second = second, first
	}
	messages, blocked := s.take(first, full, retries.Crowded, nil)
	if len(messages) == 0 {
		messages, blocked = s.take(second, full, retries.Crowded, blocked)
	}
	if len(messages) == 0 {
		return nil, blocked
	}
	c = &call{messages: messages, outcomes: make([]Outcome, len(messages)), started: now}
	for _, m := range messages {
		if m.lane.group != "" {
			s.busy[m.lane.group] = c
		}
	}
	s.calls, s.retriedLast = append(s.calls, c), messages[0].lane.cause != ""
	return c, blocked
}

// take removes one call's lanes from a queue.
func (s *scheduler) take(lanes *[]*lane, size int, crowded bool, blocked []*lane) ([]*message, []*lane) {
	var (
		messages []*message
		bytes    int
		ids      map[string]bool // SQS may deliver a message twice, and a handler reports failures by id
	)
	for i := 0; i < len(*lanes) && len(messages) < size && s.freeSlots() > 0; {
		l := (*lanes)[i]
		holder := s.busy[l.group]
		if l.crowded && crowded || holder != nil && !holder.abandoned || len(messages) > 0 && !s.mayJoin(l, messages) || ids[l.head().id] {
			i++
			continue
		}
		if bytes += l.head().size; s.gathers && len(messages) > 0 && bytes > maxCallBytes {
			break
		}
		if *lanes = without(*lanes, i); holder != nil {
			blocked = append(blocked, l)
			continue
		}
		if size = min(size, cmp.Or(l.most, size)); s.gathers {
			if ids == nil {
				ids = map[string]bool{}
			}
			ids[l.head().id] = true
		}
		rest := l.rest()
		messages = append(messages, rest[:min(len(rest), size-len(messages))]...)
	}
	return messages, blocked
}

func (s *scheduler) mayJoin(l *lane, call []*message) bool {
	first := call[0].lane
	return (s.gathers || l.cycle == first.cycle) && l.party == first.party && (l.most == 0 || l.most > len(call))
}

// without shifts the lanes before i, which are few, where those after may be thousands.
func without(lanes []*lane, i int) []*lane {
	copy(lanes[1:], lanes[:i])
	lanes[0] = nil
	return lanes[1:]
}

// returned frees a call's groups. One that was abandoned gives up its slot too.
func (s *scheduler) returned(c *call) {
	c.returned = true
	for _, m := range c.messages {
		delete(s.busy, m.lane.group)
	}
	if c.abandoned {
		s.abandoned--
	}
}

// finish frees the slot of a call that has returned.
func (s *scheduler) finish(c *call) {
	i := slices.Index(s.calls, c)
	s.calls = slices.Delete(s.calls, i, i+1)
}

// abandon stops waiting for a call. It keeps its slot until it returns.
func (s *scheduler) abandon(now time.Time, c *call) {
	s.finish(c)
	c.abandoned = true
	s.abandoned++
	s.lastAbandon = now
}

// oldestRunning is the first call to have started that has not returned, or nil.
func (s *scheduler) oldestRunning() *call {
	for _, c := range s.calls {
		if !c.returned {
			return c
		}
	}
	return nil
}
