package cycle

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/poller/poller/internal/deleter"
	"github.com/poller/poller/internal/lease"
	"github.com/poller/poller/internal/queue"
)

// maxDeleteCalls keeps the end of one very large call from opening a connection for each of its cycles.
const maxDeleteCalls = 256

var errExpired = errors.New("the visibility timeout passed before SQS confirmed an extension")

// A settler is the stage that tells SQS about held messages: it keeps them
// hidden, and deletes or lets go of them once their fate is known.
type settler struct {
	cfg       *Config
	clock     *clock
	window    *window
	requests  *requests
	info      *queueInfo
	trip      *tripTimer
	linger    *linger
	ledger    *ledger
	scheduler *scheduler
	recorder  *recorder

	// onDeleted hears of each delete's end, and onUnlock of each FIFO group that is no longer held.
	onDeleted func(*message)
	onUnlock  func(*lane)

	deletes  deleter.Buffer[*message]
	leases   lease.Keeper[*message]
	partings map[*lane]*parting
	// deleting counts the delete calls under way.
	deleting int
}

// hold starts the leases of a lane that SQS hid at the given time.
func (s *settler) hold(l *lane, hiddenAt time.Time, timeout time.Duration) {
	for _, m := range l.messages {
		m.lease = s.leases.Hold(m, m.handle, l.received, hiddenAt, timeout)
	}
}

// commit resolves a message that may be deleted.
func (s *settler) commit(m *message, f fate) {
	m.lane.commit()
	s.deletes.Add(s.clock.now, m.lane.cycle.number, m, m.handle)
	s.resolve(m, f)
}

// letGo resolves a message that stays in the queue, hidden for delay.
func (s *settler) letGo(m *message, delay time.Duration) {
	m.lettingGo = s.leases.LetGo(m.lease, max(delay, s.least(m)), s.linger.until(s.ledger.fifo && s.partings[m.lane] == nil))
	s.resolve(m, m.fate)
	if !m.lettingGo {
		s.parted(m, time.Time{}, false)
	}
}

// least is how long a message must stay hidden, for its receives to last the period that the user set.
func (s *settler) least(m *message) time.Duration {
	if s.cfg.RetryFor == 0 {
		return 0
	}
	return s.info.policy().Least(s.info.lifeOf(m).at(s.clock.now))
}

// backOff hides a failed message for a while, and its followers with it.
func (s *settler) backOff(m *message, cause string, delay time.Duration) {
	nextAttempt := "in " + delay.Round(time.Second).String()
	if s.info.lastReceive(m.receives) {
		nextAttempt = noAttempt
	}
	s.recorder.messageFailed(s.window.caller, m, cause, nextAttempt)
	s.letGo(m, delay)
	s.endLane(m.lane, delay)
}

const noAttempt = "none: SQS moves it to the dead-letter queue"

// leave lets a lane's next messages expire: a call may still be working on them.
func (s *settler) leave(l *lane, messages int) {
	for _, m := range l.rest()[:messages] {
		if l.moveOn(); s.least(m) > 0 {
			s.letGo(m, s.info.attrs.Visibility)
			continue
		}
		s.resolve(m, m.fate)
		s.settle(m)
	}
	s.endLane(l, 0)
}

// leaveSkipped lets a lane's failed heads expire: none may be released ahead of one that is running.
func (s *settler) leaveSkipped(l *lane) {
	for _, head := range l.skipped {
		s.leases.Drop(head.lease)
	}
}

// A parting is a lane on its way to the shelf, while SQS has yet to confirm that it is hidden.
type parting struct {
	messages []*message
	until    time.Time // the soonest that one is visible again
	then     func(until time.Time) (kept bool)
}

// hide lets go of what is left of a lane. The callback runs only if SQS confirms every message's new timeout.
func (s *settler) hide(l *lane, hide time.Duration, then func(until time.Time) (kept bool)) {
	s.partings[l] = &parting{messages: l.rest(), then: then}
	s.endLane(l, hide)
}

// resume lets a lane go on, or ends it if it cannot.
func (s *settler) resume(l *lane) {
	if len(l.rest()) == 0 || l.lost {
		s.endLane(l, 0)
	} else {
		s.scheduler.resume(s.clock.now, l)
	}
}

// endLane lets go of what is left of a lane, none of which is in a call.
func (s *settler) endLane(l *lane, delay time.Duration) {
	rest, skipped := l.end()
	for _, m := range rest {
		if m.atRisk = m.fate == released && s.info.lastReceive(m.receives); s.partings[l] == nil {
			s.warnIfAtRisk(m)
		}
		s.letGo(m, delay)
	}
	for _, m := range skipped {
		s.letGo(m, 0)
	}
}

func (s *settler) warnIfAtRisk(m *message) {
	if m.atRisk {
		m.atRisk = false
		s.recorder.warn(s.window.caller, "letting go of an untried message on its last receive: SQS will move it to the dead-letter queue", m)
	}
}

// lose stops lanes whose leases are gone. A call in progress may finish.
func (s *settler) lose(lanes ...*lane) {
	for _, l := range lanes {
		l.lose()
		delete(s.partings, l)
		if s.scheduler.remove(l) {
			s.endLane(l, 0)
		}
	}
}

