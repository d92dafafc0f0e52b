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
	ticket   gate.Ticket
	quotas   announcements

	returned, abandoned       bool
	accepted, failed, refused bool    // for at least one message
	awaited                   int     // single deletes still to be answered
	resume                    []*lane // queued again when the call frees its slot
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

	keys *gate.Keys
	// lineups are in turn: a key that starts a call goes to the back.
	lineups []*lineup
	byKey   map[string]*lineup
	calls   []*call          // hold a slot, oldest first; without the abandoned
	busy    map[string]*call // by FIFO group

	abandoned   int
	lastAbandon time.Time
}

func newScheduler(concurrency int, gathers bool, keys *gate.Keys) *scheduler {
	return &scheduler{concurrency: concurrency, gathers: gathers, keys: keys, byKey: map[string]*lineup{}, busy: map[string]*call{}}
}

// slots is the concurrency that abandoned calls leave.
func (s *scheduler) slots() int { return s.concurrency - s.abandoned }

func (s *scheduler) freeSlots() int { return s.slots() - len(s.calls) }

// startable counts the lanes that wait only for their turn.
func (s *scheduler) startable() (lanes int) {
	for _, u := range s.lineups {
		lanes += u.startable()
	}
	return lanes
}

func (s *scheduler) retrying() bool { return slices.ContainsFunc(s.lineups, (*lineup).retrying) }

func (s *scheduler) untried() bool {
	return slices.ContainsFunc(s.lineups, func(u *lineup) bool { return len(u.ready) > 0 })
}

// holds reports whether an untried lane matches.
func (s *scheduler) holds(match func(*lane) bool) bool {
	return slices.ContainsFunc(s.lineups, func(u *lineup) bool { return slices.ContainsFunc(u.ready, match) })
}

// lanes are those that wait, and those in a call that has not returned.
func (s *scheduler) lanes() (all []*lane) {
	for _, u := range s.lineups {
		all = append(append(append(all, u.ready...), u.retries...), u.resting...)
	}
	for _, c := range s.calls {
		for l := range c.lanes() {
			if !c.returned {
				all = append(all, l)
			}
		}
	}
	return all
}

// held counts a key's lanes that wait for a call.
func (s *scheduler) held(key string) int {
	if u := s.byKey[key]; u != nil {
		return u.len()
	}
	return 0
}

// mayStart reports whether a key's own rate and share of the slots let it start a call.
func (s *scheduler) mayStart(now time.Time, k *gate.Key) bool {
	return s.keys.HasSlot(now, k, s.freeSlots()) && !k.StartAt(1).After(now)
}

func (s *scheduler) lineupOf(now time.Time, l *lane) *lineup {
	key := l.head().key
	u := s.byKey[key]
	if u == nil {
		u = &lineup{key: s.keys.Get(now, key)}
		s.byKey[key], s.lineups = u, slices.Insert(s.lineups, s.placeFor(u.key, l), u)
	}
	return u
}

// placeFor is where a key joins the line: as a rule, at the back. One whose message was received before goes
// ahead of keys that have had a turn since its last. Or runs with few starts would give all to the same keys.
func (s *scheduler) placeFor(k *gate.Key, l *lane) int {
	if l.head().receives > 1 {
		if i := slices.IndexFunc(s.lineups, func(u *lineup) bool { return u.key.LastStart().After(k.LastStart()) }); i >= 0 {
			return i
		}
	}
	return len(s.lineups)
}

// dropIdle forgets the lineups of keys that hold nothing and have no call under way.
func (s *scheduler) dropIdle() {
	s.lineups = slices.DeleteFunc(s.lineups, func(u *lineup) bool {
		idle := u.len() == 0 && u.key.Running() == 0
		if idle {
			delete(s.byKey, u.key.Name)
		}
		return idle
	})
}

// add queues a lane that has not begun in this cycle.
func (s *scheduler) add(now time.Time, l *lane) { s.lineupOf(now, l).add(l) }

// resume queues a lane that has begun, ahead of those that have not.
func (s *scheduler) resume(now time.Time, l *lane) { s.lineupOf(now, l).resume(l) }

// endRests queues the lanes that have rested, and returns when the next will have.
func (s *scheduler) endRests(now time.Time) (next time.Time) {
	for _, u := range s.lineups {
		next = earlier(next, u.endRests(now))
	}
	return next
}

// remove takes a lane out of the queue, and reports whether it was there.
func (s *scheduler) remove(l *lane) bool {
	return len(s.removeIf(func(other *lane) bool { return other == l })) > 0
}

// removeIf takes the lanes that match out of the queue.
func (s *scheduler) removeIf(match func(*lane) bool) (removed []*lane) {
	for _, u := range s.lineups {
		removed = append(removed, u.removeIf(match)...)
	}
	return removed
}

// next gives a slot to a lineup's next call, or returns nil if it has none. full is the most messages
// in a call. It also takes out the lanes that it finds blocked by an abandoned call, as
// there is no telling when that returns.
func (s *scheduler) next(now time.Time, u *lineup, full int, may func(*lane) bool) (c *call, blocked []*lane) {
	first, second := u.inTurn()
	messages, blocked := s.take(first, full, may, nil)
	if len(messages) == 0 {
		messages, blocked = s.take(second, full, may, blocked)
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
	u.started(messages[0].lane)
	i := slices.Index(s.lineups, u)
	s.calls, s.lineups = append(s.calls, c), append(slices.Delete(s.lineups, i, i+1), u)
	return c, blocked
}

// take removes one call's lanes from a queue.
func (s *scheduler) take(lanes *[]*lane, size int, may func(*lane) bool, blocked []*lane) ([]*message, []*lane) {
	var (
		messages []*message
		bytes    int
		ids      map[string]bool // SQS may deliver a message twice, and a handler reports failures by id
	)
	for i := 0; i < len(*lanes) && len(messages) < size && s.freeSlots() > 0; {
		l := (*lanes)[i]
		holder := s.busy[l.group]
		if !may(l) || holder != nil && !holder.abandoned || len(messages) > 0 && !s.mayJoin(l, messages) || ids[l.head().id] {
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

// without removes lane i by shifting those before it, which are few. Those after it may be thousands.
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
