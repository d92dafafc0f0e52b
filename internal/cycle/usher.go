package cycle

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/poller/poller/internal/gate"
)

const (
	// sweepEvery is how often every backlog is looked at, since a key may become ready by time alone.
	sweepEvery = time.Second
	// releaseWait is how long a lane that was released may take to be received again.
	releaseWait = 2 * time.Second
	// Once there are lineupsASlot lineups for each slot, a further key holds a lane only if it may start it now.
	lineupsASlot = 10
)

// An usher is the stage that holds only what each key will start soon. SQS cannot skip a
// key, so the rest is put off: it waits on the shelf, and is called up in its turn.
// On a route without keys it lets everything in.
type usher struct {
	cfg       *Config
	clock     *clock
	window    *window
	callTime  *callTimer
	keys      *gate.Keys
	scheduler *scheduler
	shelf     *shelf
	keeper    *keeper
	endless   bool

	sweptAt time.Time
}

// admit takes a lane that a receive has brought.
func (u *usher) admit(l *lane) {
	if !u.keys.Keyed() || !u.mayPutOff() {
		u.scheduler.add(u.clock.now, l)
		return
	}
	now := u.clock.now
	k := u.keys.Get(now, l.head().key)
	u.keys.Arrived(now, k)
	b, held := u.shelf.backlogs.of(k.Name), u.scheduler.held(k.Name)
	if l.head().receives > 1 {
		b.awaitReleased(time.Time{})
	}
	if b.waitsAheadOf(l.arrived) || held >= u.keys.Ration(k).Most || u.room(k, held).Messages == 0 {
		u.keeper.putOff(l)
		return
	}
	k.Took(now, len(l.rest()), 0, held > 0)
	u.scheduler.add(now, l)
}

func (u *usher) mayPutOff() bool { return u.window.phase < halted && u.window.caller.Err() == nil }

// room is what a key that holds so many lanes may take now.
func (u *usher) room(k *gate.Key, held int) gate.Room {
	now := u.clock.now
	if u.endless {
		k.NextRound(now)
	}
	crowded := len(u.scheduler.lineups) >= lineupsASlot*u.cfg.Concurrency
	if !u.startsSoon(k) || crowded && held == 0 && !u.scheduler.mayStart(now, k) {
		return gate.Room{}
	}
	return k.Room(now, math.MaxInt32)
}

// startsSoon reports whether a key's next call is worth holding a lane for.
func (u *usher) startsSoon(k *gate.Key) bool { return !u.paused(k) && u.fits(k) }

func (u *usher) paused(k *gate.Key) bool {
	wait := k.StartAt(1).Sub(u.clock.now)
	return wait > maxPacedHold || wait > gate.Patience && (u.endless || k.Refusing())
}

// fits reports whether the run has time for a key's next call.
func (u *usher) fits(k *gate.Key) bool {
	w, at := u.window, later(u.clock.now, k.StartAt(1))
	takes := cmp.Or(u.cfg.HandlerTimeout, k.CallTime()+k.CallTime()/10, u.callTime.likely())
	// A key whose calls take over half a run still gets one in each, so that it is timed again.
	return !w.endsBefore(at.Add(takes)) || 2*k.CallTime() > w.cutoff.Sub(w.started) && k.LastStart().Before(w.started) ||
		at.Sub(w.started) < w.cutoff.Sub(w.started)/4
}

// cutShort reports whether a key's lanes wait because the run is too near its end.
func (u *usher) cutShort() bool {
	for key, b := range u.shelf.backlogs.byKey {
		if b.oldest() == nil && b.retries.Len() == 0 {
			continue
		}
		if k := u.keys.Get(u.clock.now, key); !u.paused(k) && !u.fits(k) {
			return true
		}
	}
	return false
}

