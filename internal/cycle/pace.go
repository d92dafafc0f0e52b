package cycle

import (
	"fmt"
	"time"
)

const (
	// paceSlack is the lateness that a start may make up for. Without it, timer
	// delays would add up to a lower rate; with more, starts would bunch.
	paceSlack = 5 * time.Millisecond
	// paceHorizon is how far ahead of its start a message may be received.
	paceHorizon = time.Minute
)

// A pace spaces calls out. The zero value does not.
type pace struct {
	gap  time.Duration
	next time.Time
	// grid keeps starts to multiples of gap on the wall clock, which separate
	// processes agree on without talking.
	grid bool
}

func (p *pace) started(now time.Time) {
	switch {
	case p.gap == 0:
	case p.grid:
		p.next = roundUp(now.Add(p.gap-p.gap/10), p.gap)
	default:
		p.next = later(p.next, now.Add(-paceSlack)).Add(p.gap)
	}
}

func roundUp(t time.Time, step time.Duration) time.Time { return t.Add(step - 1).Truncate(step) }

// pacedCall picks the size of a batch handler's calls and the gap between them:
// the largest that reaches nine tenths of the rate, with no second over it.
func pacedCall(spacing time.Duration, batchSize int) (size int, gap time.Duration) {
	perSecond := int(time.Second / (spacing - 1)) // spacing was rounded up
	for size := min(batchSize, perSecond); size > 1; size-- {
		if calls := perSecond / size; float64(calls*size) >= 0.9/spacing.Seconds() {
			// A little longer, lest delivery jitter put a whole extra call into some second.
			return size, 1020 * time.Millisecond / time.Duration(calls)
		}
	}
	return 1, spacing
}

// shareRate sizes calls and receives for one of so many invocations that share the rate.
func (r *run) shareRate(sharers int) (spacing time.Duration) {
	r.batchSize, r.callSize = r.BatchSize, 1
	if r.Batched {
		r.callSize = r.BatchSize
	}
	spacing = r.Spacing * time.Duration(sharers)
	if spacing == 0 {
		return 0
	}
	r.pace.gap = spacing
	if r.Batched {
		r.callSize, r.pace.gap = pacedCall(spacing, r.BatchSize)
	}
	r.batchSize = min(r.BatchSize/r.callSize*r.callSize, max(int(paceHorizon/spacing), 1))
	return spacing
}

// setPace decides when the run's first call may start, so that the rate holds
// after another run, even one in another process.
func (r *run) setPace() {
	spacing := r.shareRate(max(r.Sharers, 1))
	switch {
	case spacing == 0:
	case r.Sharers > 1:
		r.pace.next = r.now.Add(r.pace.gap)
	case spacing <= time.Second:
		r.pace.next = r.now.Add(r.pace.gap)
		r.requireTimeFor(r.pace.gap)
	case r.Tick.IsZero():
		r.pace.next = r.nextStart
	case spacing >= r.Interval:
		r.takeTickTurn(spacing)
	default:
		r.pace.grid = true
		r.pace.next = roundUp(later(r.now, r.nextStart), spacing)
		r.requireTimeFor(spacing)
	}
}

// requireTimeFor refuses a run that could end before its first start, as every
// run like it might.
func (r *run) requireTimeFor(wait time.Duration) {
	if r.Cutoff.IsZero() || r.CutoffReason == StopInactive {
		return
	}
	if window := r.startWindow(r.untimedCall()); window < wait {
		r.stopWith(fmt.Errorf("the rate limit (POLLER_RATE_LIMIT) cannot be kept: it starts a call every %s, and a run has %s in which to start one; lengthen the run",
			wait, max(window, 0).Round(10*time.Millisecond)))
	}
}

// takeTickTurn keeps a rate of at most one message a tick: a tick gets one if a
// multiple of spacing falls in its interval.
func (r *run) takeTickTurn(spacing time.Duration) {
	tick := r.Tick.Truncate(r.Interval)
	if tick.Equal(r.spentTick) || !roundUp(tick, spacing).Before(tick.Add(r.Interval)) {
		r.stop(StopIdle)
		return
	}
	r.spentTick, r.MaxMessages = tick, 1
}
