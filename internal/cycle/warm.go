package cycle

import (
	"context"
	"time"

	"github.com/poller/poller/internal/queue"
)

const (
	// infoLifetime is how long a queue's attributes are trusted.
	infoLifetime   = 5 * time.Minute
	maxGuessedTrip = 50 * time.Millisecond
)

// warmUp fits what earlier runs learnt to this one.
func (r *run) warmUp() {
	for len(r.returns) > 0 {
		r.returned(<-r.returns)
	}
	if r.unavailable >= maxUnavailable-1 {
		// One more unavailable outcome stops the route again: that call is the probe.
		r.unavailable, r.spareProbes = maxUnavailable-1, maxUnavailable-1
	}
	// Estimates that rule out every receive could never be corrected.
	ruledOut := func() bool { return r.slots() > 0 && r.pace.next.Before(r.Cutoff) && r.planPoll().Max == 0 }
	if r.callTime.known() && ruledOut() {
		r.callTime, r.probing = estimate{}, true
	}
	retime := r.roundTrip.known() && ruledOut()
	if retime {
		r.roundTrip, r.describedAt = estimate{}, time.Time{} // reading the attributes spends no receive
	}
	if r.describedAt.IsZero() && r.phase == receiving && r.ctx.Err() == nil {
		r.describe(r.stopped, func(err error) {
			switch {
			case err == nil && retime:
				r.noteTrip(r.now.Sub(r.started))
			case err != nil && r.StopReason != StopCanceled:
				r.stopWith(err)
			}
		})
	}
}

// refreshInfo reads stale attributes again. It waits for the first messages, so
// that a tick on an empty queue is always one request.
func (r *run) refreshInfo() {
	if !r.describing && r.phase < halted && r.now.Sub(r.describedAt) > infoLifetime {
		r.describing = true
		r.describe(r.stopped, func(err error) {
			r.describing = err != nil // on failure, make do until the next run
			r.noteError("could not read the queue's attributes", err)
		})
	}
}

// describe reads the queue's attributes, retrying until quit is closed.
func (r *run) describe(quit <-chan struct{}, then func(error)) {
	asked := r.now
	r.ask(func(ctx context.Context) func() {
		info, err := r.Queue.Describe(ctx, quit)
		return func() {
			if err == nil {
				r.learn(info, r.now.Sub(asked))
			}
			then(err)
		}
	})
}

func (r *run) learn(info queue.Info, took time.Duration) {
	r.info, r.describedAt, r.depth = info, r.now, info.Depth
	// It may have taken two calls, a handshake and retries: a first guess only.
	r.guessedTrip = min(took, maxGuessedTrip)
}
