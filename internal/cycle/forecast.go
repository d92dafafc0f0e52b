package cycle

import (
	"math"
	"slices"
	"time"

	"github.com/poller/poller/internal/gate"
)

// A load is how a route's slots are being used. A job is what keeps one slot
// busy: a lane, or for a batch handler a call.
type load struct {
	slots, running int
	callTime       estimate
	gap            time.Duration // between calls, under a rate limit
	roundTrip      time.Duration
	callsPerJob    float64
}

// jobsWanted is enough to fill the free slots, and to feed the others for as
// long as a receive takes.
func (l load) jobsWanted() float64 {
	slots := l.slots
	if l.gap > 0 {
		slots = min(slots, int(l.callTime.safe()/l.gap)+1) // the rate keeps no more busy
	}
	free := float64(max(slots-l.running, 0))
	if !l.callTime.known() {
		return free
	}
	betweenCalls := max(l.callTime.mean/time.Duration(l.slots), l.gap, time.Microsecond)
	// Half as much again covers a receive that is slower than most.
	lead := 1.5 * float64(l.roundTrip) / float64(betweenCalls) / l.callsPerJob
	if lead < 0.05 {
		return free // holding a batch for this long would gain next to nothing
	}
	return free + math.Ceil(lead)
}

// A forecast is a run's remaining work, as durations from now.
type forecast struct {
	now       time.Time
	slotsFree []time.Duration // when each slot is free
	queued    int             // calls that come before the new ones
	each      time.Duration   // of one call
	// paceNext and gap are the rate limit's next start and its step.
	paceNext, gap time.Duration
	grid          time.Duration // see [gate.Terms]
	arrival       time.Duration // of the new messages
	lastStart     time.Duration
	laneLength    int // how many of the new calls may have to run one after another
}

// newCalls plays the forecast through, and returns how many new calls start in
// time, up to limit.
func (f forecast) newCalls(limit int) int {
	slices.Sort(f.slotsFree)
	var laneFree time.Duration
	for n := range f.queued + limit {
		slot := &f.slotsFree[n%len(f.slotsFree)]
		start := max(*slot, f.paceNext)
		if n >= f.queued {
			if (n-f.queued)%max(f.laneLength, 1) == 0 {
				laneFree = f.arrival
			}
			start = max(start, laneFree)
			laneFree = start + f.each
		}
		if start > f.lastStart {
			return max(n-f.queued, 0)
		}
		*slot, f.paceNext = start+f.each, f.startAfter(start)
	}
	return limit
}

func (f forecast) startAfter(start time.Duration) time.Duration {
	if f.grid == 0 || f.gap > f.grid {
		return start + f.gap
	}
	return gate.NextOnGrid(f.now.Add(start), f.grid).Sub(f.now)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
