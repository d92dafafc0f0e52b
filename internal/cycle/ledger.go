package cycle

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/queue"
)

// A state is where a held message is on its way.
type state int

const (
	waiting  state = iota // for a call
	running               // in a call, or back from one with its fate still open
	resolved              // its fate is known, and SQS has yet to be told
	settled               // there is no more to tell SQS
)

// A cycle is the messages that one receive brought, or that were resumed from the shelf together.
type cycle struct {
	number   int
	openedAt time.Time
	full     bool // the receive got all that it asked for
	waited   bool // the queue had nothing at first
	messages []message
	lanes    []*lane

	unresolved, unsettled int
}

// A ledger is all that a run holds. Each message resolves once and settles once,
// and the sums follow from those moves alone.
type ledger struct {
	fifo       bool
	opened     int // cycles, in all
	openCycles int
	counts     [settled + 1]int // messages, by state
	bytes      int              // of the unresolved
	groups     map[string]*lane // the newest unsettled lane of each FIFO group
}

func newLedger(fifo bool) *ledger { return &ledger{fifo: fifo, groups: map[string]*lane{}} }

func (g *ledger) unresolved() int { return g.counts[waiting] + g.counts[running] }

// open starts a cycle. SQS hands out a group that is still held only if its
// lease is gone: the lanes that held those groups are returned as displaced.
func (g *ledger) open(now time.Time, raws []types.Message) (c *cycle, displaced []*lane) {
	raws = dropRepeats(raws)
	g.opened++
	g.openCycles++
	g.counts[waiting] += len(raws)
	c = &cycle{
		number: g.opened, openedAt: now, unresolved: len(raws), unsettled: len(raws),
		messages: make([]message, len(raws)), lanes: make([]*lane, 0, len(raws)),
	}
	for i := range raws {
		raw := raws[i] // a copy, so that one message does not keep the others' bodies
		l, old := g.laneFor(c, raw.Attributes["MessageGroupId"])
		if old != nil {
			displaced = append(displaced, old)
		}
		m := &c.messages[i]
		*m = message{lane: l, fate: released, raw: &raw, id: aws.ToString(raw.MessageId), handle: aws.ToString(raw.ReceiptHandle)}
		m.size = queue.Size(aws.ToString(raw.Body), raw.MessageAttributes)
		m.receives, _ = strconv.Atoi(raw.Attributes["ApproximateReceiveCount"])
		l.add(m)
		g.bytes += m.size
	}
	return c, displaced
}

func (g *ledger) laneFor(c *cycle, group string) (l, displaced *lane) {
	old := g.groups[group]
	if old != nil && old.cycle == c {
		return old, nil
	}
	if g.fifo {
		l = &lane{cycle: c, group: group}
		g.groups[group] = l
	} else { // on a standard queue, a group id implies no order
		l = &lane{cycle: c}
	}
	c.lanes = append(c.lanes, l)
	return l, old
}

// dropRepeats keeps one copy of a message that came twice: the later, whose
// handle is the one that deletes.
func dropRepeats(raws []types.Message) []types.Message {
	kept := make([]types.Message, 0, len(raws))
	for _, raw := range raws {
		sameID := func(m types.Message) bool { return aws.ToString(m.MessageId) == aws.ToString(raw.MessageId) }
		if i := slices.IndexFunc(kept, sameID); i >= 0 {
			kept[i] = raw
		} else {
			kept = append(kept, raw)
		}
	}
	return kept
}

// move panics on a step that the diagram in docs/contributors/design.md lacks: going on could
// delete a message unhandled, where a crash only repeats it.
func (g *ledger) move(m *message, to state, from ...state) {
	if !slices.Contains(from, m.state) {
		panic(fmt.Sprintf("poller: message %s cannot go from state %d to %d", m.id, m.state, to))
	}
	g.counts[m.state]--
	g.counts[to]++
	m.state = to
}

func (g *ledger) start(m *message) { g.move(m, running, waiting) }

// putBack makes a message that was in a call wait for another.
func (g *ledger) putBack(m *message) { g.move(m, waiting, running) }

func (g *ledger) resolve(m *message) {
	g.move(m, resolved, waiting, running)
	m.raw = nil
	g.bytes -= m.size
	m.lane.oneResolved()
	m.lane.cycle.unresolved--
}

// settle is a message's last move. It reports whether the run now holds nothing of its FIFO group.
func (g *ledger) settle(m *message) (unlocked bool) {
	g.move(m, settled, resolved)
	l := m.lane
	l.oneSettled()
	if l.cycle.unsettled--; l.cycle.unsettled == 0 {
		g.openCycles--
	}
	if unlocked = l.unsettled == 0 && g.groups[l.group] == l; unlocked {
		delete(g.groups, l.group)
	}
	return unlocked
}
