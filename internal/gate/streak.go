package gate

import "time"

const (
	// It takes stallAfter different messages to hold up others: one or two may be bad.
	stallAfter = 3
	// maxPause bounds the gap between calls that are refused. Longer would be slow
	// to notice a recovery; shorter would hammer the target.
	maxPause = time.Second
	// downAfter outlasts a rate limit that counts in windows of ten seconds.
	downAfter = 12 * time.Second
	// Patience is the longest that a run waits for a target that takes nothing.
	Patience = 15 * time.Second
)

// A streak is all that has gone wrong since a call last passed. Messages that are
// known to fail while others pass are left out.
type streak struct {
	// stallAt is how many different messages, or keys, hold up others; 0 for stallAfter.
	stallAt int
	// since is the first refusal, moved forward by the time between runs.
	since, last time.Time

	calls      int // that were refused
	refused    ids
	firstStart time.Time
	// pause is the gap between calls, and resumeAt the next start.
	pause    time.Duration
	resumeAt time.Time
	down     bool

	// failed are the messages that failed in other ways, and held those behind them too.
	failed, held ids
	failedAt     time.Time
}

// ids is a set of messages that stops growing at a bound.
type ids map[string]bool

func (s ids) with(id string, most int) ids {
	if s == nil {
		s = ids{}
	}
	if len(s) < most {
		s[id] = true
	}
	return s
}

// skipTo leaves the time since the last run out of how long refusals have lasted.
func (s *streak) skipTo(now time.Time) {
	if s.pause = 0; s.calls > 0 && !s.down {
		s.since, s.last = now.Add(s.since.Sub(s.last)), now
	}
}

// wide reports whether so many are refused that they hold up others.
func (s *streak) wide() bool { return len(s.refused) >= max(s.stallAt, stallAfter) }

func (s *streak) stalled() bool { return s.wide() && s.calls >= stallAfter }

// gap is what the pause has grown to in an outage.
func (s *streak) gap() time.Duration {
	if s.down {
		return maxPause / 2
	}
	return 0
}

// paused reports whether the target has asked for more than the usual pause.
func (s *streak) paused(now time.Time) bool { return s.resumeAt.Sub(now) > maxPause }

// add takes a call in which nothing passed. Its messages are among the refused already.
func (s *streak) add(now, started time.Time, retryAfter time.Duration, in *round) {
	if s.calls == 0 {
		s.since, s.firstStart = now, started
	}
	s.calls, s.last = s.calls+1, now
	var pause time.Duration
	if s.stalled() {
		s.pause = min(max(now.Sub(later(s.since, in.began))/2, minRest), maxPause/2)
		pause = s.pause
		// A long Retry-After needs more evidence, since a few in a row may be one tenant's.
		if retryAfter <= Patience || len(s.refused) == roundRetries || in.taken >= roundMessages && !in.passed {
			pause = max(pause, retryAfter)
		}
		// On the wall clock, which runs on while Lambda freezes the process.
		s.resumeAt = later(s.resumeAt, now.Add(pause).Round(0))
	}
	lasted := now.Sub(s.since)
	s.down = s.down || lasted >= downAfter || pause > maxPause && lasted+pause > Patience
}

// addFailure takes a message that failed in another way. So many of those are an outage.
func (s *streak) addFailure(now time.Time, f Failure, most int) {
	if len(s.held) == 0 {
		s.failedAt = now
	}
	s.failed, s.held = s.failed.with(f.ID, most), s.held.with(f.ID, most)
	for _, id := range f.Behind {
		s.held = s.held.with(id, most)
	}
}

// failing reports whether so many messages have failed that the target is down. A queue
// with few FIFO groups has few heads to fail, so the messages behind them count too. They
// count only for a while, or heads that are merely bad would never be dead-lettered.
func (s *streak) failing(now time.Time, most int) bool {
	return most > 0 && (len(s.failed) == most || len(s.held) == most && now.Sub(s.failedAt) < ownAfter/2)
}
