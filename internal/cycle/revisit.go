package cycle

import "time"

// lookAgainAfter is the pause between polls in a run that has caught up, but that a key's backlog keeps going.
const lookAgainAfter = 5 * time.Second

// A revisit says when such a run should poll again, for other keys' new messages.
type revisit struct {
	closedAt time.Time // when polls stopped; zero while they go on
}

// at returns when polls should start again, or zero if they go on. closed says that they have stopped.
func (r *revisit) at(now time.Time, closed bool) time.Time {
	if !closed {
		r.reset()
		return time.Time{}
	}
	r.closedAt = earlier(r.closedAt, now)
	return r.closedAt.Add(lookAgainAfter)
}

func (r *revisit) reset() { r.closedAt = time.Time{} }
