// Package health judges whether a route's target is up, and whom to blame when a
// call fails. It makes no call and starts no goroutine: its one owner tells it
// the time, and how each call went.
//
// All rests on one question: did other messages pass meanwhile? If none did, the
// target is to blame, and calls pause. If they did, and one message is refused
// more often than chance allows, that message is.
package health

import "time"

const (
	// After pauseAfter refused calls in a row, of as many messages, only one call at a time is made.
	pauseAfter = 3
	// It takes pauseAfterInNoise calls where refusals are known to come at random.
	pauseAfterInNoise = 8
	// A pause is half as long as the refusals have lasted, within these. Longer
	// would be slow to notice a recovery; shorter would hammer the target.
	minPause, maxPause = 50 * time.Millisecond, time.Second
	// downAfter outlasts a rate limit that counts in windows of ten seconds.
	downAfter = 12 * time.Second
	// downPause is between the probes of a target that is down. Each is another message.
	downPause = 200 * time.Millisecond
	// Patience is the longest that a run waits for a target that takes nothing.
	Patience = 15 * time.Second
	// longPauseMessages must be refused before a Retry-After beyond Patience stops
	// the route: a few in a row may be one tenant's. Fewer do if a run can try no more.
	longPauseMessages = 10
	// untriedTrust is how long FIFO messages that only waited behind a failed one
	// count as failed. With few groups nothing else can show an outage, but if
	// each group's head is merely bad, they must get to the dead-letter queue.
	untriedTrust = 30 * time.Minute
	// maxRemembered bounds the ids in a streak.
	maxRemembered = 1000
)

// A Target is what a route knows of its target. It lasts from one run to the next.
type Target struct {
	failureLimit int
	noisy        bool

	streak   streak
	evidence evidence
	company  company
	round    round
}

// A streak is all that has gone wrong since the last success.
type streak struct {
	since, last time.Time // of its refusals
	firstStart  time.Time // of its first refused call
	calls       int       // refused
	refused     map[string]bool
	pausedAt    time.Time
	nextCall    time.Time
	down        bool

	failedSince time.Time
	failed      map[string]bool // true if the message itself was tried
	tried       int
}

// New returns a healthy target, which counts as down once so many different
// messages have failed with no success between them. Zero is never.
func New(failureLimit int) *Target { return &Target{failureLimit: failureLimit} }

// SetNoisy says whether the target is known to refuse calls whatever their pace.
func (t *Target) SetNoisy(noisy bool) { t.noisy = noisy }

func (t *Target) pauseAfter() int {
	if t.noisy {
		return pauseAfterInNoise
	}
	return pauseAfter
}

// BeginRun leaves the time between runs out of how long refusals have lasted.
func (t *Target) BeginRun(now time.Time) {
	if s := &t.streak; s.calls > 0 && !s.down {
		s.since, s.last = now.Add(s.since.Sub(s.last)), now
	}
	t.round = round{began: now, worn: t.round.worn}
}

// Accepted takes a call in which a message succeeded. If calls were paused, it
// returns for how long the target had refused them.
func (t *Target) Accepted(now, started time.Time) (paused time.Duration) {
	t.evidence.passed(started)
	t.round.succeeded, t.round.fresh, t.round.worn = true, 0, false
	s := &t.streak
	if started.Before(s.firstStart) && s.nextCall.Sub(now) > maxPause {
		return 0 // it began before the target asked for this pause
	}
	if s.calls >= t.pauseAfter() {
		paused = now.Sub(s.since)
	}
	if s.calls > 0 || s.failed != nil {
		for id, tried := range s.failed {
			if tried {
				t.evidence.failers.add(id)
			}
		}
		t.streak = streak{}
	}
	return paused
}

