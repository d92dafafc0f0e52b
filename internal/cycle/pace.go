package cycle

import (
	"fmt"
	"slices"
	"time"
)

const (
	// paceSlack is the lateness that a start may make up for. Without it, timer
	// delays would add up to a lower rate; with more, starts would bunch.
	paceSlack = 5 * time.Millisecond
	// rateWindow is a little over a second, lest delivery jitter put a whole extra batch into one.
	rateWindow = 1020 * time.Millisecond
	// maxPacedBatch is the most time that one receive's messages are spread over.
	maxPacedBatch = time.Minute
	// maxPacedHold is how far ahead of its start a message may be received.
	// Holding one costs less than waiting to find that there is none.
	maxPacedHold = time.Hour
)

// A pace spaces calls out: each takes its messages' share of the gap. The zero
// gap is no limit.
type pace struct {
	gap  time.Duration // after a call of size messages
	size int
	next time.Time
	// grid keeps starts to multiples of gap on the wall clock, which separate
	// processes agree on without talking.
	grid bool
	// recent are the last second's calls, if they can differ in size: a large one
	// after small ones could then overfill a second.
	recent []pacedStart
}

type pacedStart struct {
	at       time.Time
	messages int
}

// startAt is the earliest that a call of so many messages may start.
func (p *pace) startAt(now time.Time, messages int) time.Time {
	at := later(now, p.next)
	for _, s := range slices.Backward(p.recent) {
		if messages += s.messages; messages > p.size*int(rateWindow/p.gap) {
			return later(at, s.at.Add(rateWindow-paceSlack))
		}
	}
	return at
}

func (p *pace) started(now time.Time, messages int) {
	switch {
	case p.gap == 0:
		return
	case p.grid:
		p.next = roundUp(now.Add(p.gap-p.gap/10), p.gap)
	default:
		p.next = later(p.next, now.Add(-paceSlack)).Add(p.gap * time.Duration(messages) / time.Duration(p.size))
	}
	if p.size > 1 {
		for len(p.recent) > 0 && now.Sub(p.recent[0].at) > rateWindow {
			p.recent = p.recent[1:]
		}
		p.recent = append(p.recent, pacedStart{now, messages})
	}
}

func roundUp(t time.Time, step time.Duration) time.Time { return t.Add(step - 1).Truncate(step) }

// pacedCall picks the size of a batch handler's calls and the gap between them:
// the largest that reaches nine tenths of the rate, with no second over it.
func pacedCall(spacing time.Duration, batchSize int) (size int, gap time.Duration) {
	perSecond := int(time.Second / (spacing - 1)) // spacing was rounded up
	for size := min(batchSize, perSecond); size > 1; size-- {
		if calls := perSecond / size; float64(calls*size) >= 0.9/spacing.Seconds() {
			return size, rateWindow / time.Duration(calls)
		}
	}
	return 1, spacing
}

// shareRate sizes calls and receives for one of so many invocations that share the rate.
func (r *run) shareRate(sharers int) (spacing time.Duration) {
	r.batchSize, r.pace.size = r.BatchSize, 1
	if r.Batched {
		r.pace.size = r.BatchSize
	}
	spacing = r.Spacing * time.Duration(sharers)
	if spacing == 0 {
		return 0
	}
	r.pace.gap, r.pace.recent = spacing, nil
	if r.Batched {
		r.pace.size, r.pace.gap = pacedCall(spacing, r.BatchSize)
	}
	r.batchSize = min(r.BatchSize/r.pace.size*r.pace.size, max(int(maxPacedBatch/spacing), 1))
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
		r.enter(draining, StopIdle)
		return
	}
	r.spentTick, r.MaxMessages, r.boundReason = tick, 1, StopIdle
}
