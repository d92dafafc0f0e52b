// Package deleter is the delete buffer. It decides which committed messages
// leave together and when, and which failed entries are tried again. It makes no
// call and starts no goroutine: its one owner sends what [Buffer.Take] returns.
package deleter

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/poller/poller/internal/queue"
)

const (
	// maxEntryFailures bounds an entry that SQS keeps failing in answered calls.
	// At one failure in ten, it is reached once in 10^10 messages.
	maxEntryFailures = 10
	// maxOutage bounds an entry's retries, from its first failure, in a run that has no deadline.
	maxOutage = 5 * time.Minute
)

// Reason is what set a flush off.
type Reason int

// The reasons for a flush.
const (
	CycleEnd Reason = iota
	Linger
	Final
	Retry
)

// A Buffer holds messages of type M from their commit until their delete.
type Buffer[M any] struct {
	// Single sends each message by itself, at once.
	Single bool

	parcels []*Flush[M]
}

// A Flush is the entries of one delete call.
type Flush[M any] struct {
	Reason Reason
	// Since is when its oldest entry was committed.
	Since time.Time

	cycle   int       // 0 once no more entries can join
	due     time.Time // zero until there is a reason to send
	entries []entry[M]
}

type entry[M any] struct {
	message                 M
	handle                  string
	failures, entryFailures int
	firstFailed             time.Time
}

// Handles returns the receipt handles to send.
func (f *Flush[M]) Handles() []string {
	handles := make([]string, len(f.entries))
	for i, e := range f.entries {
		handles[i] = e.handle
	}
	return handles
}

// Add buffers a committed message of a cycle. Cycles are numbered from 1.
func (b *Buffer[M]) Add(now time.Time, cycle int, message M, handle string) {
	e := entry[M]{message: message, handle: handle}
	if b.Single {
		b.parcels = append(b.parcels, &Flush[M]{Since: now, due: now, entries: []entry[M]{e}})
		return
	}
	f := b.parcelOf(cycle)
	if f == nil {
		f = &Flush[M]{Since: now, cycle: cycle, entries: make([]entry[M], 0, queue.MaxBatch)}
		b.parcels = append(b.parcels, f)
	}
	f.entries = append(f.entries, e)
}

// Linger makes the cycle's entries leave by the given time, if it has not ended by then.
func (b *Buffer[M]) Linger(cycle int, until time.Time) {
	if f := b.parcelOf(cycle); f != nil && (f.due.IsZero() || until.Before(f.due)) {
		f.due, f.Reason = until, Linger
	}
}

// Holds reports whether a message that matches still waits for its cycle's end.
func (b *Buffer[M]) Holds(cycle int, match func(M) bool) bool {
	f := b.parcelOf(cycle)
	return f != nil && slices.ContainsFunc(f.entries, func(e entry[M]) bool { return match(e.message) })
}

// EndCycle makes the cycle's entries leave now.
func (b *Buffer[M]) EndCycle(now time.Time, cycle int) {
	if f := b.parcelOf(cycle); f != nil {
		f.cycle, f.due, f.Reason = 0, now, CycleEnd
	}
}

// FlushAll makes everything leave now: the final flush.
func (b *Buffer[M]) FlushAll(now time.Time) {
	for _, f := range b.parcels {
		if f.cycle != 0 || f.Reason == Retry {
			f.due, f.Reason = now, Final
		}
	}
}

func (b *Buffer[M]) parcelOf(cycle int) *Flush[M] {
	for _, f := range b.parcels {
		if f.cycle == cycle {
			return f
		}
	}
	return nil
}

// Take removes and returns a flush that is due. With none, it returns the time
// of the next, or zero.
func (b *Buffer[M]) Take(now time.Time) (_ *Flush[M], next time.Time) {
	for i, f := range b.parcels {
		switch {
		case f.due.IsZero():
		case !f.due.After(now):
			b.parcels = slices.Delete(b.parcels, i, i+1)
			if !b.Single && f.Reason != CycleEnd {
				b.carryAlong(f)
			}
			return f, time.Time{}
		case next.IsZero() || f.due.Before(next):
			next = f.due
		}
	}
	return nil, next
}

// carryAlong adds other lingering parcels to a call that has to be made anyway.
// It takes only whole ones, since a part would save no call.
func (b *Buffer[M]) carryAlong(f *Flush[M]) {
	b.parcels = slices.DeleteFunc(b.parcels, func(other *Flush[M]) bool {
		pausing := other.Reason == Retry && other.due.After(f.due)
		if other.due.IsZero() || pausing || len(f.entries)+len(other.entries) > queue.MaxBatch {
			return false
		}
		f.entries = append(f.entries, other.entries...)
		if other.Since.Before(f.Since) {
			f.Since = other.Since
		}
		return true
	})
}

// Done takes each entry's error. It buffers again those that may yet succeed
// before end (zero for none), and calls settled for the rest.
func (b *Buffer[M]) Done(now, end time.Time, f *Flush[M], errs []error, settled func(M, error)) {
	again := &Flush[M]{Reason: Retry, Since: f.Since}
	for i, e := range f.entries {
		if failure, ok := errors.AsType[*queue.Error](errs[i]); ok && queue.Retryable(failure) {
			if e.failures++; e.failures == 1 {
				e.firstFailed = now
			}
			if failure.Entry {
				e.entryFailures++
			}
			if at, ok := queue.RetryAt(now, e.failures, cmp.Or(end, e.firstFailed.Add(maxOutage))); ok && e.entryFailures < maxEntryFailures {
				again.entries = append(again.entries, e)
				if at.After(again.due) { // a newcomer must not shorten the others' pause
					again.due = at
				}
				continue
			}
		}
		settled(e.message, errs[i])
	}
	if len(again.entries) > 0 {
		b.parcels = append(b.parcels, again)
	}
}

// Retrying counts the entries that are waiting to be tried again.
func (b *Buffer[M]) Retrying() (n int) {
	for _, f := range b.parcels {
		if f.Reason == Retry {
			n += len(f.entries)
		}
	}
	return n
}
