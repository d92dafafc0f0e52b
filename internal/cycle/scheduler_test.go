package cycle

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/poller/poller/internal/gate"
	"github.com/poller/poller/internal/harness/seeded"
)

func testScheduler(slots int, gathers bool) *scheduler {
	return newScheduler(slots, gathers, gate.NewKeys(gate.New(gate.Config{}), nil))
}

// nextCall is next, on a route without keys.
func (s *scheduler) nextCall(full int) (*call, []*lane) {
	if len(s.lineups) == 0 {
		return nil, nil
	}
	return s.next(t0, s.lineups[0], full, func(*lane) bool { return true })
}

func (s *scheduler) addAll(c *cycle) *scheduler {
	for _, l := range c.lanes {
		s.add(t0, l)
	}
	return s
}

func (s *scheduler) nextNames(full int) string {
	if c, _ := s.nextCall(full); c != nil {
		return names(c.messages)
	}
	return ""
}

// callsInTurn names the calls that can start now.
func (s *scheduler) callsInTurn(full int) string {
	var calls []string
	s.endRests(t0)
	for c := s.nextNames(full); c != ""; c = s.nextNames(full) {
		calls = append(calls, c)
	}
	return strings.Join(calls, ", ")
}

// failedIn makes lanes of one message that failed in a call, and may run again with so many.
func failedIn(party *call, ids string, most int) []*lane {
	lanes := cycleOf(false, raws(ids)).lanes
	for _, l := range lanes {
		l.attempt = attempt{cause: "refused", party: party, most: most}
	}
	return lanes
}

// A scheduling is a scheduler, and the calls that are in the handler: the abandoned too.
type scheduling struct {
	*scheduler
	ledger    *ledger
	size      int
	inHandler []*call
}

func (s *scheduling) receive(t *rapid.T) {
	c, _ := s.ledger.open(t0, raws(drawIDs(t, s.ledger.opened)))
	for _, l := range c.lanes {
		if rapid.Bool().Draw(t, "retry") {
			l.attempt = attempt{cause: "refused", most: rapid.IntRange(0, s.size).Draw(t, "most")}
		}
	}
	s.addAll(c)
}

func (s *scheduling) start(t *rapid.T) {
	for {
		c, blocked := s.nextCall(s.size)
		if slices.ContainsFunc(blocked, func(l *lane) bool { return !s.busy[l.group].abandoned }) {
			t.Fatal("a lane left the queue, though its group's call may yet return")
		}
		if c == nil {
			break
		}
		s.inHandler = append(s.inHandler, c)
		for _, m := range c.messages {
			s.ledger.start(m) // panics on a second start
		}
	}
	if len(s.inHandler) < s.concurrency && slices.ContainsFunc(s.startableLanes(), func(l *lane) bool { return s.busy[l.group] == nil }) {
		t.Fatal("a slot is idle while a lane could run")
	}
}

func (s *scheduling) pick(t *rapid.T) *call {
	if len(s.inHandler) == 0 {
		t.Skip()
	}
	return s.inHandler[rapid.IntRange(0, len(s.inHandler)-1).Draw(t, "call")]
}

func (s *scheduling) returnOne(t *rapid.T) {
	c := s.pick(t)
	s.inHandler = slices.DeleteFunc(s.inHandler, func(other *call) bool { return other == c })
	if s.returned(c); c.abandoned {
		return
	}
	s.finish(c)
	for l, outcomes := range c.lanes() {
		for range outcomes {
			l.moveOn()
		}
		if len(l.rest()) > 0 {
			s.resume(t0, l)
		}
	}
}

func (s *scheduling) abandonOne(t *rapid.T) {
	if c := s.pick(t); !c.abandoned {
		s.abandon(t0, c)
	}
}

func (s *scheduling) check(t *rapid.T) {
	holders := map[string]*call{}
	for _, c := range s.inHandler {
		for _, m := range c.messages {
			if other := holders[m.lane.group]; m.lane.group != "" && other != nil && other != c || len(c.messages) > s.size {
				t.Fatalf("a call of %s, beside %v", names(c.messages), other)
			}
			holders[m.lane.group] = c
		}
	}
	if free := s.concurrency - len(s.inHandler); free < 0 || s.freeSlots() != free {
		t.Fatalf("%d calls in %d slots, of which %d are free", len(s.inHandler), s.concurrency, s.freeSlots())
	}
}

