package pollertest

import (
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// lookAhead is how far into a FIFO queue SQS looks for a free group.
const lookAhead = 120_000

type message struct {
	serial     uint64 // stays the same in a dead-letter queue, like the id
	arrival    uint64 // orders its present queue
	id         string
	body       string
	bodyMD5    string
	attributes map[string]types.MessageAttributeValue
	group      string
	dedupID    string
	trace      string
	source     *Queue // where it was dead-lettered from
	sentAt     time.Time

	receives        int
	firstReceivedAt time.Time
	handle          string   // of the latest receive
	attempt         *attempt // the receive that could still be replayed
	visibleAt       time.Time

	state      *messageHeap // ready, deferred, inFlight or delayed; nil while it waits its turn on FIFO
	places     [2]int       // its index in each heap, by slot
	prev, next *message     // its neighbours in a FIFO group
	unseen     bool         // past the look-ahead
}

func messageID(serial uint64) string { return fmt.Sprintf("00000000-0000-4000-8000-%012x", serial) }

func (q *Queue) hidden(m *message) bool { return m.state == &q.inFlight || m.state == &q.delayed }

// add puts a message at the end of the queue.
func (q *Queue) add(m *message, delay time.Duration) {
	m.arrival = q.server.nextSerial()
	if q.fifo {
		if m.prev = q.tails[m.group]; m.prev != nil {
			m.prev.next = m
		}
		q.tails[m.group] = m
		if m.unseen = len(q.messages) >= lookAhead; m.unseen {
			q.unseen = append(q.unseen, m)
		}
	}
	q.messages[m.serial] = m
	q.byAge.add(m)
	if delay > 0 {
		q.hide(m, &q.delayed, delay)
	} else {
		q.show(m)
	}
}

// remove takes a message out of the queue, which may unlock its group.
func (q *Queue) remove(m *message) {
	q.leaveState(m)
	q.byAge.remove(m)
	delete(q.messages, m.serial)
	if !q.fifo {
		return
	}
	prev, next := m.prev, m.next
	m.prev, m.next = nil, nil
	if prev != nil {
		prev.next = next
	}
	switch {
	case next != nil:
		next.prev = prev
		q.offer(next)
	case prev != nil:
		q.tails[m.group] = prev
	default:
		delete(q.tails, m.group)
	}
	if len(q.unseen) > 0 {
		seen := q.unseen[0]
		q.unseen[0], q.unseen = nil, q.unseen[1:]
		seen.unseen = false
		q.offer(seen)
	}
}

func (q *Queue) hide(m *message, state *messageHeap, d time.Duration) {
	q.leaveState(m)
	m.state, m.visibleAt = state, q.server.now.Add(d)
	state.add(m)
}

func (q *Queue) show(m *message) {
	q.leaveState(m)
	if q.offer(m) {
		q.stirred = true
	}
}

// offer makes a message ready, and says so, if it is visible and nothing is
// ahead of it. The lock of a FIFO group looks only forward: hidden followers
// do not hold back their head.
func (q *Queue) offer(m *message) bool {
	if m.state != nil || m.prev != nil || m.unseen {
		return false
	}
	m.state = &q.ready
	q.ready.add(m)
	return true
}

func (q *Queue) leaveState(m *message) {
	if m.state != nil {
		m.state.remove(m)
		m.state = nil
	}
	q.forgetAttempt(m)
}

func (q *Queue) move(m *message, to *messageHeap) {
	m.state.remove(m)
	m.state = to
	to.add(m)
}

// advance catches up with the clock. Time is applied lazily, before each use
// of the queue, so that the server needs no goroutine of its own.
func (q *Queue) advance() {
	q.server.touched = append(q.server.touched, q)
	now := q.server.now
	q.depths.note(now, q.depth())
	var expired []string
	for m := q.byAge.first(); m != nil && !q.expiry(m).After(now); m = q.byAge.first() {
		q.remove(m)
		expired = append(expired, m.id)
	}
	if expired != nil {
		q.observeOwn(Call{Action: "Expire", Expired: expired})
	}
	for _, hidden := range []*messageHeap{&q.inFlight, &q.delayed} {
		for m := hidden.first(); m != nil && !m.visibleAt.After(now); m = hidden.first() {
			q.show(m)
		}
	}
}

func (q *Queue) depth() depth {
	return depth{len(q.messages) - q.inFlight.Len() - q.delayed.Len(), q.inFlight.Len(), q.delayed.Len()}
}

func (q *Queue) expiry(m *message) time.Time { return m.sentAt.Add(q.settings.retention) }

// nextChange returns when advance will next have work, or zero for never.
func (q *Queue) nextChange() time.Time {
	oldest := q.byAge.first()
	if oldest == nil {
		return time.Time{}
	}
	next := q.expiry(oldest)
	for _, m := range []*message{q.inFlight.first(), q.delayed.first()} {
		if m != nil && m.visibleAt.Before(next) {
			next = m.visibleAt
		}
	}
	return next
}

// redrive moves a message to the dead-letter queue, and says so, if one more
// receive would pass the maximum.
func (q *Queue) redrive(m *message) bool {
	target := q.settings.deadLetter
	if target == nil || m.receives < q.settings.maxReceives || q.server.queues[target.name] != target {
		return false
	}
	q.remove(m)
	m.source, m.handle = q, ""
	if q.fifo {
		m.sentAt, m.dedupID = q.server.now, m.id // only FIFO restarts the age
	}
	target.add(m, 0)
	q.observeOwn(Call{Action: "DeadLetter", DeadLettered: []string{m.id}})
	target.advance()
	return true
}
