package cycle

import (
	"slices"
	"time"

	"github.com/poller/poller/internal/gate"
)

// A lineup is one key's lanes that wait for a call. A route without keys has one.
type lineup struct {
	key *gate.Key

	ready   []*lane // may start when a slot is free
	retries []*lane // likewise, but their first message has failed
	resting []*lane // are not yet due to retry it
	// retriedLast gives the next call to a lane that is ready, so that retries get at most half.
	retriedLast bool
	// fullAt is when its lanes first filled the key's [gate.Ration].
	fullAt time.Time
}

func (u *lineup) lists() [3]*[]*lane { return [...]*[]*lane{&u.ready, &u.retries, &u.resting} }

// startable counts the lanes that wait only for their turn.
func (u *lineup) startable() int { return len(u.ready) + len(u.retries) }

func (u *lineup) retrying() bool { return len(u.retries)+len(u.resting) > 0 }

func (u *lineup) len() int { return u.startable() + len(u.resting) }

func (u *lineup) add(l *lane) {
	if l.cause != "" {
		u.retries = append(u.retries, l)
	} else {
		u.ready = append(u.ready, l)
	}
}

func (u *lineup) resume(l *lane) {
	if l.cause != "" {
		u.resting = append(u.resting, l)
	} else {
		u.ready = slices.Insert(u.ready, 0, l)
	}
}

// endRests queues the lanes that have rested, and returns when the next will have.
func (u *lineup) endRests(now time.Time) (next time.Time) {
	var ahead []*lane
	u.resting = slices.DeleteFunc(u.resting, func(l *lane) bool {
		switch {
		case l.restUntil.After(now):
			next = earlier(next, l.restUntil)
			return false
		case l.ahead:
			ahead = append(ahead, l)
		default:
			u.retries = append(u.retries, l)
		}
		return true
	})
	u.retries = slices.Insert(u.retries, 0, ahead...)
	return next
}

// inTurn returns the lists in the order in which the next call looks at them.
func (u *lineup) inTurn() (first, second *[]*lane) {
	if u.retriedLast {
		return &u.ready, &u.retries
	}
	return &u.retries, &u.ready
}

func (u *lineup) started(l *lane) { u.retriedLast = l.cause != "" }

func (u *lineup) removeIf(match func(*lane) bool) (removed []*lane) {
	for _, lanes := range u.lists() {
		*lanes = slices.DeleteFunc(*lanes, func(l *lane) bool {
			if !match(l) {
				return false
			}
			removed = append(removed, l)
			return true
		})
	}
	return removed
}

// cutTo shortens ready to the given length, and returns the rest.
func (u *lineup) cutTo(lanes int) (removed []*lane) {
	removed = slices.Clone(u.ready[lanes:])
	u.ready = slices.Delete(u.ready, lanes, len(u.ready))
	return removed
}

func (u *lineup) filled(at time.Time) { u.fullAt = earlier(u.fullAt, at) }
