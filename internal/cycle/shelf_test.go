package cycle

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/poller/poller/internal/harness/seeded"
	"github.com/poller/poller/internal/queue"
)

func anyLane(*keptLane) bool { return true }

// A shelving is a shelf, and the lanes that have been taken off it.
type shelving struct {
	*shelf
	taken []*keptLane
}

func drawGroup(t *rapid.T) string { return string(rapid.RuneFrom([]rune("ABCDEFGH")).Draw(t, "group")) }

func drawTime(t *rapid.T, name string) time.Time {
	return at(time.Duration(rapid.IntRange(0, 30).Draw(t, name)) * time.Second)
}

func (s *shelving) putOne(t *rapid.T) {
	k := keptOf(several(drawGroup(t), rapid.IntRange(1, 10).Draw(t, "messages")), terms{dueAt: drawTime(t, "due"), wholeRun: rapid.Bool().Draw(t, "wholeRun")})
	k.received, k.renewAt, k.mayRelease = drawTime(t, "received"), drawTime(t, "renewal"), rapid.Bool().Draw(t, "mayRelease")
	old, wasFull := s.lanes[k.name], s.bytes >= 2*s.maxBytes
	if !s.put(k) {
		return
	}
	if old != nil && old.received.After(k.received) {
		t.Fatal("an older handle replaced a newer")
	}
	if old == nil && wasFull && k.bytes > 0 {
		t.Fatal("took bodies past twice the budget")
	}
}

func (s *shelving) takeSome(t *rapid.T) {
	from := rapid.SampledFrom([]*line{&s.due, &s.handles, &s.renewals}).Draw(t, "line")
	most, before := rapid.IntRange(0, 12).Draw(t, "most"), s.messages
	taken := s.take(t0, from, most, anyLane)
	if before-s.messages > most {
		t.Fatalf("took %d messages", before-s.messages)
	}
	if !slices.IsSortedFunc(slices.Concat(taken, from.lanes[:min(from.Len(), 1)]), func(a, b *keptLane) int { return from.time(a).Compare(from.time(b)) }) {
		t.Fatal("took lanes out of turn")
	}
	s.taken = taken
}

func (s *shelving) putTakenBack(t *rapid.T) {
	for _, k := range s.taken {
		newer := s.lanes[k.name]
		if s.putBack(k); newer != nil && s.lanes[k.name] != newer {
			t.Fatal("a lane that was put back replaced a newer")
		}
	}
	s.taken = nil
}

func (s *shelving) check(t *rapid.T) {
	messages, bodies := 0, 0
	for _, k := range s.lanes {
		messages, bodies = messages+len(k.handles), bodies+len(k.raws)
		if k.spot.line != s.lineFor(k) || k.spot.line.lanes[k.spot.place] != k || s.renewals.lanes[k.spot.renewalPlace] != k {
			t.Fatalf("%+v is out of place", k)
		}
	}
	inLines := s.due.Len() + s.handles.Len() + s.nextRun.Len()
	if inLines != len(s.lanes) || s.renewals.Len() != len(s.lanes) || s.messages != messages || s.bytes != bodies*keptSize {
		t.Fatalf("%d messages and %d bodies, on %+v", messages, bodies, s.shelf)
	}
}

func TestShelfHoldsAMessageOnceAndAddsUp(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		s := &shelving{shelf: newShelf(12*keptSize, false)}
		t.Repeat(map[string]func(*rapid.T){
			"put": s.putOne, "take": s.takeSome, "put back": s.putTakenBack, "": s.check,
			"forget":  func(t *rapid.T) { s.forget(drawGroup(t)) },
			"advance": func(t *rapid.T) { s.advance(t0, drawTime(t, "run")) },
		})
	})
}

func TestShelfIsBoundedYetFitsOneReceive(t *testing.T) {
	const offered = 2000
	for name, tc := range map[string]struct {
		maxBytes         int
		mayRelease       bool
		messages, bodies int
	}{
		"one receive":             {1, false, queue.MaxBatch, queue.MaxBatch},
		"handles past the budget": {100 * keptSize, true, offered, 100},
		"no receive to spare":     {100 * keptSize, false, 150, 150},
		"no bound on the count":   {1 << 30, false, offered, offered},
	} {
		s := newShelf(tc.maxBytes, false)
		for i := range offered {
			k := keptOf("A1", terms{})
			k.name, k.mayRelease = fmt.Sprint(i), tc.mayRelease
			s.put(k)
		}
		equal(t, name+": messages", s.messages, tc.messages)
		equal(t, name+": bodies", s.bytes/keptSize, tc.bodies)
		equal(t, name+": lanes that can run", s.due.Len(), tc.bodies)
	}
}

