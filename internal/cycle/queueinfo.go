package cycle

import (
	"time"

	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/retry"
)

// infoLifetime is how long a queue's attributes are trusted.
const infoLifetime = 5 * time.Minute

// infoRetry is for how long the old ones must do after a refresh has failed.
const infoRetry = time.Minute

// A queueInfo is a queue's attributes and their age. It allows one refresh at a time.
type queueInfo struct {
	attrs      queue.Info
	readAt     time.Time // zero until they are known
	refreshing bool
	failedAt   time.Time
	// depth is as read in this run, and otherwise 0.
	depth int
	// ahead is how far SQS's clock is ahead of ours. It is 0 if under 10 s, as a Date header is coarse.
	ahead time.Duration
	// retries is the route's part of the policy.
	retries retry.Policy
}

func (q *queueInfo) known() bool { return !q.readAt.IsZero() }

func (q *queueInfo) beginRun(retries retry.Policy) {
	q.depth, q.failedAt, q.retries = 0, time.Time{}, retries
}

func (q *queueInfo) learn(now time.Time, attrs queue.Info) {
	q.attrs, q.readAt, q.depth = attrs, now, attrs.Depth
	if q.ahead = attrs.Date.Sub(now); attrs.Date.IsZero() || q.ahead.Abs() < 10*time.Second {
		q.ahead = 0
	}
}

func (q *queueInfo) policy() retry.Policy {
	p := q.retries
	p.MaxReceives = q.attrs.MaxReceives
	return p
}

func (q *queueInfo) lifeOf(m *message) life { return lifeOf(m, q.attrs, q.ahead) }

func (q *queueInfo) forget() { q.readAt = time.Time{} }

// claimRefresh reports whether the caller should read the attributes again.
func (q *queueInfo) claimRefresh(now time.Time) bool {
	if q.refreshing || now.Sub(q.readAt) <= infoLifetime || now.Sub(q.failedAt) < infoRetry {
		return false
	}
	q.refreshing = true
	return true
}

func (q *queueInfo) refreshed(now time.Time, ok bool) {
	if q.refreshing = false; !ok {
		q.failedAt = now
	}
}

// lastReceive reports whether SQS will move a message with this count to the
// dead-letter queue, in place of delivering it again.
func (q *queueInfo) lastReceive(receives int) bool {
	return q.attrs.MaxReceives > 0 && receives >= q.attrs.MaxReceives
}
