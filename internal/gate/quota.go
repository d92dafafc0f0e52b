package gate

import "time"

// An Announcement is a target's word that so many calls are left until a reset. The zero value is none.
type Announcement struct {
	Left    int
	ResetAt time.Time
}

// Stricter returns the one that leaves fewer calls, or as few for longer.
func (a Announcement) Stricter(b Announcement) Announcement {
	if a.ResetAt.IsZero() || b.Left < a.Left || b.Left == a.Left && b.ResetAt.After(a.ResetAt) {
		return b
	}
	return a
}

// A quota starts no more calls than the target has announced. Calls under way count against what is left.
type quota struct {
	Announcement
	heardAt time.Time
	// size and window are the most calls and the longest time that have been announced.
	size   int
	window time.Duration
}

// startAt is the earliest that a call may start beside so many. It may be in the past.
func (q *quota) startAt(running int, lastStart time.Time) time.Time {
	switch {
	case q.size == 0 || running < q.Left:
		return time.Time{}
	case running < q.size:
		return q.ResetAt
	}
	return later(q.ResetAt, lastStart.Add(min(q.window, Patience))) // the calls under way may use up the next window too
}

// ended takes what a call's answer announced, and reports whether it said that nothing is left.
func (q *quota) ended(now, started time.Time, a Announcement) (spent bool) {
	// A call that outlasts a whole window brings old news.
	if window := max(q.window, a.ResetAt.Sub(now)); !a.ResetAt.IsZero() && now.Sub(started) <= window {
		q.size, q.window = max(q.size, a.Left+1), window
		// Answers to calls that overlap come in any order, so trust the one with the fewest left.
		if a.Left < q.Left || !started.Before(q.heardAt) || !now.Before(q.ResetAt) {
			q.Announcement, q.heardAt = a, now
		}
		return a.Left == 0
	}
	if q.Left--; !started.Before(q.ResetAt) {
		*q = quota{}
	}
	return false
}

func (g *Gate) quotaAt() time.Time { return g.quota.startAt(g.running, g.last.started) }

// Ended takes a call that has returned, before its outcomes. It reports whether the
// answer said that the quota is spent, which explains a refusal.
func (g *Gate) Ended(now time.Time, c *Call, a Announcement) (spent bool) {
	if g.running--; g.member != nil {
		spent = g.member.ended(now, c, a)
	} else {
		spent = g.quota.ended(now, c.started, a)
	}
	c.excused = spent
	return spent
}
