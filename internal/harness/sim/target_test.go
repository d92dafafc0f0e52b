package sim

import (
	"math/rand/v2"
	"time"
)

// A targetSpec is what a queue's handlers call. All processes share it, and it
// turns calls away whatever messages they hold. The zero value takes every call.
type targetSpec struct {
	Trouble targetTrouble
	// Limit is calls in each Per, calls at once, or the percentage that is refused.
	Limit int
	Per   time.Duration
	// The trouble begins at From and lasts For, or if that is zero to the end.
	From, For  time.Duration
	Takes      time.Duration // to say no
	RetryAfter time.Duration
	Down       downtime // beside that trouble
}

// A downtime is when the target takes nothing.
type downtime struct {
	From, For time.Duration
	Plainly   bool // it fails calls, where others refuse them
}

func (d downtime) end() time.Duration { return d.From + d.For }

func (d downtime) covers(at time.Duration) bool { return d.From <= at && at < d.end() }

type targetTrouble string

const (
	tokenBucket targetTrouble = "token bucket"
	fixedWindow targetTrouble = "window"
	fewAtOnce   targetTrouble = "calls at once"
	atRandom    targetTrouble = "at random"
	outage      targetTrouble = "outage"
	badDeploy   targetTrouble = "bad deploy" // plain failures, not refusals
)

// A target is a targetSpec's state. It is guarded by the world's lock.
type target struct {
	targetSpec
	dice    *rand.Rand
	fullAt  time.Duration // when the bucket has all its tokens again
	window  time.Duration // the start of the one that used counts
	used    int
	running int
}

func newTarget(spec targetSpec) *target {
	return &target{targetSpec: spec, dice: rand.New(rand.NewPCG(1, 1))}
}

// admit reports whether the target takes a call. If so, done must follow.
func (t *target) admit(now time.Duration) bool {
	troubled := t.From <= now && (t.For == 0 || now < t.From+t.For)
	if t.Down.covers(now) || troubled && !t.withinLimit(now) {
		return false
	}
	t.running++
	return true
}

func (t *target) done() { t.running-- }

func (t *target) withinLimit(now time.Duration) bool {
	switch t.Trouble {
	case tokenBucket:
		fullAt := max(t.fullAt, now) + t.Per/time.Duration(t.Limit)
		if fullAt > now+t.Per {
			return false
		}
		t.fullAt = fullAt
	case fixedWindow:
		if window := now.Truncate(t.Per); window != t.window {
			t.window, t.used = window, 0
		}
		t.used++
		return t.used <= t.Limit
	case fewAtOnce:
		return t.running < t.Limit
	case atRandom:
		return t.dice.IntN(100) >= t.Limit
	case outage, badDeploy:
		return false
	}
	return true
}

// answer is how a call that was not admitted goes.
func (t *target) answer(at time.Duration) trouble {
	if t.Trouble == badDeploy || t.Down.Plainly && t.Down.covers(at) {
		return trouble{Outcome: fails, Takes: t.Takes}
	}
	return trouble{Outcome: unavailable, Takes: t.Takes, RetryAfter: t.RetryAfter}
}
