package cycle

import (
	"time"

	"github.com/poller/poller/internal/gate"
)

// maxCallBytes bounds a call under a BatchWindow. It leaves room for encoding within Lambda's 6 MB.
const maxCallBytes = 5_000_000

// A gathering decides how long a call that is not full may wait for more messages.
type gathering struct {
	ready  []*lane
	size   int
	window time.Duration

	started, cutoff time.Time // of the run
	callTime        estimate
	handlerTimeout  time.Duration
}

// startBy is the latest that the call should start. It is zero if the call is full.
func (g gathering) startBy() time.Time {
	if len(g.ready) >= g.size {
		return time.Time{}
	}
	bytes, oldest := 0, g.ready[0].cycle.openedAt
	for _, l := range g.ready {
		if bytes += l.head().size; bytes >= maxCallBytes {
			return time.Time{}
		}
		oldest = earlier(oldest, l.cycle.openedAt)
	}
	by := oldest.Add(g.window)
	if g.cutoff.IsZero() {
		return by
	}
	// A larger batch than any so far may well take longer.
	needed := 2 * g.callTime.safe()
	if !g.callTime.known() {
		needed = g.cutoff.Sub(g.started) / 2
	}
	return earlier(by, g.cutoff.Add(-max(needed, g.handlerTimeout)-20*gate.Slack))
}
