// Package lease keeps held messages hidden. It decides when to extend them, and
// batches extensions with backoffs and releases. It makes no call and starts no
// goroutine: its one owner sends what [Keeper.Take] returns.
//
// A message is in one call at a time, so that a slow extension cannot overwrite
// the backoff that follows it.
package lease

import (
	"slices"
	"time"

	"github.com/poller/poller/internal/queue"
)

const (
	// maxLead is how early a long lease is extended. More would waste requests;
	// less would leave no time to retry a call that hangs.
	maxLead = 15 * time.Second
	// maxLetGoFailures is small: the message comes back when it expires anyway.
	maxLetGoFailures = 8
	minCallLimit     = 250 * time.Millisecond
)

// A Lease is the claim on one message of type M.
type Lease[M any] struct {
	message           M
	handle            string
	timeout           time.Duration
	received, expires time.Time

	due       time.Time // of the next call
	lettingGo bool
	delay     time.Duration // to hide it for, when letting go
	failures  int
	inCall    bool
	over      bool
}

// A Keeper tracks the leases of one run.
type Keeper[M any] struct {
	// End is when the run must have made its last call; zero means never.
	End time.Time

	leases []*Lease[M]
	over   int       // of the leases, awaiting removal
	next   time.Time // nothing is due before it
}

// A Batch is one ChangeMessageVisibilityBatch call.
type Batch[M any] struct {
	Changes []queue.Change
	// Limit is how long the call may take and still leave time for another.
	Limit time.Duration

	sent      time.Time
	leases    []*Lease[M]
	lettingGo []bool // as of sending
}

// An Ending is a lease that is over, other than by [Keeper.Drop].
type Ending[M any] struct {
	Message M
	// Err is nil if SQS confirmed a backoff or a release, or if Expired is set.
	Err     error
	Expired bool
	// HiddenUntil is the earliest that a confirmed backoff ends.
	HiddenUntil time.Time
}

// Hold starts a lease on a message that SQS hid at the given time. It was
// received then too, unless it has been kept hidden since an earlier receive.
func (k *Keeper[M]) Hold(message M, handle string, received, at time.Time, timeout time.Duration) *Lease[M] {
	l := &Lease[M]{message: message, handle: handle, timeout: timeout, received: received}
	k.renew(l, at.Add(timeout))
	if k.over > len(k.leases)/2 {
		k.leases, k.over = slices.DeleteFunc(k.leases, func(l *Lease[M]) bool { return l.over }), 0
	}
	k.leases = append(k.leases, l)
	return l
}

// Drop forgets a lease, because its message is deleted or left to expire.
func (k *Keeper[M]) Drop(l *Lease[M]) {
	if !l.over {
		l.over = true
		k.over++
	}
}

// LetGo hides the message for delay and ends its lease; a zero delay releases
// it. The call may wait for company until due. LetGo reports false if the lease
// is already over.
func (k *Keeper[M]) LetGo(l *Lease[M], delay time.Duration, due time.Time) bool {
	if l.over {
		return false
	}
	l.lettingGo, l.delay, l.failures = true, delay, 0
	k.schedule(l, earlier(l.due, due))
	return true
}

// Hurry ends the wait of a lease that is being let go.
func (k *Keeper[M]) Hurry(now time.Time, l *Lease[M]) {
	if l.lettingGo && l.failures == 0 {
		k.schedule(l, now)
	}
}

func (k *Keeper[M]) renew(l *Lease[M], expires time.Time) {
	l.expires = expires
	switch {
	case l.lettingGo:
		k.schedule(l, l.due)
	case !k.needsExtending(l):
		k.schedule(l, expires.Add(-minCallLimit))
	default:
		k.schedule(l, expires.Add(-min(l.timeout/2, maxLead)))
	}
}

func (k *Keeper[M]) schedule(l *Lease[M], due time.Time) {
	l.due = due
	k.next = earlier(k.next, earlier(due, l.expires))
}

// needsExtending is false if the lease outlasts the run, or is as long as SQS allows.
func (k *Keeper[M]) needsExtending(l *Lease[M]) bool {
	outlastsRun := !k.End.IsZero() && l.expires.After(k.End)
	return !outlastsRun && l.expires.Add(time.Second).Before(l.received.Add(queue.MaxHold))
}

// Take returns the calls that are due, the leases that have expired, and when to
// ask again (zero for never).
func (k *Keeper[M]) Take(now time.Time) (batches []*Batch[M], expired []Ending[M], next time.Time) {
	if k.next.IsZero() || now.Before(k.next) {
		return nil, nil, k.next
	}
	k.next = time.Time{}
	var due, soon []*Lease[M]
	for _, l := range k.leases {
		switch {
		case l.over:
		case !now.Before(l.expires):
			k.Drop(l)
			expired = append(expired, Ending[M]{Message: l.message, Expired: true})
		case l.inCall, !l.lettingGo && !k.needsExtending(l):
			k.next = earlier(k.next, l.expires)
		case !now.Before(l.due):
			due = append(due, l)
		default:
			if l.failures == 0 && (l.lettingGo || l.due.Sub(now) < l.timeout/4) {
				soon = append(soon, l)
			}
			k.schedule(l, l.due)
		}
	}
	// Spare room in the last call goes to those that would need one soon.
	spare := (queue.MaxBatch - len(due)%queue.MaxBatch) % queue.MaxBatch
	due = append(due, soon[:min(spare, len(soon))]...)
	for leases := range slices.Chunk(due, queue.MaxBatch) {
		batches = append(batches, k.batch(now, leases))
	}
	return batches, expired, k.next
}

func (k *Keeper[M]) batch(now time.Time, leases []*Lease[M]) *Batch[M] {
	b := &Batch[M]{sent: now, leases: leases, Limit: maxLead}
	for _, l := range leases {
		hide := l.timeout
		if l.lettingGo {
			hide = l.delay
		}
		b.Changes = append(b.Changes, queue.Change{Handle: l.handle, Hide: Allowed(now, l.received, hide)})
		b.lettingGo = append(b.lettingGo, l.lettingGo)
		b.Limit = min(b.Limit, max(l.expires.Sub(now)*2/3, minCallLimit))
		l.inCall = true
		k.next = earlier(k.next, l.expires)
	}
	return b
}

// Allowed cuts the time for which to hide a message to what SQS still allows.
func Allowed(now, received time.Time, hide time.Duration) time.Duration {
	return min(hide, max(received.Add(queue.MaxHold).Sub(now).Truncate(time.Second), 0))
}

// Done takes each entry's error, and returns the leases that are over.
func (k *Keeper[M]) Done(now time.Time, b *Batch[M], errs []error) (ended []Ending[M]) {
	for i, l := range b.leases {
		l.inCall = false
		switch {
		case l.over:
		case errs[i] == nil && !b.lettingGo[i]:
			l.failures = 0
			k.renew(l, b.sent.Add(b.Changes[i].Hide))
		case errs[i] != nil && k.retry(now, l, errs[i]):
		default:
			k.Drop(l)
			ended = append(ended, Ending[M]{Message: l.message, Err: errs[i], HiddenUntil: b.sent.Add(b.Changes[i].Hide)})
		}
	}
	return ended
}

func (k *Keeper[M]) retry(now time.Time, l *Lease[M], err error) bool {
	l.failures++
	if !queue.Retryable(err) || l.lettingGo && l.failures >= maxLetGoFailures {
		return false
	}
	at, ok := queue.RetryAt(now, l.failures, earlier(k.End, l.expires))
	if ok {
		k.schedule(l, at)
	}
	return ok
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
