package cycle

import (
	"time"

	"github.com/poller/poller/internal/gate"
)

// maxStuck is how long to wait when abandoned calls hold every slot.
const maxStuck = 5 * time.Second

// A halter ends a run that can get nowhere, and lets go of what a halted run holds.
type halter struct {
	clock     *clock
	window    *window
	gate      *gate.Gate
	scheduler *scheduler
	recorder  *recorder
	lookout   *lookout
	keeper    *keeper
}

func (h *halter) haltIfStuck() {
	if h.scheduler.slots() > 0 || h.window.phase >= halted {
		return
	}
	if at := later(h.window.started, h.scheduler.lastAbandon).Add(maxStuck); at.After(h.clock.now) {
		h.clock.wakeAt(at)
		return
	}
	h.recorder.setLastError(ErrStuck.Error())
	h.window.stuck()
}

// giveUpIfDown ends a run in an outage, once it has nothing left to try or has waited long enough.
func (h *halter) giveUpIfDown() {
	now := h.clock.now
	if h.window.phase >= halted || len(h.scheduler.calls) > 0 { // a call may yet succeed
		return
	}
	at := h.gate.GiveUpAt(now)
	if at.IsZero() && !h.gate.Refusing() {
		return
	}
	room := h.gate.Room(now, 0)
	spent := room.Messages == 0 && room.Grows.IsZero() && h.lookout.quiet()
	if !spent && (at.IsZero() || at.After(now)) {
		h.clock.wakeAt(at)
		return
	}
	h.window.enter(halted, StopUnavailable)
}

// releaseWaiting lets go of what a halted run will not start. It waits for the
// open polls, which would receive those messages again and spend their receives.
func (h *halter) releaseWaiting(pollsEnd time.Time) {
	if h.window.phase < halted {
		return
	}
	if pollsEnd.After(h.clock.now) {
		h.clock.wakeAt(pollsEnd)
		return
	}
	for _, l := range h.scheduler.removeIf(func(*lane) bool { return true }) {
		if h.keeper.leftOver(l); l.cause == "" {
			h.gate.LeftUntried()
		}
	}
}
