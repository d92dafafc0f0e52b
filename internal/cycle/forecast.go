package cycle

import (
	"math"
	"slices"
	"time"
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
	slotsFree []time.Duration // when each slot is free
	queued    int             // calls that come before the new ones
	each      time.Duration   // of one call
	// paceNext and gap are the rate limit's next start and its step.
	paceNext, gap time.Duration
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
		*slot, f.paceNext = start+f.each, start+f.gap
	}
	return limit
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
