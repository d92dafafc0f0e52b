package cycle

import (
	"cmp"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/lease"
)

// A lane is messages that must run in order: one FIFO group's share of a cycle,
// or a single message of a standard queue.
type lane struct {
	cycle    *cycle
	group    string    // empty on a standard queue
	received time.Time // from SQS; a lane resumed from the shelf keeps its old time
	// arrived is when it was first received. It orders a key's lanes.
	arrived  time.Time
	messages []*message
	next     int  // messages before it are done with
	front    int  // messages before it were filtered out
	followed bool // its first message was received behind another, and then kept

	unresolved, unsettled int

	committed bool // one of its messages has joined the delete buffer
	lost      bool // another consumer may have it now
	copying   int  // messages on their way to the dead-letter queue
	// skipped have failed their last receive. They are held until the messages behind them have run.
	skipped []*message
	attempt
}

// An attempt is the next try of a lane's head. Its cause is empty unless the head has failed.
type attempt struct {
	cause string
	// restUntil is when it may be retried. If the run ends first, that is also its place on the shelf.
	restUntil time.Time
	// party is the call that it failed in. It is retried only with lanes that failed in the same call,
	// and most, if set, bounds the messages in that retry.
	party *call
	most  int
	ahead bool // see [gate.Verdict]
}

// name identifies the lane across receives: its FIFO group, or its one message's id.
func (l *lane) name() string { return cmp.Or(l.group, l.messages[0].id) }

func (l *lane) rest() []*message { return l.messages[l.next:] }

func (l *lane) head() *message { return l.messages[l.next] }

// follows reports whether a message was received behind another of its group.
func (l *lane) follows(m *message) bool { return l.followed || m != l.messages[l.front] }

// moveOn steps past the lane's head.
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
	l.front = l.next
	return l.messages[:l.next]
}

// label sets each message's key. keys is by message id.
func (l *lane) label(keys map[string]string) {
	for _, m := range l.messages {
		m.key = keys[m.id]
	}
}

// add takes the next message of a new lane.
func (l *lane) add(m *message) {
	l.messages, l.unresolved, l.unsettled = append(l.messages, m), l.unresolved+1, l.unsettled+1
}

// arrive records when a new lane was received, this time and first. most bounds its next call's messages.
func (l *lane) arrive(at, first time.Time, most int) { l.received, l.arrived, l.most = at, first, most }

// inherit gives a new lane the past that it had when it was kept. most bounds its next call.
func (l *lane) inherit(k *keptLane, most int) {
	l.received, l.arrived, l.followed, l.attempt = k.received, k.arrived, k.followed, attempt{cause: k.cause, restUntil: k.dueAt, most: most}
	for i, key := range k.keys {
		l.messages[i].key = key
	}
}

func (l *lane) retry(next attempt) { l.attempt = next }

// skip holds a failed head, which the lane has moved past, until its followers have run.
func (l *lane) skip(m *message) { l.skipped = append(l.skipped, m) }

// end returns what is left of the lane, which then has nothing more to run.
func (l *lane) end() (rest, skipped []*message) {
	rest, skipped = l.rest(), l.skipped
	l.next, l.skipped = len(l.messages), nil
	return rest, skipped
}

func (l *lane) commit()      { l.committed = true }
func (l *lane) lose()        { l.lost = true }
func (l *lane) copyBegan()   { l.copying++ }
func (l *lane) copyEnded()   { l.copying-- }
func (l *lane) oneResolved() { l.unresolved-- }
func (l *lane) oneSettled()  { l.unsettled-- }

type message struct {
	lane       *lane
	state      state
	raw        *types.Message // nil once resolved, to free the body
	id, handle string
	key        string
	receives   int
	size       int
	lease      *lease.Lease[*message]
	failures   int   // in this cycle, that the gate judged to be its own fault
	fate       fate  // how it counts, if it is let go
	atRisk     bool  // it was let go untried on its last receive, and the log has yet to say so
	lettingGo  bool  // it settles when its lease ends
	awaitedBy  *call // with single deletes, the call that waits for this one
}

// fail and abandon say how the message counts, if it is let go.
func (m *message) fail()    { m.fate = failed }
func (m *message) abandon() { m.fate = abandoned }
