package cycle

import (
	"time"

	"github.com/poller/poller/internal/gate"
	"github.com/poller/poller/internal/queue"
)

// unknownCallTime is left free at the end of a run until a call has been timed.
const unknownCallTime = 250 * time.Millisecond

// A snapshot is what the planner may know of the rest of a run, at one moment.
type snapshot struct {
	now                       time.Time
	started, cutoff, settleBy time.Time

	queue      queue.Info
	queueKnown bool
	fifo       bool
	depth      int

	slots int
	calls []*call // under way
	ready int     // lanes

	waiting, unresolved int // messages
	openCycles          int
	heldGroups          int
	// heldBytes includes keptBytes, and byteLimit is what the budget now allows the route.
	heldBytes, keptBytes, byteLimit int
	// unsettled counts the messages whose delete is being retried, or whose copy waits for a call.
	unsettled int

	callTime callTimer
	trip     tripTimer
	// probing is set while the target refuses every call, and untried if a lane that it
	// has yet to refuse is ready.
	probing, untried bool
	retrying         bool // a lane waits to be tried again
	room             gate.Room

	// In a keyed snapshot, the fields ready, untried and waiting come from demand. heldUp says that any lane waits.
	keyed, heldUp bool
	demand        demand

	gathers               bool
	callSize, receiveSize int
	gap                   time.Duration // between calls; zero for no limit
	nextStart             time.Time
	handlerTimeout        time.Duration
}

// fitting is how many of the wanted messages would start in time. arrival is how long they take
// to come. They queue behind those that wait, and those that open polls have requested.
func (s *snapshot) fitting(wanted, requested int, arrival time.Duration, laneLength int) int {
	ahead, sharing := s.waiting+requested, 0
	if s.gathers {
		sharing = ahead % s.callSize // the new messages fill up their call
	}
	f := s.forecast(ceilDiv(ahead-sharing, s.callSize), arrival, laneLength)
	return min(max(f.newCalls(ceilDiv(sharing+wanted, s.callSize))*s.callSize-sharing, 0), wanted)
}

// forecast is the run's remaining work, with so many calls queued.
func (s *snapshot) forecast(queued int, arrival time.Duration, laneLength int) forecast {
	each, last := s.callTime.safe(), s.callTime.safe()
	switch {
	case !s.callTime.known():
		last = s.untimedCall()
	case last > s.cutoff.Sub(s.started)*9/10:
		last = s.callTime.likely() // no run has room for the margin
	}
	f := forecast{
		queued: queued, each: each, arrival: arrival, laneLength: laneLength,
		paceNext: max(s.nextStart.Sub(s.now), 0), gap: s.gap,
		lastStart: s.startWindow(last),
	}
	f.slotsFree = make([]time.Duration, s.slots)
	for i, c := range s.calls {
		f.slotsFree[i] = max(c.started.Add(each).Sub(s.now), 0)
	}
	return f
}

// startWindow is how much longer a call of the given length can be planned to start.
func (s *snapshot) startWindow(call time.Duration) time.Duration {
	return s.cutoff.Sub(s.now) - max(call, s.handlerTimeout) - 2*gate.Slack
}

func (s *snapshot) untimedCall() time.Duration {
	return min(unknownCallTime, s.cutoff.Sub(s.started)/4)
}
