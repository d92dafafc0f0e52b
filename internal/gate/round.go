package gate

import (
	"math"
	"time"
)

const (
	// While calls are refused, a round takes roundMessages, and roundRetries of them may
	// have been put aside. While they fail in other ways, it takes ten times as many.
	roundMessages, roundRetries = 40, 10
	// firstAnswer is how long a run that has taken that many waits to hear of one.
	firstAnswer = 500 * time.Millisecond
	// roundTime is from one round to the next, in a run that outlasts an outage.
	roundTime = 40 * time.Second
	// fullCredit is the most retries that can be saved up, or owed.
	fullCredit = 20
)

// A round bounds the messages that are taken while nothing passes. It lasts for one run,
// or for roundTime of an endless one.
type round struct {
	began time.Time
	// answered is set by anything but a refusal, and troubled by a failure that may be the target's.
	answered, passed, refused, troubled bool
	// These count since a call last passed.
	taken, retried int
	waitUntil      time.Time // for an answer, once it has taken roundMessages
}

func (r *round) take(now time.Time, messages, retried int) {
	r.taken, r.retried = r.taken+messages, r.retried+retried
	if r.waitUntil.IsZero() && r.taken >= roundMessages {
		r.waitUntil = now.Add(firstAnswer)
	}
}

func (r *round) pass() { r.answered, r.passed, r.taken, r.retried = true, true, 0, 0 }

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

// turns keep retries from crowding out new messages. The two alternate, and while new
// ones wait, each retry but a message's first costs a credit. Twenty messages that pass
// earn one, and a retry that passes earns three, so retries that work pay for themselves.
type turns struct {
	credit           float64
	newNext, newWait bool
}

func (t *turns) add(n float64) { t.credit = min(max(t.credit+n, -fullCredit), fullCredit) }

func (t *turns) passed(costCredit bool) {
	if t.add(1.0 / fullCredit); costCredit {
		t.add(3)
	}
}

func (t *turns) took(retries int, newWait bool) {
	if t.newNext, t.newWait = retries > 0, newWait; newWait {
		t.add(-float64(retries))
	}
}

// retry reports whether one may be made in place, and pays for it. A further one needs credit to spare.
func (t *turns) retry(further bool) bool {
	pays := t.newWait && t.credit > 0 && (!further || t.credit > fullCredit/2)
	if pays {
		t.add(-1)
	}
	return pays || !t.newWait
}
