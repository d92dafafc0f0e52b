package gate

import "time"

const (
	// cautionAfter outlasts the refusals of an ordinary rate limit.
	cautionAfter = 2 * time.Second
	// The proven level may be too high, if the other calls were being refused at the time.
	// So it drops by one for each doubtAfter calls that fail in a row.
	doubtAfter = 3 * roundRetries
)

// Retries say which messages that have failed must wait.
type Retries struct {
	// Held makes them all wait, until a call ends or until At. Crowded makes those
	// wait whose [Verdict] was crowded.
	Held, Crowded bool
	At            time.Time
	// Yield puts untried messages first. Until a call has passed, repeating one teaches nothing.
	Yield bool
}

// A caution gives each retry a fair try. Bad messages use up a target's limit too, so
// a healthy message that was always retried beside them might never get through.
type caution struct {
	proven    int // the highest level at which a call has passed
	lastStart time.Time
	// misses counts the calls that have failed since one last passed, and suspects those of
	// messages that keep being refused. refused says that any call was.
	misses, suspects int
	refused          bool
	since            time.Time
}

func (c *caution) started(now time.Time) { c.lastStart = now }

func (c *caution) passed(level int) {
	*c = caution{proven: max(c.proven, level), lastStart: c.lastStart}
}

func (c *caution) missed(started time.Time, refused, suspect bool) {
	if c.refused = c.refused || refused; refused && suspect {
		c.suspects++
	}
	if c.misses++; c.misses == 1 {
		c.since = started
	}
	if c.misses%doubtAfter == 0 && c.proven > 1 {
		c.proven--
	}
}

func (c *caution) crowded(level int) bool { return level > max(c.proven, 1) }

// retries are spaced out while nothing passes, and keep to the level that is proven.
func (c *caution) retries(now time.Time, level int) Retries {
	r := Retries{Crowded: c.crowded(level)}
	if c.suspects >= roundRetries || c.refused && c.misses >= stallAfter && now.Sub(c.since) >= cautionAfter {
		r.At = c.lastStart.Add(maxPause / 2)
		r.Held, r.Yield = r.Crowded || r.At.After(now), c.proven == 0
	}
	return r
}