// resolve counts a message under its fate. The cycle's last one ends it, and
// that is what sends its deletes.
func (s *settler) resolve(m *message, f fate) {
	s.ledger.resolve(m)
	s.recorder.resolved(f)
	switch l, c := m.lane, m.lane.cycle; {
	case c.unresolved == 0:
		s.deletes.EndCycle(s.clock.now, c.number)
		for i := range c.messages {
			s.leases.Hurry(s.clock.now, c.messages[i].lease)
		}
	case l.unresolved == 0 && l.committed:
		// Deleting sooner would gain nothing: a group stays locked until its last message is deleted.
		s.deletes.Linger(c.number, s.linger.finished(l))
	}
}

// settle forgets a resolved message.
func (s *settler) settle(m *message) {
	s.leases.Drop(m.lease)
	unlocked := s.ledger.settle(m)
	l := m.lane
	if l.unsettled == 0 {
		s.laneSettled(l)
	}
	if unlocked {
		s.onUnlock(l)
	}
}

func (s *settler) laneSettled(l *lane) {
	if s.ledger.fifo {
		s.recorder.groupSettled(s.clock.now.Sub(l.cycle.openedAt))
	}
	p := s.partings[l]
	if delete(s.partings, l); p != nil && p.then(p.until) {
		return
	}
	for _, m := range l.messages { // in case keeping them has failed
		s.warnIfAtRisk(m)
	}
}

// parted settles a message that was let go. Its lane is kept only if SQS has confirmed that each is hidden.
func (s *settler) parted(m *message, until time.Time, confirmed bool) {
	switch p := s.partings[m.lane]; {
	case p == nil || !slices.Contains(p.messages, m):
	case confirmed:
		p.until = earlier(p.until, until)
	default:
		delete(s.partings, m.lane)
	}
	s.settle(m)
}

// finalFlush makes every delete due, and bounds the leases' calls by the run's new
// end. It does nothing until the run's calls have been cancelled.
func (s *settler) finalFlush() {
	if s.window.phase < cancelled {
		return
	}
	s.leases.End = s.window.settleBy
	s.deletes.FlushAll(s.clock.now)
}

// flush sends the deletes that are due. starved says that slots would take more
// messages than SQS is giving.
func (s *settler) flush(starved bool) {
	for _, l := range s.linger.hurry(starved) {
		if s.deletes.Holds(l.cycle.number, func(m *message) bool { return m.lane == l }) { // unless already sent
			s.deletes.Linger(l.cycle.number, s.clock.now)
		}
	}
	for s.deleting < max(maxDeleteCalls, s.cfg.Concurrency) {
		f, next := s.deletes.Take(s.clock.now)
		if f == nil {
			s.clock.wakeAt(next)
			return
		}
		s.deleting++
		handles, sent := f.Handles(), s.clock.now
		s.requests.ask(func(ctx context.Context) func() {
			errs := s.delete(ctx, handles)
			return func() { s.flushed(f, sent, errs) }
		})
	}
}

func (s *settler) delete(ctx context.Context, handles []string) []error {
	if s.cfg.SingleDeletes {
		return []error{s.cfg.Queue.Delete(ctx, handles[0])}
	}
	return s.cfg.Queue.DeleteBatch(ctx, handles)
}

func (s *settler) flushed(f *deleter.Flush[*message], sent time.Time, errs []error) {
	if s.deleting--; errs[0] == nil {
		s.trip.observe(s.clock.now.Sub(sent))
	}
	if !s.cfg.SingleDeletes {
		s.recorder.batched(errs)
		s.recorder.flushed(f.Reason, len(errs), sent.Sub(f.Since))
	}
	s.deletes.Done(s.clock.now, s.window.settleBy, f, errs, s.deleted)
}

func (s *settler) deleted(m *message, err error) {
	s.recorder.deleted(err == nil)
	if err != nil {
		s.requests.note("could not delete a handled message: it may be delivered again", m, err)
		s.lose(m.lane) // its followers should come after that delivery
	}
	s.settle(m)
	s.onDeleted(m)
}

// keepLeases sends the extensions, backoffs and releases that are due.
func (s *settler) keepLeases() {
	batches, expired, next := s.leases.Take(s.clock.now)
	s.clock.wakeAt(next)
	s.leasesEnded(expired)
	for _, b := range batches {
		s.requests.ask(func(ctx context.Context) func() {
			errs := s.cfg.Queue.ChangeVisibility(ctx, b.Changes, b.Limit)
			return func() {
				s.recorder.batched(errs)
				s.leasesEnded(s.leases.Done(s.clock.now, b, errs))
			}
		})
	}
	if len(expired) > 0 {
		s.clock.wakeAt(s.clock.now) // their cycles may have ended
	}
}

func (s *settler) leasesEnded(endings []lease.Ending[*message]) {
	// Those being let go come first: losing a lane lets go of more.
	for _, e := range endings {
		if e.Message.lettingGo {
			s.requests.note("could not back off or release a message: it returns when it expires", e.Message, e.Err)
			s.parted(e.Message, e.HiddenUntil, e.Err == nil && !e.Expired)
		}
	}
	for _, e := range endings {
		m := e.Message
		racedDelete := m.state >= resolved && !e.Expired && queue.KindOf(e.Err) == queue.Refused
		if m.lettingGo || racedDelete {
			continue
		}
		s.requests.note("lost the lease on a message: it may be delivered again", m, cmp.Or(e.Err, errExpired))
		s.lose(m.lane)
	}
}
