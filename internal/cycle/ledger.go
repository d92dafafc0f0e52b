package cycle

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/lease"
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

// A cycle is one receive and the messages that it brought.
type cycle struct {
	number   int
	openedAt time.Time
	full     bool // the receive got all that it asked for
	waited   bool // and had to wait for it
	messages []message
	lanes    []*lane

	unresolved, unsettled int
}

// A lane is messages that must run in order: one FIFO group's share of a cycle,
// or a single message of a standard queue.
type lane struct {
	cycle    *cycle
	group    string    // empty on a standard queue
	received time.Time // before its cycle opened, if it was kept
	messages []*message
	next     int  // messages before it are done with
	followed bool // its first message was received behind another, and then kept

	unresolved, unsettled int

	committed bool // something of it is in the delete buffer
	lost      bool // another consumer may have it now
	copying   int  // messages on their way to the dead-letter queue
	// skipped are failed heads, held until their followers have run.
	skipped []*message
	attempt
	// kept goes on the shelf, if SQS confirms that all of it is hidden.
	kept *keptLane
}

// An attempt is the next try of a lane whose first message has failed. It is zero for any other lane.
type attempt struct {
	cause     string
	restUntil time.Time
	// party is the call that it failed in. It shares its next with no other lanes than
	// that one's, and with at most so many messages.
	party *call
	most  int
	// first says that it has failed only once. It then goes ahead, to show soon whether the pace was the cause.
	first bool
}

// key is what SQS would deliver again, in place of the lane: its FIFO group, or its one message.
func (l *lane) key() string { return cmp.Or(l.group, l.messages[0].id) }

func (l *lane) rest() []*message { return l.messages[l.next:] }

func (l *lane) head() *message { return l.messages[l.next] }

// follows reports whether a message was received behind another of its group.
func (l *lane) follows(m *message) bool { return l.followed || m != l.messages[0] }

// moveOn is done with the lane's first message.
func (l *lane) moveOn() { l.next, l.attempt = l.next+1, attempt{} }

// skipOver moves the messages with these ids to the front of a new lane, and the lane past them.
func (l *lane) skipOver(ids map[string]bool) []*message {
	for i, m := range l.messages {
		if ids[m.id] {
			copy(l.messages[l.next+1:], l.messages[l.next:i])
			l.messages[l.next] = m
			l.next++
		}
	}
	return l.messages[:l.next]
}

type message struct {
	lane       *lane
	state      state
	raw        *types.Message // nil once resolved, to free the body
	id, handle string
	receives   int
	size       int
	lease      *lease.Lease[*message]
	failures   int   // in this cycle, other than refusals
	fate       fate  // if it is let go
	atRisk     bool  // it was let go untried on its last receive, and the log has yet to say so
	lettingGo  bool  // it settles when its lease ends
	awaitedBy  *call // with single deletes, the call that waits for this one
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
		l.messages = append(l.messages, m)
		l.unresolved++
		l.unsettled++
		g.bytes += m.size
	}
	return c, displaced
}

func (g *ledger) laneFor(c *cycle, group string) (l, displaced *lane) {
	old := g.groups[group]
	if old != nil && old.cycle == c {
		return old, nil
	}
	l = &lane{cycle: c}
	c.lanes = append(c.lanes, l)
	if g.fifo { // elsewhere a group id is only a label
		l.group, g.groups[group] = group, l
	}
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

// move panics on a step that the diagram in docs/design.md lacks: going on could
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
	m.lane.unresolved--
	m.lane.cycle.unresolved--
}

// settle reports whether the run now holds nothing of the message's FIFO group.
func (g *ledger) settle(m *message) (unlocked bool) {
	g.move(m, settled, resolved)
	l := m.lane
	l.unsettled--
	if l.cycle.unsettled--; l.cycle.unsettled == 0 {
		g.openCycles--
	}
	if unlocked = l.unsettled == 0 && g.groups[l.group] == l; unlocked {
		delete(g.groups, l.group)
	}
	return unlocked
}
