package pollertest

import (
	"container/list"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// poll is a receive, with the queue's defaults filled in.
type poll struct {
	*request
	selection
	limit      int
	wait       time.Duration
	visibility time.Duration

	delivered []types.Message
	place     *list.Element // in Queue.polls, while it waits
	served    chan struct{}
}

// receive answers a poll. It lets go of the lock while it waits.
func (q *Queue) receive(p *poll) error {
	q.servePolls() // those that were here first
	if !p.Fault.Empty {
		if q.replay(p) || q.fill(p) {
			return nil
		}
		if p.wait == 0 && !q.fifo && q.room() <= 0 {
			return refuse("OverLimit", "The queue has reached its limit of %d messages in flight.", q.inFlightLimit)
		}
	}
	if p.wait == 0 {
		return nil
	}
	return q.await(p)
}

func (q *Queue) await(p *poll) error {
	if !p.Fault.Empty {
		p.place, p.served = q.polls.PushBack(p), make(chan struct{})
	}
	timer := time.NewTimer(p.wait)
	defer timer.Stop()
	q.server.unlock()
	select {
	case <-p.served:
	case <-timer.C:
	case <-p.Context.Done():
	}
	q.server.lock()

	q.advance()
	err := ended(p.Context)
	if err == nil {
		q.servePolls() // a message due at this very instant still counts
	}
	if len(p.delivered) > 0 {
		return nil
	}
	if p.place != nil {
		q.polls.Remove(p.place)
	}
	return err
}

// servePolls gives ready messages to the polls that have waited longest.
func (q *Queue) servePolls() {
	asleep := q.fifo && q.server.config.SleepThroughUnlock && !q.stirred
	q.stirred = false
	for !asleep && q.polls.Len() > 0 {
		p, ok := q.polls.Front().Value.(*poll)
		if !ok || !q.fill(p) {
			return
		}
		q.polls.Remove(p.place)
		q.server.observe(p.request)
		close(p.served)
	}
}

// setAlarm has the queue advanced when a message comes due, but only while
// polls wait for one.
func (q *Queue) setAlarm() {
	var at time.Time
	if q.polls.Len() > 0 {
		at = q.nextChange()
	}
	if at.Equal(q.alarmAt) {
		return
	}
	if q.alarm != nil {
		q.alarm.Stop()
	}
	q.alarm, q.alarmAt = nil, at
	if !at.IsZero() {
		q.alarm = time.AfterFunc(at.Sub(q.server.now), func() {
			q.server.lock()
			defer q.server.unlock()
			q.advance()
		})
	}
}

// room is how many more messages may be in flight.
func (q *Queue) room() int { return q.inFlightLimit - q.inFlight.Len() }

// fill gives a poll what it can have now, and says if that is anything. On
// FIFO that is all it can take of the group with the oldest head, then the next.
func (q *Queue) fill(p *poll) bool {
	if m := q.inFlight.first(); m != nil && p.Fault.Redeliver && !q.fifo {
		q.lease(p, m)
	}
	var taken []*message
	var m *message
	fromNoisy := false
	for len(p.delivered) < p.limit && q.room() > 0 {
		if m == nil || q.hidden(m) || m.unseen {
			if m = q.pickReady(len(taken) == 0 || fromNoisy); m == nil {
				break
			}
		}
		next := m.next
		fromNoisy = m.state == &q.deferred
		if !q.redrive(m) {
			q.lease(p, m)
			taken = append(taken, m)
			if p.Fault.Duplicate && !q.fifo && len(taken) == 1 && len(p.delivered) < p.limit {
				q.lease(p, m)
			}
		}
		m = next
	}
	q.noteTenants(taken)
	if p.AttemptID != "" && q.fifo && len(taken) > 0 {
		q.rememberAttempt(&attempt{id: p.AttemptID, at: q.server.now, messages: taken})
	}
	return len(p.delivered) > 0
}

// pickReady chooses the message that a receive takes next, or nil if none is ready.
// It may be a noisy tenant's only if noisyToo is set, and there is no other.
func (q *Queue) pickReady(noisyToo bool) *message {
	m := q.pick(&q.ready)
	for ; m != nil && q.tenants != nil && q.tenants.noisy(m.group); m = q.pick(&q.ready) {
		q.move(m, &q.deferred)
	}
	if m == nil && noisyToo {
		return q.pick(&q.deferred)
	}
	return m
}

func (q *Queue) pick(from *messageHeap) *message {
	if q.shuffle == nil || from.Len() == 0 {
		return from.first()
	}
	return from.items[q.shuffle.IntN(from.Len())]
}

// noteTenants takes what a receive got. A tenant that is no longer noisy gets its place back.
func (q *Queue) noteTenants(taken []*message) {
	for _, m := range taken {
		if q.tenants != nil && q.tenants.delivered(m.group) {
			for _, waiting := range slices.Clone(q.deferred.items) {
				if !q.tenants.noisy(waiting.group) {
					q.move(waiting, &q.ready)
				}
			}
		}
	}
}

// lease spends one of a message's receives on the poll.
func (q *Queue) lease(p *poll, m *message) {
	now := q.server.now
	if m.receives++; m.receives == 1 {
		m.firstReceivedAt = now
	}
	q.hide(m, &q.inFlight, p.visibility)
	m.handle = handle{queue: q.serial, message: m.serial, receives: uint64(m.receives), issued: now, due: m.visibleAt}.String()
	q.deliver(p, m)
}

func (q *Queue) deliver(p *poll, m *message) {
	if p.delivered == nil {
		p.delivered = make([]types.Message, 0, p.limit)
	}
	p.delivered = append(p.delivered, q.render(m, p.selection))
	if q.server.config.Observe != nil {
		p.Messages = append(p.Messages, q.snapshot(m))
	}
}
