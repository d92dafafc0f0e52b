package cycle

import (
	"context"
	"math"
	"time"

	"github.com/poller/poller/internal/gate"
)

const (
	// scaleOutAfter bounds the wait for a first call to be timed.
	scaleOutAfter = time.Second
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

// A scaleOut starts helpers, once, when slots are what holds a run back.
type scaleOut struct {
	cfg      *Config
	crew     Crew // nil if there are to be none
	clock    *clock
	window   *window
	requests *requests
	gate     *gate.Gate
	planner  *planner
	recorder *recorder
	snapshot func() *snapshot

	saturated bool // every slot has been busy at once
	guessed   bool // it has looked once, before any call was timed
	done      bool
}

// consider looks at the backlog when the time has come. A route with keys, or with a shared
// limit but no table, starts no helpers: they could not keep to its limits.
func (o *scaleOut) consider() {
	if o.crew == nil || o.cfg.KeyOf != nil || o.gate.Member().Local() || o.done || o.window.phase > receiving || o.window.cutoff.IsZero() {
		return
	}
	s := o.snapshot()
	if s.probing || s.callTime.needsTrial() || o.gate.Learned() > 0 || o.gate.Down(s.now) {
		return // more callers would not help
	}
	o.saturated = o.saturated || len(s.calls) >= o.cfg.Concurrency
	timed, each := s.callTime.known(), s.callTime.mean
	if !o.saturated || !timed && o.guessed {
		return
	}
	if !timed {
		if each = s.now.Sub(s.started); each < scaleOutAfter { // a call takes at least that
			o.clock.wakeAt(s.started.Add(scaleOutAfter))
			return
		}
	}
	o.done, o.guessed = true, !timed
	o.requests.describe(o.window.stopped, func(err error) {
		o.requests.note("could not read the queue's depth, so no helper starts", nil, err)
		if err == nil && o.window.phase == receiving {
			o.done = o.startHelpers(o.snapshot(), each) > 0 || !o.guessed // a guess may have been too low
		}
	})
}

func (o *scaleOut) startHelpers(s *snapshot, each time.Duration) (helpers int) {
	backlog := min(s.depth, o.planner.unclaimed())
	perMessage := each / time.Duration(o.cfg.Concurrency*s.callSize)
	helpers = helpersNeeded(backlog, perMessage, o.cfg.Spacing, s.cutoff.Sub(s.now))
	if s.fifo && o.cfg.Spacing > 0 && s.heldGroups <= o.cfg.Concurrency {
		// There may be no group for a helper, so give away only the rate that this run cannot use.
		helpers = min(helpers, max(int(perMessage/o.cfg.Spacing)-1, 0))
	}
	if helpers = o.crew.Reserve(helpers); helpers == 0 {
		return 0
	}
	// A share is not taken back if a start fails: the helper may be running regardless.
	share := Share{Sharers: helpers + 1, MaxMessages: o.planner.share(helpers)}
	o.gate.Share(share.Sharers)
	for range helpers {
		o.requests.ask(func(ctx context.Context) func() {
			err := o.crew.Start(ctx, share)
			return func() {
				if o.requests.note("could not start a helper", nil, err); err == nil {
					o.recorder.helperStarted()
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