func TestHandlesAloneLeaveRoomForOneReceive(t *testing.T) {
	s, k := newShelf(0, false), keptOf(several("A", queue.MaxBatch), terms{})
	k.dropBodies()
	s.add(k)
	equal(t, "room", s.hasRoom(), true)
}

func TestFullShelfTakesALaneBehindAHungCall(t *testing.T) {
	s := newShelf(1, false)
	s.put(keptOf(several("A", queue.MaxBatch), terms{}))
	equal(t, "took another", s.put(keptOf("B1", terms{})), false)
	equal(t, "took one behind a hung call", s.put(keptOf("B1", terms{hung: &call{}})), true)
}

func TestWhenAKeptLaneIsDue(t *testing.T) {
	for name, tc := range map[string]struct {
		terms terms
		due   bool
	}{
		"at its time":              {terms{dueAt: at(time.Second)}, true},
		"before its time":          {terms{dueAt: at(time.Second + 1)}, false},
		"in the run that cut it":   {terms{dueAt: at(ms), wholeRun: true}, false},
		"in a later run":           {terms{dueAt: t0, wholeRun: true}, true},
		"behind a hung call":       {terms{hung: &call{}}, false},
		"once that call returns":   {terms{hung: &call{returned: true}}, true},
		"if the fault was its own": {terms{hung: &call{returned: true}, spent: true}, false},
	} {
		s := newShelf(100, false)
		s.put(keptOf("A1", tc.terms))
		s.advance(t0, t0)
		equal(t, "due "+name, s.hasDue(at(time.Second)), tc.due)
	}
}

func TestLaneMovesOnWhenItsHungCallReturns(t *testing.T) {
	for _, spent := range []bool{false, true} {
		s, hung := newShelf(100, false), &call{}
		s.put(keptOf("A1", terms{hung: hung, spent: spent}))
		s.advance(t0, t0)
		sameTime(t, "renewed while the call hangs", s.renewals.first().renewAt, time.Minute-testLead)
		hung.returned = true
		s.advance(t0, t0)
		equal(t, "due", s.hasDue(t0), !spent)
		equal(t, "goes back to SQS at once", s.renewals.first().renewAt.IsZero(), spent)
	}
}

func TestLaneThatWasCutGoesFirstInTheNextRun(t *testing.T) {
	s := newShelf(100, false)
	s.put(keptOf("A1", terms{dueAt: t0}))
	s.put(keptOf("B1", terms{dueAt: at(time.Second), wholeRun: true}))
	s.advance(t0, at(2*time.Second))
	equal(t, "first", s.due.first().name, "B")
}

func TestShelfDropsVoidHandles(t *testing.T) {
	s := newShelf(100, false)
	s.put(keptOf("A1 A2", terms{}))
	s.put(keptOf("B1", terms{}))
	s.forget(cycleOf(true, raws("A2")).lanes[0].name())
	equal(t, "messages once group A came again", s.messages, 1)
	s.take(at(time.Minute-keptMargin), &s.due, 0, anyLane)
	equal(t, "messages with the margin left", s.messages, 1)
	equal(t, "lanes taken with less", len(s.take(at(time.Minute-keptMargin+1), &s.due, 10, anyLane)), 0)
	equal(t, "messages with less", s.messages, 0)
}

func TestShelfDropsALaneWhoseReceiveIsRunningOut(t *testing.T) {
	for left, want := range map[time.Duration]int{holdMargin: 1, holdMargin - 1: 0} {
		s, k := newShelf(100, false), keptOf("A1", terms{})
		k.received = at(left - queue.MaxHold)
		s.put(k)
		equal(t, "lanes taken", len(s.take(t0, &s.due, 10, anyLane)), want)
	}
}

func TestShelfWakesForEachEvent(t *testing.T) {
	s, handles := newShelf(100, false), keptOf("B1", terms{dueAt: at(2 * time.Second)})
	handles.dropBodies()
	s.put(keptOf("A1", terms{dueAt: at(time.Second)}))
	s.put(handles)
	now := t0
	for _, want := range []time.Duration{time.Second, 2 * time.Second, time.Minute - testLead, never} {
		now = s.nextEvent(now)
		sameTime(t, "next event", now, want)
	}
}
