package sweep

import (
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/lease"
	"github.com/poller/poller/internal/queue"
)

type state uint8

const (
	staying state = iota
	chosen        // waiting for Handle, or in it
	moved         // handled, and to be deleted whenever it shows up
)

// An entry is all that is kept of a message.
type entry struct {
	state    state
	receives int    // as of the delivery that handle is from
	handle   string // empty once deleted; it outlasts the lease, since a delete may still work
	lease    *lease.Lease[*entry]
}

// A ledger knows every message that was received, and keeps those it holds hidden.
type ledger struct {
	visibility time.Duration
	entries    map[string]*entry
	keeper     lease.Keeper[*entry]
	held       int
	// stuck has the messages that SQS would not release or extend, and that have
	// not been received or deleted since. stuckErr is the last cause.
	stuck    map[*entry]bool
	stuckErr error
}

// hold takes a delivery, and reports whether it is the message's first. SQS may
// give a message again while it is hidden, and then only the newest handle works.
func (l *ledger) hold(m *poller.Message, hiddenAt time.Time) (e *entry, first bool) {
	e, known := l.entries[m.ID]
	if !known {
		e = &entry{}
		l.entries[m.ID] = e
	}
	if m.ReceiveCount >= e.receives {
		l.forget(e)
		delete(l.stuck, e)
		e.receives, e.handle = m.ReceiveCount, aws.ToString(m.Raw.ReceiptHandle)
		e.lease = l.keeper.Hold(e, e.handle, hiddenAt, hiddenAt, l.visibility)
		l.held++
	}
	return e, !known
}

// forget ends the hold on a message that is deleted, released or visible again.
func (l *ledger) forget(e *entry) {
	if e.lease != nil {
		l.keeper.Drop(e.lease)
		e.lease = nil
		l.held--
	}
}

// deleted takes SQS's word that the message is gone.
func (l *ledger) deleted(e *entry) {
	l.forget(e)
	delete(l.stuck, e)
	e.handle = ""
}

// undeleted counts the messages that were handled, and are still in the queue.
func (l *ledger) undeleted() (n int) {
	for _, e := range l.entries {
		if e.state == moved && e.handle != "" {
			n++
		}
	}
	return n
}

// release reports whether the message was held, and so will be in a call.
func (l *ledger) release(now time.Time, e *entry) bool {
	return e.lease != nil && l.keeper.LetGo(e.lease, 0, now)
}

// due returns the extensions and releases to send, and when to ask again.
func (l *ledger) due(now time.Time) ([]*lease.Batch[*entry], time.Time) {
	batches, expired, next := l.keeper.Take(now)
	for _, ending := range expired {
		l.forget(ending.Message)
	}
	return batches, next
}

// done takes a call's results. A refused handle is not stuck: that message is not ours.
func (l *ledger) done(now time.Time, b *lease.Batch[*entry], errs []error) {
	for _, ending := range l.keeper.Done(now, b, errs) {
		l.forget(ending.Message)
		if ending.Err != nil && queue.KindOf(ending.Err) != queue.Refused {
			l.stuck[ending.Message], l.stuckErr = true, ending.Err
		}
	}
}

// stuckError is nil unless messages are left hidden.
func (l *ledger) stuckError() error {
	if len(l.stuck) == 0 {
		return nil
	}
	return fmt.Errorf("%d messages could not be released, and stay hidden for up to %v: %w", len(l.stuck), l.visibility, l.stuckErr)
}