// Refused takes a call that the target refused as a whole, with the messages
// that are not already suspects. retryAfter is zero if it named no time.
func (t *Target) Refused(now, started time.Time, ids []string, retryAfter time.Duration) {
	s := &t.streak
	if s.calls == 0 {
		s.since, s.firstStart, s.refused = now, started, map[string]bool{}
	}
	s.calls, s.last, t.round.failed = s.calls+1, now, true
	for _, id := range ids {
		if len(s.refused) < maxRemembered {
			s.refused[id] = true
		}
	}
	lasted := now.Sub(s.since)
	if s.down = s.down || lasted >= downAfter; !t.Pausing(now) {
		return // one or two messages are no reason to hold others up
	}
	if s.pausedAt.IsZero() {
		s.pausedAt = now
	}
	pause := min(max(lasted/2, minPause), maxPause)
	if s.down {
		pause = downPause
	}
	if len(s.refused) >= longPauseMessages || t.round.fresh >= maxInOutage && !t.round.succeeded || retryAfter <= Patience {
		pause = max(pause, retryAfter)
	}
	s.down = s.down || lasted+pause > Patience
	if next := now.Add(pause).Round(0); next.After(s.nextCall) { // the wall clock, which runs on while Lambda freezes the process
		s.nextCall = next
	}
}

// Failed takes a message whose call failed in any other way but permanently, and
// the messages that must wait behind it.
func (t *Target) Failed(now time.Time, id string, followers []string) {
	t.round.failed = true
	s := &t.streak
	if t.failureLimit > 0 && s.tried < t.failureLimit && !t.evidence.failers.has(id) {
		if s.failed == nil {
			s.failedSince, s.failed = now, map[string]bool{}
		}
		if !s.failed[id] {
			s.failed[id] = true
			s.tried++
		}
		for _, id := range followers {
			if _, known := s.failed[id]; !known {
				s.failed[id] = false
			}
		}
	}
	if t.Pausing(now) {
		if s.pausedAt.IsZero() {
			s.pausedAt = now
		}
		if next := now.Add(downPause); next.After(s.nextCall) {
			s.nextCall = next
		}
	}
}

// Down reports whether there is an outage.
func (t *Target) Down(now time.Time) bool { return t.streak.down || t.failing(now) }

func (t *Target) failing(now time.Time) bool {
	s := &t.streak
	return s.failed != nil && (s.tried >= t.failureLimit || len(s.failed) >= t.failureLimit && now.Sub(s.failedSince) < untriedTrust)
}

// Excuses reports whether an outage explains a message's failure. One that only
// a message or two attest explains only theirs.
func (t *Target) Excuses(now time.Time, id string) bool {
	return t.Down(now) && (t.Pausing(now) || t.streak.refused[id])
}

// Knows reports whether this process has seen a message fail.
func (t *Target) Knows(id string) bool {
	return t.streak.failed[id] || t.evidence.failers.has(id) || t.evidence.convicted(id)
}

// Refusing reports whether a call has been refused since the last success.
func (t *Target) Refusing() bool { return t.streak.calls > 0 }

// Pausing reports whether only one call at a time should be made.
func (t *Target) Pausing(now time.Time) bool {
	if t.streak.calls > 1 && len(t.streak.refused) >= maxInOutage && !t.round.succeeded {
		return true // two large batches were all that the run may take
	}
	return t.streak.calls >= t.pauseAfter() && len(t.streak.refused) >= pauseAfter || t.failing(now)
}

// PausedAt is when calls were paused: those started since are probes.
func (t *Target) PausedAt() time.Time { return t.streak.pausedAt }

// NextCall is the earliest that the target should be called. It may be in the past.
func (t *Target) NextCall() time.Time { return t.streak.nextCall }

// TroubleAge is how long the target has taken nothing.
func (t *Target) TroubleAge(now time.Time) time.Duration {
	switch s := &t.streak; {
	case s.calls > 0:
		return now.Sub(s.since)
	case t.Down(now):
		return now.Sub(s.failedSince)
	}
	return 0
}
