package cycle

import (
	"github.com/poller/poller/internal/deleter"
	"github.com/poller/poller/internal/gate"
	"github.com/poller/poller/internal/memory"
)

// firstLaneLength is how many FIFO messages a run may take for each slot before its first call has ended.
// Too low leaves slots idle when groups are long; too high spends receives if the target is down.
const firstLaneLength = 4

// A lookout sums up the parts of a run, for the planner and the byte budget.
type lookout struct {
	cfg       *Config
	clock     *clock
	window    *window
	requests  *requests
	info      *queueInfo
	callTime  *callTimer
	trip      *tripTimer
	gate      *gate.Gate
	ledger    *ledger
	scheduler *scheduler
	shelf     *shelf
	usher     *usher
	deletes   *deleter.Buffer[*message]
	rejecter  *rejecter

	byteLimit int
	view      snapshot // reused, to spare an allocation in each turn
}

// snapshot is good until it is next called.
func (v *lookout) snapshot() *snapshot {
	v.view = snapshot{
		now: v.clock.now, started: v.window.started, cutoff: v.window.cutoff, settleBy: v.window.settleBy,
		queue: v.info.attrs, queueKnown: v.info.known(), fifo: v.ledger.fifo, depth: v.info.depth,
		slots: max(v.gate.Slots(v.scheduler.slots()), len(v.scheduler.calls)), calls: v.scheduler.calls, ready: v.scheduler.startable(), untried: v.scheduler.untried(),
		waiting: v.ledger.counts[waiting], unresolved: v.ledger.unresolved(), openCycles: v.ledger.openCycles,
		heldGroups: len(v.ledger.groups), heldBytes: v.ledger.bytes, unsettled: v.deletes.Retrying() + len(v.rejecter.waiting),
		callTime: *v.callTime, trip: *v.trip, probing: v.gate.Stalled(), retrying: v.scheduler.retrying(),
		callSize: v.gate.CallSize(), receiveSize: v.gate.ReceiveSize(), gap: v.gate.Gap(), nextStart: v.gate.StartAt(v.gate.CallSize()),
		handlerTimeout: v.cfg.HandlerTimeout,
	}
	s := &v.view
	s.keptBytes, s.byteLimit, s.gathers = v.shelf.bytes, v.byteLimit, v.scheduler.gathers
	s.heldBytes += s.keptBytes
	if v.cfg.KeyOf != nil {
		s.keyed, s.heldUp, s.demand = true, s.waiting > 0, v.usher.demand()
		// Keys take turns, so a new key's message waits behind only one lane of each.
		s.ready, s.untried, s.waiting = s.demand.lanes, s.demand.untried, s.demand.keys
	}
	atOnce := max(s.slots, s.callSize)
	if s.fifo {
		atOnce = firstLaneLength * s.slots
	}
	s.room = v.gate.Room(s.now, atOnce)
	return s
}

// quiet reports whether nothing is held and no answer is awaited.
func (v *lookout) quiet() bool { return v.ledger.openCycles == 0 && v.requests.open == 0 }

// account tells the byte budget what the route holds and may receive, and learns its limit.
func (v *lookout) account(reserved int, pressed bool) {
	v.byteLimit = v.cfg.Memory.Update(memory.Use{Held: v.ledger.bytes + v.shelf.bytes, Reserved: reserved, Pressed: pressed})
}
