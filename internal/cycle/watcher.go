package cycle

import (
	"cmp"
	"time"

	"github.com/poller/poller/internal/gate"
)

const (
	// watchEvery is long enough that a burst is not reported as a hold.
	watchEvery = 10 * time.Second
	// backlogEvery is how often a service that is behind reads the queue's depth.
	backlogEvery = time.Minute
)

// A watcher is the stage that says why messages are late.
type watcher struct {
	clock     *clock
	window    *window
	requests  *requests
	info      *queueInfo
	gate      *gate.Gate
	keys      *gate.Keys
	scheduler *scheduler
	shelf     *shelf
	planner   *planner
	recorder  *recorder
	endless   bool

	stopwatch stopwatch
	heldBack  gate.Hold
	lapped    bool
	askedAt   time.Time // for the depth
}

// watch takes the end of a turn.
func (w *watcher) watch() {
	now := w.clock.now
	if w.stopwatch.note(now, w.holds()); now.Sub(w.stopwatch.began) < watchEvery || w.window.phase > receiving {
		return
	}
	w.heldBack, w.lapped = w.stopwatch.lap(), true
	status := w.status()
	w.recorder.noteStatus(status)
	w.recorder.logStatus(w.window.caller, now, &status)
	if w.endless && w.behind() && now.Sub(later(w.askedAt, w.info.readAt)) >= backlogEvery {
		w.askedAt = now
		w.requests.describe(w.window.stopped, func(err error) {
			w.requests.note("could not read the queue's depth", nil, err)
			w.recorder.noteStatus(w.status())
		})
	}
}

func (w *watcher) holds() gate.Hold {
	now, s := w.clock.now, w.scheduler
	hold := w.gate.Holds(now, len(s.calls), s.slots())
	// The rate holds nothing back if no lane waits. But if the next start is far off, a service has not polled.
	if (hold == gate.ByLimit || hold == gate.ByPace) && s.startable() == 0 && w.gate.StartAt(1).Sub(now) <= endlessPacedHold {
		return ""
	}
	return hold
}

func (w *watcher) behind() bool { return w.heldBack != "" || w.planner.flow.inARow > 1 }

// end leaves the status that a run's report gives.
func (w *watcher) end(reason StopReason) {
	if !w.lapped && (reason == StopDeadline || reason == StopMaxDuration || reason == StopUnavailable) {
		w.heldBack = w.stopwatch.lap()
	}
	switch {
	case reason == StopIdle:
		w.heldBack = ""
	case reason == StopUnavailable && w.heldBack != gate.BySlots:
		w.heldBack = gate.ByOutage
	case w.heldBack == "" && w.window.endsBefore(w.gate.StartAt(w.gate.CallSize())): // the rate ended it early
		w.heldBack = cmp.Or(w.gate.Holds(w.clock.now, 0, 1), gate.ByLimit)
	}
	w.recorder.noteStatus(w.status())
}

func (w *watcher) status() Status {
	now, s := w.clock.now, w.scheduler
	c := census{now: now, keys: map[string]*keyCount{}}
	for _, l := range s.lanes() {
		c.add(l.head().key, len(l.rest()), w.info.lifeOf(l.head()))
	}
	for _, l := range w.shelf.lanes {
		c.add(l.key(), len(l.handles), l.life)
	}
	status := Status{HeldBack: w.heldBack, RunningCalls: len(s.calls) + s.abandoned, KeptMessages: w.shelf.messages, Oldest: c.oldest}
	if w.endless && w.behind() {
		status.Backlog = w.info.attrs.Depth
	}
	if w.keys.Keyed() {
		status.LateKeys, status.Worst = c.late(func(key string) gate.Hold { return w.keys.Get(now, key).Holds(now) })
	}
	return status
}
