package cycle

import (
	"iter"
	"slices"
	"time"
)

// A call is one use of the handler.
type call struct {
	messages     []*message // each lane's together, in order
	outcomes     []Outcome  // the handler's to write, until it returns
	started      time.Time
	level        int // calls under way once it had started
	failedBeside int // of those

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
	resting []*lane          // wait to retry their first message
	calls   []*call          // hold a slot, oldest first; without the abandoned
	busy    map[string]*call // by FIFO group

	abandoned   int
	lastAbandon time.Time
}

func newScheduler(concurrency int, gathers bool) *scheduler {
	return &scheduler{concurrency: concurrency, gathers: gathers, busy: map[string]*call{}}
}

// slots is the concurrency that abandoned calls leave.
func (s *scheduler) slots() int { return s.concurrency - s.abandoned }

func (s *scheduler) freeSlots() int { return s.slots() - len(s.calls) }

// add queues a lane that has not begun.
func (s *scheduler) add(l *lane) { s.ready = append(s.ready, l) }

// resume queues a lane that has begun, ahead of those that have not.
func (s *scheduler) resume(now time.Time, l *lane) {
	if l.restUntil.After(now) {
		s.resting = append(s.resting, l)
	} else {
		s.ready = slices.Insert(s.ready, 0, l)
	}
}

// endRests makes ready the lanes that have rested, and returns when the next will
// have. They go first, unless other lanes would make better probes.
func (s *scheduler) endRests(now time.Time, probing bool) (next time.Time) {
	s.resting = slices.DeleteFunc(s.resting, func(l *lane) bool {
		if l.restUntil.After(now) {
			next = earlier(next, l.restUntil)
			return false
		}
		if probing {
			s.ready = append(s.ready, l)
		} else {
			s.ready = slices.Insert(s.ready, 0, l)
		}
		return true
	})
	return next
}

// remove takes a lane out of the queue, and reports whether it was there.
func (s *scheduler) remove(l *lane) bool {
	for _, lanes := range []*[]*lane{&s.ready, &s.resting} {
		if i := slices.Index(*lanes, l); i >= 0 {
			*lanes = slices.Delete(*lanes, i, i+1)
			return true
		}
	}
	return false
}

// removeIf takes the lanes that match out of the queue.
func (s *scheduler) removeIf(match func(*lane) bool) (removed []*lane) {
	for _, lanes := range []*[]*lane{&s.ready, &s.resting} {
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

// hasUntried reports whether a lane that has never been refused is ready.
func (s *scheduler) hasUntried() bool {
	return slices.ContainsFunc(s.ready, func(l *lane) bool { return l.head().fate == released })
}

// startedSince reports whether a call that started at t or later is under way.
func (s *scheduler) startedSince(t time.Time) bool {
	return len(s.calls) > 0 && !s.calls[len(s.calls)-1].started.Before(t)
}

// next gives a slot to a call of up to full messages, from the ready lanes; with
// none to take, the call is nil. It also takes out the lanes that it finds
// blocked by an abandoned call, as there is no telling when that returns.
func (s *scheduler) next(now time.Time, full int) (c *call, blocked []*lane) {
	var messages []*message
	size, bytes := full, 0
	var ids map[string]bool // SQS may deliver a message twice, and a handler reports failures by id
	if s.gathers {
		ids = map[string]bool{}
	}
	for i := 0; i < len(s.ready) && len(messages) < size && s.freeSlots() > 0; {
		l := s.ready[i]
		holder := s.busy[l.group]
		if holder != nil && !holder.abandoned || len(messages) > 0 && !s.mayJoin(l, messages, full) || ids[l.head().id] {
			i++
			continue
		}
		if bytes += l.head().size; s.gathers && len(messages) > 0 && bytes > maxCallBytes {
			break
		}
		s.takeReady(i)
		if holder != nil {
			blocked = append(blocked, l)
			continue
		}
		if size = min(size, l.callSize(full)); s.gathers {
			ids[l.head().id] = true
		}
		rest := l.rest()
		messages = append(messages, rest[:min(len(rest), size-len(messages))]...)
	}
	if len(messages) == 0 {
		return nil, blocked
	}
	c = &call{messages: messages, outcomes: make([]Outcome, len(messages)), started: now, level: len(s.calls) + 1}
	for _, m := range messages {
		if m.lane.group != "" {
			s.busy[m.lane.group] = c
		}
	}
	s.calls = append(s.calls, c)
	return c, blocked
}

func (s *scheduler) mayJoin(l *lane, call []*message, full int) bool {
	return (s.gathers || l.cycle == call[0].lane.cycle) && l.callSize(full) > len(call)
}

// takeReady shifts the lanes before i, which are few, where those after may be thousands.
func (s *scheduler) takeReady(i int) {
	copy(s.ready[1:], s.ready[:i])
	s.ready[0] = nil
	s.ready = s.ready[1:]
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

// discount takes a call in which nothing succeeded out of the company of those that started during it.
func (s *scheduler) discount(c *call) {
	for _, later := range s.calls[slices.Index(s.calls, c)+1:] {
		later.failedBeside++
	}
}

// passedAtOnce counts a call that succeeded, and those under way at its start that are known to have.
func (s *scheduler) passedAtOnce(c *call) int {
	return max(c.level-c.failedBeside-slices.Index(s.calls, c), 1)
}

// refusedAs counts a call that was refused, and those under way at its start that
// may have held a place: not retries that began just before it, and may be refused too.
func (s *scheduler) refusedAs(now time.Time, c *call) int {
	calls := c.level - c.failedBeside
	for _, other := range s.calls[:max(slices.Index(s.calls, c), 0)] {
		if other.messages[0].record.Refusals > 0 && c.started.Sub(other.started) <= now.Sub(c.started) {
			calls--
		}
	}
	return calls
}

// abandon stops waiting for a call. It keeps its slot until it returns.
func (s *scheduler) abandon(now time.Time, c *call) {
	s.finish(c)
	c.abandoned, c.failed = true, true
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
