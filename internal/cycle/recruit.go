package cycle

import (
	"context"
	"math"
	"time"
)

const (
	// recruitAfter bounds the wait for a first call to be timed.
	recruitAfter = time.Second
	// minHelperTime is the least in which a helper can start cold and be of use.
	minHelperTime = 2 * time.Second
)

// A Crew starts further invocations to work on a route.
type Crew interface {
	// Reserve claims up to n helpers, and returns how many it got.
	Reserve(n int) int
	Start(ctx context.Context, share Share) error
}

// A Share is one helper's part of a run's bounds.
type Share struct {
	// Sharers counts the invocations that divide the rate limit, the first included.
	Sharers     int
	MaxMessages int // 0 for no bound
}

type recruiter struct {
	saturated bool // every slot has been busy at once
	guessed   bool // it has looked once, before any call was timed
	done      bool
}

// recruit looks at the backlog when slots are what holds the run back.
func (r *run) recruit() {
	s := &r.recruiter
	if r.Crew == nil || s.done || r.phase > receiving || r.Cutoff.IsZero() || r.cautious() {
		return
	}
	s.saturated = s.saturated || len(r.calls) >= r.Concurrency
	if !s.saturated || !r.callTime.known() && (s.guessed || !r.reached(r.started.Add(recruitAfter))) {
		return
	}
	s.done, s.guessed = true, !r.callTime.known()
	each := r.callTime.mean
	if !r.callTime.known() {
		each = r.now.Sub(r.started) // at least
	}
	r.describe(r.stopped, func(err error) {
		r.noteError("could not read the queue's depth, so no helper starts", err)
		if err == nil && r.phase == receiving {
			s.done = r.startHelpers(each) > 0 || !s.guessed // a guess may have been too low
		}
	})
}

func (r *run) startHelpers(each time.Duration) (helpers int) {
	if r.fifo && r.Spacing > 0 && len(r.groups) <= r.Concurrency {
		return 0 // a helper that found no group would waste its share of the rate
	}
	backlog, unclaimed := r.depth, r.MaxMessages-r.Received-r.requested
	if r.MaxMessages > 0 {
		backlog = min(backlog, unclaimed)
	}
	perMessage := each / time.Duration(r.Concurrency*r.pace.size)
	helpers = r.Crew.Reserve(helpersNeeded(backlog, perMessage, r.Spacing, r.Cutoff.Sub(r.now)))
	if helpers == 0 {
		return 0
	}
	// A share is not taken back if a start fails: the helper may be running regardless.
	share := Share{Sharers: helpers + 1}
	if r.MaxMessages > 0 {
		share.MaxMessages = unclaimed / share.Sharers
		r.MaxMessages -= helpers * share.MaxMessages
	}
	r.shareRate(share.Sharers)
	for range helpers {
		r.ask(func(ctx context.Context) func() {
			err := r.Crew.Start(ctx, share)
			return func() {
				if r.noteError("could not start a helper", err); err == nil {
					r.Helpers++
				}
			}
		})
	}
	return helpers
}

// helpersNeeded is how many more invocations would finish the backlog in the
// time left, if each takes perMessage, and all together keep to spacing.
func helpersNeeded(backlog int, perMessage, spacing, left time.Duration) int {
	if left < minHelperTime {
		return 0
	}
	invocations := float64(backlog) * float64(perMessage) / float64(left)
	if spacing > 0 {
		invocations = min(invocations, float64(perMessage)/float64(spacing))
	}
	return max(min(int(math.Ceil(invocations)), backlog)-1, 0)
}