func TestSlotsAndGroupsBoundTheCalls(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		s := &scheduling{
			scheduler: testScheduler(rapid.IntRange(1, 5).Draw(t, "slots"), false),
			ledger:    newLedger(rapid.Bool().Draw(t, "fifo")), size: rapid.IntRange(1, 10).Draw(t, "size"),
		}
		t.Repeat(map[string]func(*rapid.T){"receive": s.receive, "start": s.start, "return": s.returnOne, "abandon": s.abandonOne, "": s.check})
	})
}

func TestOnlyAGatheringCallSpansCycles(t *testing.T) {
	for gathers, want := range map[bool]string{false: "A1 A2", true: "A1 A2 B1"} {
		s := testScheduler(1, gathers).addAll(cycleOf(false, raws("A1 A2"))).addAll(cycleOf(false, raws("B1 B2")))
		equal(t, "call", s.nextNames(3), want)
	}
}

func TestGatheringCallStopsAtItsBytes(t *testing.T) {
	c := cycleOf(false, raws("A1 A2 A3"))
	for i := range c.messages {
		c.messages[i].size = maxCallBytes / 2
	}
	equal(t, "call", testScheduler(1, true).addAll(c).nextNames(10), "A1 A2")
}

func TestRetriedBatchIsSplitAsTheGateSaid(t *testing.T) {
	for most, want := range map[int]string{0: "A1 A2 A3 A4", 4: "A1 A2 A3 A4", 2: "A1 A2, A3 A4", 1: "A1, A2, A3, A4"} {
		s := testScheduler(4, false)
		for _, l := range failedIn(&call{}, "A1 A2 A3 A4", most) {
			s.resume(t0, l)
		}
		equal(t, "calls", s.callsInTurn(4), want)
	}
}

func TestRetrySharesACallOnlyWithThoseThatFailedWithIt(t *testing.T) {
	s := testScheduler(3, true).addAll(cycleOf(false, raws("C1 C2")))
	a, b := failedIn(&call{}, "A1 A2", 10), failedIn(&call{}, "B1 B2", 10)
	for _, l := range []*lane{a[0], b[0], a[1], b[1]} {
		s.resume(t0, l)
	}
	equal(t, "calls", s.callsInTurn(10), "A1 A2, C1 C2, B1 B2")
}

func TestRetriesAndNewMessagesTakeTurns(t *testing.T) {
	s := testScheduler(10, false).addAll(cycleOf(false, raws("B1 B2")))
	for _, l := range failedIn(nil, "A1 A2 A3 A4", 1) {
		s.add(t0, l)
	}
	equal(t, "calls", s.callsInTurn(1), "A1, B1, A2, B2, A3, A4")
}

func TestRetriesGoAheadOfOthersWhenTheGateSaysSo(t *testing.T) {
	s, lanes := testScheduler(3, false), failedIn(&call{}, "A1 B1 C1", 1)
	lanes[1].ahead, lanes[2].ahead = true, true
	for _, l := range lanes {
		s.resume(t0, l)
	}
	equal(t, "calls", s.callsInTurn(1), "B1, C1, A1")
}

func TestBegunLaneGoesAheadOfNewOnes(t *testing.T) {
	s, l := testScheduler(2, false).addAll(cycleOf(true, raws("B1"))), cycleOf(true, raws("A1 A2")).lanes[0]
	l.moveOn()
	s.resume(t0, l)
	equal(t, "calls", s.callsInTurn(1), "A2, B1")
}

func TestLaneGoesFirstOnceItHasRested(t *testing.T) {
	s, l := testScheduler(3, false).addAll(cycleOf(false, raws("B1 B2"))), failedIn(&call{}, "A1", 1)[0]
	l.restUntil = at(time.Second)
	s.resume(t0, l)
	sameTime(t, "the rest ends", s.endRests(at(time.Second-1)), time.Second)
	equal(t, "call while it rests", s.nextNames(1), "B1")
	sameTime(t, "the next ends", s.endRests(at(time.Second)), never)
	equal(t, "call", s.nextNames(1), "A1")
}

