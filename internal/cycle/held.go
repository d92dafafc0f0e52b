package cycle

import (
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/lease"
	"github.com/poller/poller/internal/queue"
)

// A cycle is one receive and the messages that it brought.
type cycle struct {
	number     int
	receivedAt time.Time
	full       bool
	messages   []message
	counters
}

// A lane is messages that must run in order: one FIFO group's share of a cycle,
// or a single message of a standard queue.
type lane struct {
	cycle    *cycle
	group    string // empty on a standard queue
	messages []*message
	next     int // messages before it are done with
	counters

	committed bool // something of it is in the delete buffer
	lost      bool // another consumer may have it now
	// skipped are failed heads, held until their followers have run.
	skipped []*message
	// restUntil is when a message that is retried in place runs again.
	restUntil time.Time
}

type counters struct{ unresolved, unsettled int }

func (l *lane) rest() []*message { return l.messages[l.next:] }

type message struct {
	lane       *lane
	raw        *types.Message // nil once resolved, to free the body
	id, handle string
	receives   int
	size       int
	lease      *lease.Lease[*message]
	failures   int   // in this cycle
	lettingGo  bool  // it settles when its lease ends
	awaitedBy  *call // with single deletes, the call that waits for this one
}

// holdings sums up what a run holds.
type holdings struct {
	openCycles int
	unresolved int
	waiting    int // unresolved messages that are yet to start
	heldBytes  int
	groups     map[string]*lane // the newest unsettled lane of each FIFO group
}

// open starts a cycle on messages that SQS hid at the given time, and returns its lanes.
func (r *run) open(raws []types.Message, p *poll, hiddenAt time.Time) []*lane {
	full := len(raws) == p.Max
	raws = dropRepeats(raws)
	r.Cycles++
	r.Received += len(raws)
	r.openCycles++
	r.unresolved += len(raws)
	r.waiting += len(raws)
	c := &cycle{number: r.Cycles, receivedAt: r.now, full: full, messages: make([]message, len(raws))}
	c.counters = counters{len(raws), len(raws)}
	lanes := make([]*lane, 0, len(raws))
	for i, raw := range raws {
		l := r.groups[raw.Attributes["MessageGroupId"]]
		if l == nil || l.cycle != c {
			l = r.newLane(c, raw.Attributes["MessageGroupId"])
			lanes = append(lanes, l)
		}
		m := &c.messages[i]
		*m = message{lane: l, raw: &raw, id: aws.ToString(raw.MessageId), handle: aws.ToString(raw.ReceiptHandle)}
		m.size = queue.Size(aws.ToString(raw.Body), raw.MessageAttributes)
		m.receives, _ = strconv.Atoi(raw.Attributes["ApproximateReceiveCount"])
		m.lease = r.leases.Hold(m, m.handle, hiddenAt, p.Visibility)
		l.messages = append(l.messages, m)
		l.unresolved++
		l.unsettled++
		r.heldBytes += m.size
	}
	return lanes
}

func (r *run) newLane(c *cycle, group string) *lane {
	if !r.fifo {
		return &lane{cycle: c} // here a group id is only a label
	}
	// SQS hands out a group whose messages we are still working on only if our lease is gone.
	if old := r.groups[group]; old != nil {
		r.lose(old)
	}
	l := &lane{cycle: c, group: group}
	r.groups[group] = l
	r.recheck.groupCame(group)
	return l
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

// resolve counts a message under its fate. The cycle's last one ends it, and
// that is what sends its deletes.
func (r *run) resolve(m *message, fate *int) {
	l, c := m.lane, m.lane.cycle
	*fate++
	m.raw = nil
	r.heldBytes -= m.size
	r.unresolved--
	l.unresolved--
	c.unresolved--
	switch {
	case c.unresolved == 0:
		r.deletes.EndCycle(r.now, c.number)
		for i := range c.messages {
			r.leases.Hurry(r.now, c.messages[i].lease)
		}
	case l.unresolved == 0 && l.committed:
		// Before a group's last message, a delete would unlock nothing.
		r.deletes.Linger(c.number, r.lingerUntil())
	}
}

// commit resolves a message that may be deleted.
func (r *run) commit(m *message, fate *int) {
	m.lane.committed = true
	r.deletes.Add(r.now, m.lane.cycle.number, m, m.handle)
	r.resolve(m, fate)
}

// letGo resolves a message that stays in the queue, hidden for delay.
func (r *run) letGo(m *message, fate *int, delay time.Duration) {
	m.lettingGo = r.leases.LetGo(m.lease, delay, r.lingerUntil())
	r.resolve(m, fate)
	if !m.lettingGo {
		r.settle(m)
	}
}

// endLane lets go of what is left of a lane, none of which is in a call.
func (r *run) endLane(l *lane, delay time.Duration) {
	for _, m := range l.rest() {
		r.waiting--
		if m.failures > 0 {
			r.letGo(m, &r.Failed, delay)
			continue
		}
		if r.onLastReceive(m) {
			r.warn("letting go of an untried message on its last receive: SQS will move it to the dead-letter queue", m)
		}
		r.letGo(m, &r.Released, delay)
	}
	for _, m := range l.skipped {
		r.letGo(m, &r.Failed, 0)
	}
	l.next, l.skipped = len(l.messages), nil
}

// lose stops a lane whose lease is gone. A call in progress may finish.
func (r *run) lose(l *lane) {
	l.lost = true
	for _, lanes := range []*[]*lane{&r.ready, &r.resting} {
		if i := slices.Index(*lanes, l); i >= 0 {
			*lanes = slices.Delete(*lanes, i, i+1)
			r.endLane(l, 0)
		}
	}
}

// settle forgets a resolved message: there is no more to tell SQS about it.
func (r *run) settle(m *message) {
	l, c := m.lane, m.lane.cycle
	r.leases.Drop(m.lease)
	l.unsettled--
	c.unsettled--
	if c.unsettled == 0 {
		r.openCycles--
	}
	if l.unsettled == 0 && r.fifo {
		r.GroupLatency.addMillis(r.now.Sub(c.receivedAt))
		if r.groups[l.group] == l {
			delete(r.groups, l.group)
			r.noteUnlock(l)
		}
	}
}

func (r *run) onLastReceive(m *message) bool {
	return r.info.MaxReceives > 0 && m.receives >= r.info.MaxReceives
}
