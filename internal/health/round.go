package health

import (
	"math"
	"time"
)

const (
	// maxInOutage is the most messages that a run takes while nothing succeeds.
	maxInOutage = 40
	// maxRetried of them, once the target is down, are ones that it refused before.
	maxRetried = 10
	// firstAnswer is how long a run that has taken that many waits for an outcome of them.
	firstAnswer = 500 * time.Millisecond
	// blipTime passes before new messages are received as probes: most refusals end sooner.
	blipTime = time.Second
	// probeHalfLife halves the new messages that each round takes. They get past a
	// knot of bad ones, but each is at the mercy of a cold start from then on.
	probeHalfLife = 4 * time.Minute
	// RoundTime is from one round to the next, in a run that outlasts an outage.
	RoundTime = 40 * time.Second
)

// A round is one run's probing, or in an endless run one spell of it.
type round struct {
	began             time.Time
	succeeded, failed bool
	// fresh counts the messages received since the last success, and retried those kept from before.
	fresh, retried int
	// filledAt is when they first added up to maxInOutage.
	filledAt time.Time
	// worn is set once a probe has brought a message with few receives to spare.
	worn bool
}

// Received takes messages from SQS. worn says that one had few receives to spare.
func (t *Target) Received(now time.Time, messages int, worn bool) {
	t.round.fresh += messages
	t.round.worn = t.round.worn || worn
	t.round.noteFilled(now)
}

// Retried takes messages that were kept from an earlier round.
func (t *Target) Retried(now time.Time, messages int) {
	t.round.retried += messages
	t.round.noteFilled(now)
}

func (r *round) noteFilled(now time.Time) {
	if r.filledAt.IsZero() && r.fresh+r.retried >= maxInOutage {
		r.filledAt = now
	}
}

// MayReceive is how many more messages may be asked of SQS, and when that will
// grow with no further outcome (zero for never). A route that starts so many
// calls at once gets at least that many before its first outcome.
func (t *Target) MayReceive(now time.Time, atOnce int) (messages int, grows time.Time) {
	r := &t.round
	taken := r.fresh
	if !r.succeeded {
		taken += r.retried
	}
	switch {
	case t.streak.nextCall.Sub(now) > maxPause:
		return 0, t.streak.nextCall
	case r.failed && t.Pausing(now) && t.TroubleAge(now) < blipTime && !t.Down(now):
		// Only in the round that saw it: one that makes no call leaves the next the same wait.
		return 0, t.streak.since.Add(blipTime)
	case t.Pausing(now) && r.worn:
		return max(1-r.fresh, 0), time.Time{}
	case t.Pausing(now) && t.Down(now):
		allowed := max(maxInOutage>>min(t.TroubleAge(now)/probeHalfLife, 8), 1)
		return max(min(allowed-r.fresh, maxInOutage-taken), 0), time.Time{}
	case t.Pausing(now):
		return max(maxInOutage-taken, 0), time.Time{}
	case t.Refusing() && t.TroubleAge(now) < blipTime:
		return max(maxInOutage-taken, 0), t.streak.since.Add(blipTime)
	case r.succeeded, r.failed && !t.Refusing():
	case r.filledAt.IsZero():
		return max(maxInOutage, atOnce) - taken, time.Time{}
	case now.Sub(r.filledAt) < firstAnswer:
		return max(max(maxInOutage, atOnce)-taken, 0), r.filledAt.Add(firstAnswer)
	}
	return math.MaxInt32, time.Time{}
}

// MayRetry is how many more kept messages may be tried again.
func (t *Target) MayRetry(now time.Time) int {
	switch r := &t.round; {
	case t.streak.nextCall.Sub(now) > maxPause:
		return 0
	case t.Pausing(now):
		return max(min(maxRetried-r.retried, maxInOutage-r.retried-r.fresh), 0)
	}
	return math.MaxInt32
}

// Unavailable reports whether the round has shown the target to take nothing.
func (t *Target) Unavailable(now time.Time) bool {
	return t.round.failed && (t.Down(now) || t.Refusing() && !t.round.succeeded)
}

// GiveUpAt is when a run has waited long enough for a target that is down.
func (t *Target) GiveUpAt(now time.Time) time.Time {
	at := now.Add(-t.TroubleAge(now))
	if at.Before(t.round.began) {
		at = t.round.began
	}
	at = at.Add(Patience)
	if t.streak.nextCall.After(at) || t.round.failed && t.streak.nextCall.Sub(now) > maxPause {
		return now
	}
	return at
}

// NextRound lets an endless run probe afresh when it is time, and returns when
// to ask again (zero for never).
func (t *Target) NextRound(now time.Time) time.Time {
	if !t.Refusing() && !t.Down(now) {
		return time.Time{}
	}
	if now.Sub(t.round.began) >= RoundTime {
		t.round = round{began: now, failed: true, worn: t.round.worn}
	}
	return t.round.began.Add(RoundTime)
}