func TestRemovedLaneNeverRuns(t *testing.T) {
	c := cycleOf(false, raws("A1 B1 C1"))
	s := testScheduler(3, false).addAll(c)
	equal(t, "removed", s.remove(c.lanes[0]), true)
	equal(t, "removed again", s.remove(c.lanes[0]), false)
	equal(t, "lanes that match", len(s.removeIf(func(l *lane) bool { return l.head().id == "C1" })), 1)
	equal(t, "lanes left", s.startable(), 1)
	equal(t, "call", s.nextNames(10), "B1")
	equal(t, "lanes left after it", s.startable(), 0)
}

func TestLaneIsRemovedWhereverItWaits(t *testing.T) {
	lanes := failedIn(&call{}, "A1 B1 C1 D1", 1)
	s := testScheduler(4, false)
	s.add(t0, lanes[0])
	s.add(t0, lanes[1])
	s.resume(t0, lanes[2])
	s.resume(t0, lanes[3])
	equal(t, "removed a retry and a resting lane", s.remove(lanes[0]) && s.remove(lanes[2]), true)
	equal(t, "the others", len(s.removeIf(func(*lane) bool { return true })), 2)
	equal(t, "calls", s.callsInTurn(1), "")
}

func TestAbandonedCallBlocksItsGroup(t *testing.T) {
	s := testScheduler(2, false).addAll(cycleOf(true, raws("A1")))
	hung, _ := s.nextCall(1)
	equal(t, "oldest running", s.oldestRunning(), hung)
	s.abandon(t0, hung)
	equal(t, "oldest running, once abandoned", s.oldestRunning(), nil)

	c, blocked := s.addAll(cycleOf(true, raws("A2 B1"))).nextCall(1)
	equal(t, "call", names(c.messages), "B1")
	equal(t, "blocked", names(blocked[0].messages), "A2")
}

func TestGatheringCallStartsInTime(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*gathering)
		want   time.Duration
	}{
		"at the window's end":        {func(*gathering) {}, time.Minute},
		"from its oldest message":    {func(g *gathering) { g.ready[1].cycle = &cycle{openedAt: at(-time.Second)} }, 59 * time.Second},
		"at once if full":            {func(g *gathering) { g.size = 2 }, never},
		"at once if full of bytes":   {func(g *gathering) { g.ready[1].head().size = maxCallBytes }, never},
		"untimed, by half the run":   {func(g *gathering) { g.cutoff = at(50 * time.Second) }, 24_900 * ms},
		"timed, with twice its time": {func(g *gathering) { g.cutoff, g.callTime = at(50*time.Second), steady(time.Second) }, 47_800 * ms},
		"with room for its timeout":  {func(g *gathering) { g.cutoff, g.handlerTimeout = at(50*time.Second), 40*time.Second }, 9_900 * ms},
	} {
		g := gathering{ready: cycleOf(false, raws("A1 A2")).lanes, size: 100, window: time.Minute, started: t0}
		tc.change(&g)
		sameTime(t, name, g.startBy(), tc.want)
	}
}

func (s *scheduler) startableLanes() (all []*lane) {
	for _, u := range s.lineups {
		all = slices.Concat(all, u.ready, u.retries)
	}
	return all
}

func TestRedeliveredMessagesKeyGoesAheadOfKeysThatHadATurn(t *testing.T) {
	for receives, first := range map[int]string{1: "served", 2: "waiting"} {
		keys := gate.NewKeys(gate.New(gate.Config{Slots: 1}), &gate.KeyConfig{Spacing: func(string) time.Duration { return 0 }})
		keys.Started(t0, keys.Get(t0, "served"), 1, 1)
		c := cycleOf(false, raws("A1 B1"))
		for _, l := range c.lanes {
			l.label(map[string]string{"A1": "served", "B1": "waiting"})
			l.head().receives = receives
		}
		equal(t, "first in line", newScheduler(1, false, keys).addAll(c).lineups[0].key.Name, first)
	}
}
