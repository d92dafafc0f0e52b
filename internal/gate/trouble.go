package gate

import (
	"cmp"
	"time"
)

const (
	// It takes stallAfter different messages to hold up others: one or two may be bad.
	stallAfter = 3
	// In a stall, calls slow to probeGap, which lets a run try roundMessages within its Patience.
	// Many suspects in a row slow to suspectGap, so that bad ones cannot use up a limit of two a second.
	probeGap, suspectGap = time.Second / 3, time.Second / 2
	// downAfter outlasts a rate limit that counts in windows of ten seconds.
	downAfter = 12 * time.Second
	// Patience is the longest that a run waits for a target that takes nothing.
	Patience = 15 * time.Second
)

// trouble says whether the target holds messages up, and how many are then worth taking.
type trouble struct {
	outageAt int  // see [Config.OutageFailures]
	keyed    bool // the route has keys, so the streak counts refused keys, not messages
	streak   streak
	round    round
}

// A streak is all that has gone wrong since a call last passed.
type streak struct {
	since, last, failedAt time.Time     // its first and last refusal that cast doubt, and its first other failure
	lasted                time.Duration // from its first refusal to its last, less the time between runs
	calls                 int           // counts all refusals, even those of suspects
	// Messages that were refused, and that failed in another way. held is failed plus those that wait behind them.
	// Suspects say little of the target, so they are left out, but for those that are refused during a stall.
	refused, failed, held ids
	// pause is the gap between calls, and resumeAt is the end of a Retry-After.
	pause    time.Duration
	resumeAt time.Time
	down     bool
}

// ids is a set of messages that stops growing at a bound.
type ids map[string]bool

func (s *ids) add(most int, more ...string) {
	if *s == nil {
		*s = ids{}
	}
	for i := 0; i < len(more) && len(*s) < most; i++ {
		(*s)[more[i]] = true
	}
}

// paused reports whether the target has asked for more than the usual pause.
func (s *streak) paused(now time.Time) bool { return s.resumeAt.Sub(now) > time.Second }

// next is the earliest start after the last one.
func (s *streak) next(last Call) time.Time {
	return later(last.started.Add(s.pause), s.last.Add(s.pause), s.resumeAt)
}

func (t *trouble) beginRound(now time.Time) { t.round = round{began: now} }
func (t *trouble) endStreak()               { t.streak = streak{} }

// goDown marks the route as down, because a key is down and no other key has passed meanwhile.
func (t *trouble) goDown() { t.streak.down, t.round.troubled = true, true }

// addRefusal takes a refused call, and those of its messages that cast doubt on the target.
func (t *trouble) addRefusal(now time.Time, doubts []Failure, ofSuspect bool) {
	s, retryAfter := &t.streak, time.Duration(0)
	s.calls, t.round.refused = s.calls+1, true
	for _, f := range doubts {
		retryAfter = max(retryAfter, f.RetryAfter)
		s.refused.add(roundRetries, f.ID)
	}
	if len(doubts) > 0 {
		s.since, s.lasted = cmp.Or(s.since, now), s.lasted+now.Sub(later(cmp.Or(s.last, now), t.round.began))
		s.last, t.round.troubled = now, true
	}
	if ofSuspect && s.calls >= roundRetries && !t.keyed { // with keys, only the key slows down
		s.pause = suspectGap
	} else if t.Stalled() {
		s.pause = min(max(s.lasted/2, minRest), probeGap)
	}
	// A Retry-After pauses others only in a stall. A long one needs more evidence, since a few in a row may be one tenant's.
	sure := len(s.refused) == roundRetries || t.round.taken >= roundMessages && !t.round.passed
	if t.Stalled() && (retryAfter <= Patience || sure) {
		s.resumeAt = later(s.resumeAt, now.Add(retryAfter).Round(0)) // the wall clock runs on while Lambda freezes the process
	}
	s.down = s.down || s.lasted >= downAfter || s.resumeAt.After(now.Add(Patience-s.lasted))
}

// addFailure takes a message that failed in another way. The target had room for it, so calls need not pause.
func (t *trouble) addFailure(now time.Time, f Failure, castsDoubt bool) {
	t.round.answered, t.round.refused, t.streak.pause = true, false, 0
	if !castsDoubt {
		return
	}
	t.streak.failedAt, t.round.troubled = cmp.Or(t.streak.failedAt, now), true
	t.streak.failed.add(t.outageAt, f.ID)
	t.streak.held.add(t.outageAt, append(f.Behind, f.ID)...)
}

// failing reports whether so many messages have failed that the target is down. Only a FIFO
// group's first message can fail, and groups may be few, so the messages behind it count too.
// They count only for a while, or a first message that is merely bad would never be dead-lettered.
func (t *trouble) failing(now time.Time) bool {
	s := &t.streak
	return t.outageAt > 0 && (len(s.failed) == t.outageAt || len(s.held) == t.outageAt && now.Sub(s.failedAt) < ownAfter/2)
}

// wide reports whether enough different messages, or keys, were refused to hold up others.
func (t *trouble) wide() bool {
	return len(t.streak.refused) >= stallAfter && (!t.keyed || len(t.streak.refused) >= manyKeys)
}

// Refusing reports whether a message that is no suspect has been refused since a call last passed.
func (t *trouble) Refusing() bool { return len(t.streak.refused) > 0 }

// Stalled reports whether several messages in a row have been refused.
func (t *trouble) Stalled() bool { return t.wide() && t.streak.calls >= stallAfter }

// Down reports whether there is an outage.
func (t *trouble) Down(now time.Time) bool { return t.streak.down || t.failing(now) }

func (t *trouble) crawls(now time.Time) bool { return t.Down(now) || t.streak.pause >= probeGap }

// outage is Down, but not if only one or two messages were refused: they may be bad.
func (t *trouble) outage(now time.Time) bool { return t.streak.down && t.wide() || t.failing(now) }

// Unavailable reports whether the round has shown the target to take nothing.
func (t *trouble) Unavailable(now time.Time) bool {
	return t.round.troubled && (t.Down(now) || t.Refusing() && !t.round.passed)
}

// GiveUpAt is when a run has waited long enough for a target that holds every message up; zero if it does not.
func (t *trouble) GiveUpAt(now time.Time) time.Time {
	if !t.outage(now) {
		return time.Time{}
	}
	s := &t.streak
	at := later(cmp.Or(s.since, s.failedAt), t.round.began).Add(Patience)
	if s.resumeAt.After(at) || t.round.troubled && s.paused(now) {
		return now
	}
	return at
}

// NextRound gives an endless run that is in trouble fresh room, if it is time.
func (t *trouble) NextRound(now time.Time) {
	if (t.Refusing() || t.Down(now)) && now.Sub(t.round.began) >= roundTime {
		t.round = round{began: now, troubled: true}
	}
}

// Room is how many more messages may be taken. atOnce is how many the route can start together.
func (t *trouble) Room(now time.Time, atOnce int) Room {
	// Many refusals count even if all are of one message, which SQS may hand out again and again.
	// With keys, they hold up only that message's key.
	refusing := t.wide() || t.Refusing() && t.streak.calls >= roundMessages && !t.keyed
	switch {
	case t.streak.paused(now):
		return Room{Grows: t.streak.resumeAt}
	case refusing && (t.round.refused || !t.round.answered):
		return t.round.atMost(roundMessages)
	case refusing, t.failing(now):
		return t.round.atMost(10 * roundMessages)
	}
	return t.round.untilAnswered(now, atOnce)
}
