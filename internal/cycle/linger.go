package cycle

import (
	"slices"
	"time"

	"github.com/poller/poller/internal/gate"
)

const (
	// unlockLinger is how long a finished FIFO group stays locked while slots are short of work.
	unlockLinger = 50 * time.Millisecond
	// Finished work waits about as long as a cycle takes, within these bounds. Past that it
	// is worth a request to keep a crash from repeating it.
	minCrashLinger, maxCrashLinger = time.Second, 15 * time.Second
)

// A linger says how long a delete may wait for its cycle's end. Leaving early
// costs a request, so by default it does only when that buys something.
type linger struct {
	set      time.Duration // by the user; zero for the default
	clock    *clock
	window   *window
	gate     *gate.Gate
	keys     *gate.Keys
	callTime *callTimer
	// busy reports whether a key has other lanes to get on with.
	busy func(key string) bool

	locked []lockedGroup
}

// A lockedGroup has finished its share of a cycle that has not ended.
type lockedGroup struct {
	lane  *lane
	since time.Time
}

// until is how long a backoff or a release may wait for others to share its request.
func (g *linger) until(urgent bool) time.Time {
	return g.untilAt(g.gate.Gap(), g.callTime.mean, urgent)
}

func (g *linger) untilAt(gap, callTime time.Duration, urgent bool) time.Time {
	switch {
	case g.window.phase == cancelled:
		return g.window.cancelledAt.Add(g.window.grace) // by when every cycle has ended
	case g.set > 0:
		return g.clock.now.Add(g.set)
	case urgent:
		return g.clock.now.Add(unlockLinger)
	}
	// Slow calls and a rate limit make every cycle slow, which is no reason to split its batch.
	paced := min(gap/time.Duration(g.gate.CallSize()), maxCrashLinger) * time.Duration(g.gate.ReceiveSize())
	return g.clock.now.Add(min(minCrashLinger+paced+4*callTime, maxCrashLinger))
}

// finished takes a lane with nothing left to run, and returns when its deletes must leave.
func (g *linger) finished(l *lane) time.Time {
	gap, callTime, busy := g.gate.Gap(), g.callTime.mean, false
	if g.keys.Keyed() {
		k := g.keys.Get(g.clock.now, l.messages[len(l.messages)-1].key)
		gap, callTime, busy = max(gap, k.Gap()), k.CallTime(), g.busy(k.Name)
	}
	if l.group != "" && g.set == 0 && !busy {
		g.locked = append(g.locked, lockedGroup{l, g.clock.now})
	}
	return g.untilAt(gap, callTime, false)
}

func (g *linger) locksGroups() bool { return len(g.locked) > 0 }

// hurry returns, if slots are starved, the finished lanes whose groups must unlock now.
func (g *linger) hurry(starved bool) (unlock []*lane) {
	g.locked = slices.DeleteFunc(g.locked, func(group lockedGroup) bool {
		l, at := group.lane, group.since.Add(unlockLinger)
		switch {
		case l.cycle.unresolved == 0 || l.unsettled == 0:
			return true
		case at.After(g.clock.now):
			g.clock.wakeAt(at)
		case starved:
			unlock = append(unlock, l)
			return true
		default: // look again: nothing wakes the loop when a poll turns out to be slow
			g.clock.wakeAt(g.clock.now.Add(unlockLinger))
		}
		return false
	})
	return unlock
}
