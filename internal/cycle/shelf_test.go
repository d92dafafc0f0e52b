package cycle

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/poller/poller/internal/harness/seeded"
	"github.com/poller/poller/internal/lease"
	"github.com/poller/poller/internal/queue"
)

// keptOf keeps one FIFO group's messages, hidden for a minute.
func keptOf(ids string, t terms) *keptLane {
	k := &keptLane{terms: t, hiddenUntil: at(time.Minute)}
	k.fill(cycleOf(true, raws(ids)).lanes[0])
	return k
}

func TestShelfHoldsAMessageOnceAndAddsUp(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		s, newest := newShelf(100), map[string]int{}
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				k := keptOf(several(string(rapid.RuneFrom([]rune("ABCDEFGH")).Draw(t, "group")), rapid.IntRange(1, 10).Draw(t, "messages")), terms{})
				k.receives = rapid.IntRange(1, 3).Draw(t, "receives")
				clear(newest)
				for _, old := range s.lanes {
					newest[old.id()] = old.receives
				}
				if s.put(k) && k.receives < newest[k.id()] {
					t.Fatal("an older handle replaced a newer")
				}
			},
			"take": func(t *rapid.T) {
				most, before := rapid.IntRange(0, 12).Draw(t, "most"), s.messages
				if s.take(most, func(*keptLane) bool { return true }); before-s.messages > most {
					t.Fatalf("took %d messages", before-s.messages)
				}
			},
			"": func(t *rapid.T) {
				messages, ids := 0, map[string]bool{}
				for _, k := range s.lanes {
					messages, ids[k.id()] = messages+len(k.messages), true
				}
				// The last lane may pass the bound.
				if len(ids) != len(s.lanes) || s.messages != messages || s.bytes != messages*len("body") || s.bytes >= 100+queue.MaxBatch*len("body") {
					t.Fatalf("%d messages in %d lanes, on %+v", messages, len(ids), s)
				}
			},
		})
	})
}

func TestShelfIsBoundedYetFitsOneReceive(t *testing.T) {
	for maxBytes, want := range map[int]int{1: queue.MaxBatch, 400: 100, 1 << 30: maxKept} {
		s := newShelf(maxBytes)
		for i := range 2 * maxKept {
			s.put(keptOf(fmt.Sprint("A", i), terms{}))
		}
		equal(t, "messages", s.messages, want)
	}
}

func TestWhenAKeptLaneIsDue(t *testing.T) {
	for name, tc := range map[string]struct {
		terms     terms
		down, due bool
	}{
		"at its time":              {terms{dueAt: at(time.Second)}, false, true},
		"before its time":          {terms{dueAt: at(time.Second + 1)}, false, false},
		"in the run that cut it":   {terms{dueAt: at(ms), wholeRun: true}, false, false},
		"in a later run":           {terms{dueAt: t0, wholeRun: true}, false, true},
		"too soon to probe with":   {terms{probeAt: at(time.Minute)}, true, false},
		"once the outage ends":     {terms{probeAt: at(time.Minute)}, false, true},
		"behind a hung call":       {terms{hung: &call{}}, false, false},
		"once that call returns":   {terms{hung: &call{returned: true}}, false, true},
		"if the fault was its own": {terms{hung: &call{returned: true}, spent: true}, false, false},
	} {
		s := newShelf(100)
		s.put(keptOf("A1", tc.terms))
		equal(t, "due "+name, s.hasDue(occasion{now: at(time.Second), runStarted: t0, targetDown: tc.down}), tc.due)
	}
}

func TestShelfDropsVoidHandles(t *testing.T) {
	s := newShelf(100)
	s.put(keptOf("A1 A2", terms{}))
	s.put(keptOf("B1", terms{}))
	s.forget(cycleOf(true, raws("A2")).lanes[0])
	equal(t, "messages once group A came again", s.messages, 1)
	s.dropExpired(at(time.Minute - keptMargin))
	equal(t, "messages with the margin left", s.messages, 1)
	s.dropExpired(at(time.Minute - keptMargin + 1))
	equal(t, "messages with less", s.messages, 0)
}

func TestShelfWakesForEachEvent(t *testing.T) {
	const lead = 20 * time.Second
	s := newShelf(100)
	s.put(keptOf("A1", terms{dueAt: at(time.Second), probeAt: at(keptRest)}))
	now := t0
	for _, want := range []time.Duration{time.Second, keptRest, time.Minute - lead, never} {
		now = s.nextEvent(now, lead)
		sameTime(t, "next event", now, want)
	}
	sameTime(t, "a spent lane goes back by", keptOf("A1", terms{spent: true}).renewAt(lead), never)
}

func TestLaneIsKeptOnlyAsSQSConfirms(t *testing.T) {
	k, c := keptOf("A1 A2", terms{}), cycleOf(true, raws("A1 A2 A3"))
	equal(t, "confirmed", k.confirm(lease.Ending[*message]{Message: &c.messages[0], HiddenUntil: at(time.Second)}), true)
	sameTime(t, "hidden until", k.hiddenUntil, time.Second)
	equal(t, "after another's error", k.confirm(lease.Ending[*message]{Message: &c.messages[2], Err: errors.New("refused")}), true)
	equal(t, "after its own", k.confirm(lease.Ending[*message]{Message: &c.messages[1], Err: errors.New("refused")}), false)
	equal(t, "after it expired", k.confirm(lease.Ending[*message]{Message: &c.messages[1], Expired: true}), false)
}

func TestResumedLaneHasItsPast(t *testing.T) {
	k, c := keptOf("A1 A2", terms{}), cycleOf(true, raws("A1 A2"))
	k.messages[1].record.Refusals, k.received = 3, at(-time.Hour)
	k.restore(c)
	equal(t, "refusals", [2]int{c.messages[0].record.Refusals, c.messages[1].record.Refusals}, [2]int{0, 3})
	sameTime(t, "received", c.lanes[0].received, -time.Hour)
}
