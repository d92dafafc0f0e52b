package gate

import (
	"math"
	"time"
)

const (
	// While calls are refused, a round takes roundMessages, and roundRetries of them may
	// have been put aside. While they fail in other ways, it takes ten times as many.
	roundMessages, roundRetries = 40, 10
	// firstAnswer is how long a run that has taken roundMessages waits for a call to end.
	firstAnswer = 500 * time.Millisecond
	// roundTime is the least from one round to the next, in a run that outlasts an outage.
	roundTime = 40 * time.Second
)

// A round bounds the messages that are taken while nothing passes. It lasts for one run,
// or for roundTime of an endless one.
type round struct {
	began           time.Time
	passed, refused bool // a call has passed; the last to fail was refused
	answered        bool // a call has ended other than by a refusal
	troubled        bool // a failure may have been the target's
	// Since a call last passed: the messages taken, the retries among them, and the messages taken with retries.
	taken, retried, resumed int
	// waitUntil is when it stops waiting for an answer, and takes more messages.
	waitUntil time.Time
}

func (r *round) take(now time.Time, messages, retried int) {
	if r.taken, r.retried = r.taken+messages, r.retried+retried; retried > 0 {
		r.resumed += messages
	}
	if r.waitUntil.IsZero() && r.taken >= roundMessages {
		r.waitUntil = now.Add(firstAnswer)
	}
}

func (r *round) pass() { r.answered, r.passed, r.taken, r.retried, r.resumed = true, true, 0, 0, 0 }

// Room is how many more messages are worth taking.
type Room struct {
	// Messages is all of them, and Retries those that were put aside.
	Messages, Retries int
	// Grows is when there will be more with no further outcome; zero for never.
	Grows time.Time
}

func (r *round) atMost(messages int) Room {
	left := max(messages-r.taken, 0)
	return Room{Messages: left, Retries: min(max(roundRetries-r.retried, 0), left)}
}

// untilAnswered keeps a run from taking much more than it can start at once, before
// it knows whether the target is up.
func (r *round) untilAnswered(now time.Time, atOnce int) Room {
	if r.answered || !r.waitUntil.IsZero() && !now.Before(r.waitUntil) {
		return Room{Messages: math.MaxInt32, Retries: math.MaxInt32}
	}
	left := max(max(roundMessages, atOnce)-r.taken, 0)
	return Room{Messages: left, Retries: left, Grows: r.waitUntil}
}
