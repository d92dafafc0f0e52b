package cycle

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"pgregory.net/rapid"

	"github.com/poller/poller/internal/harness/seeded"
)

// drawIDs names a batch of new messages in up to four groups.
func drawIDs(t *rapid.T, cycle int) (ids string) {
	for i, group := range rapid.SliceOfN(rapid.RuneFrom([]rune("ABCD")), 1, 10).Draw(t, "groups") {
		ids += fmt.Sprintf("%c%d.%d ", group, cycle, i)
	}
	return ids
}

func panics(f func()) (did bool) {
	defer func() { did = recover() != nil }()
	f()
	return false
}

func TestMessageResolvesOnceAndSettlesOnce(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		g := newLedger(rapid.Bool().Draw(t, "fifo"))
		var all []*message
		open := func(t *rapid.T) {
			c, _ := g.open(t0, raws(drawIDs(t, g.opened)))
			for i := range c.messages {
				all = append(all, &c.messages[i])
			}
		}
		step := func(move func(*message), to state, allowed func(state) bool) func(*rapid.T) {
			return func(t *rapid.T) {
				m := all[rapid.IntRange(0, len(all)-1).Draw(t, "message")]
				from := m.state
				if refused := panics(func() { move(m) }); refused == allowed(from) || refused && m.state != from || !refused && m.state != to {
					t.Fatalf("from %d to %d: refused %v, and now in %d", from, to, refused, m.state)
				}
			}
		}
		open(t)
		t.Repeat(map[string]func(*rapid.T){
			"open":     open,
			"start":    step(g.start, running, func(s state) bool { return s == waiting }),
			"put back": step(g.putBack, waiting, func(s state) bool { return s == running }),
			"resolve":  step(g.resolve, resolved, func(s state) bool { return s < resolved }),
			"settle":   step(func(m *message) { g.settle(m) }, settled, func(s state) bool { return s == resolved }),
			"":         func(t *rapid.T) { checkSums(t, g, all) },
		})
		for _, m := range all {
			if m.state < resolved {
				g.resolve(m)
			}
			if m.state < settled {
				g.settle(m)
			}
		}
		if checkSums(t, g, all); len(g.groups) > 0 {
			t.Fatalf("groups still held: %v", g.groups)
		}
	})
}

func checkSums(t *rapid.T, g *ledger, all []*message) {
	var counts [settled + 1]int
	open := map[*cycle]bool{}
	for _, m := range all {
		if counts[m.state]++; m.state < settled {
			open[m.lane.cycle] = true
		}
		if (m.raw == nil) != (m.state >= resolved) {
			t.Fatalf("in state %d, the body is %v", m.state, m.raw)
		}
	}
	if g.counts != counts || g.openCycles != len(open) || g.bytes != len("body")*g.unresolved() {
		t.Fatalf("got %+v, want %v in %d cycles", g, counts, len(open))
	}
}

func TestGroupsAreLanesOnlyOnFIFO(t *testing.T) {
	c := cycleOf(true, raws("A1 B1 A2"))
	equal(t, "FIFO lanes", names(c.lanes[0].messages)+", "+names(c.lanes[1].messages), "A1 A2, B1")
	c = cycleOf(false, raws("A1 B1 A2"))
	equal(t, "standard lanes", len(c.lanes), 3)
	equal(t, "their group", c.lanes[0].group, "")
}

func TestGroupUnlocksWithItsNewestLanesLastMessage(t *testing.T) {
	g := newLedger(true)
	old, _ := g.open(t0, raws("A1"))
	c, displaced := g.open(t0, raws("A1 A2"))
	equal(t, "the old lane is displaced", len(displaced) == 1 && displaced[0] == old.lanes[0], true)
	for i, m := range []*message{&old.messages[0], &c.messages[1], &c.messages[0]} {
		g.resolve(m)
		equal(t, "unlocked", g.settle(m), i == 2)
	}
}

func TestRepeatInOneAnswerKeepsItsLastHandle(t *testing.T) {
	messages := raws("A1 A2 A1")
	messages[2].ReceiptHandle = aws.String("later")
	l := cycleOf(true, messages).lanes[0]
	equal(t, "messages", names(l.messages), "A1 A2")
	equal(t, "handle", l.head().handle, "later")
}

func TestSkippingKeepsTheOrderOfTheRest(t *testing.T) {
	l := cycleOf(true, raws("A1 A2 A3 A4")).lanes[0]
	equal(t, "skipped", names(l.skipOver(map[string]bool{"A2": true, "A4": true})), "A2 A4")
	equal(t, "rest", names(l.rest()), "A1 A3")
}