// shed puts off the lanes that a key holds and will not start soon, as when it has slowed down.
func (u *usher) shed() {
	if !u.keys.Keyed() || !u.mayPutOff() {
		return
	}
	for _, held := range u.scheduler.lineups {
		var extra []*lane
		most := u.keys.Ration(held.key).Most
		if held.len() >= most && !held.key.PaceKnown(u.clock.now) {
			held.filled(u.clock.now)
		}
		switch {
		case held.len() == 0:
		case !u.startsSoon(held.key):
			extra = held.removeIf(func(*lane) bool { return true })
		case len(held.ready) > 2*most:
			extra = held.cutTo(most)
		}
		for _, l := range extra {
			u.keeper.leftOver(l)
		}
	}
}

// callUp marks the kept lanes whose turn is near, so that they are resumed or released.
func (u *usher) callUp() {
	if !u.keys.Keyed() {
		return
	}
	now, backlogs := u.clock.now, &u.shelf.backlogs
	due := backlogs.takeStirred()
	if now.Sub(u.sweptAt) >= sweepEvery {
		due, u.sweptAt = backlogs.inTurn(), now
	}
	for _, held := range u.scheduler.lineups {
		if b := backlogs.byKey[held.key.Name]; b != nil {
			due = append(due, b)
		}
	}
	u.scheduler.dropIdle()
	if u.window.phase > receiving {
		return
	}
	for _, b := range slices.Compact(due) {
		if b.messages > 0 {
			u.callUpFrom(b, u.keys.Get(now, b.key))
		}
	}
	if len(backlogs.byKey) > 0 {
		u.clock.wakeAt(u.sweptAt.Add(sweepEvery))
	}
}

func (u *usher) callUpFrom(b *backlog, k *gate.Key) {
	now, ration := u.clock.now, u.keys.Ration(k)
	held, from := u.scheduler.held(k.Name)+b.called, b.oldest()
	if held > ration.Low || from == nil && b.retries.Len() == 0 {
		return
	}
	most := ration.Most - held
	// A release spends a receive. So a key in trouble gets one only if it has no other message to try.
	if from == &b.handles && (k.Refusing() || k.Down(now)) {
		if most = 1; b.bodies+held > 0 || !u.shelf.hasSpareRoom() {
			from = &b.untried
		}
	}
	room, newWait := u.room(k, held), from != nil && from.Len() > 0
	var lanes, messages int
	if !newWait || k.RetriesTurn(now) {
		lanes, messages = u.shelf.callUp(b, &b.retries, min(ration.Batch, room.Retries))
	}
	switch {
	case lanes > 0 || !newWait:
	case from != &b.handles:
		_, messages = u.shelf.callUp(b, from, min(ration.Batch, room.Messages))
	case now.After(b.releasedUntil): // a poll must find them, so one trip takes all that it can
		_, messages = u.shelf.callUp(b, from, min(most, room.Messages))
		b.awaitReleased(now.Add(releaseWait))
	}
	if messages > 0 {
		k.Took(now, messages, lanes, newWait)
	}
}

// settleTime is how long polls wait for a flooding key to show its pace, which says how long to hide its lanes.
const settleTime = 2 * time.Second

// A demand is the held lanes that could start as soon as the route lets them.
type demand struct {
	lanes, keys int
	untried     bool
	// backlog says that a key has more on the shelf, so the run will last.
	backlog bool
	// settling is until when a key that has just filled its ration should be left to show its pace.
	settling time.Time
}

func (d *demand) add(held *lineup) {
	d.lanes, d.keys, d.untried = d.lanes+held.startable(), d.keys+1, d.untried || len(held.ready) > 0
}

func (d *demand) noteBacklog(some bool) { d.backlog = d.backlog || some }

func (d *demand) settleUntil(at time.Time) { d.settling = later(d.settling, at) }

func (u *usher) demand() (d demand) {
	now := u.clock.now
	for _, held := range u.scheduler.lineups {
		k := held.key
		if held.startable() > 0 && u.scheduler.mayStart(now, k) {
			d.add(held)
		}
		overflows := u.shelf.backlogs.of(k.Name).oldest() != nil
		d.noteBacklog(overflows)
		if (overflows || held.len() >= u.keys.Ration(k).Most) && !held.fullAt.IsZero() && !k.PaceKnown(now) {
			d.settleUntil(held.fullAt.Add(settleTime))
		}
	}
	return d
}
