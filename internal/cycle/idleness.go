package cycle

import "time"

// An idleness says when a queue has been empty for long enough to end a run.
type idleness struct {
	timeout time.Duration

	// activity counts arrivals and FIFO unlocks. An empty answer counts only if there was none during its poll.
	activity   int
	lastActive time.Time
	seenEmpty  bool // since then
	timedOut   bool // and the timeout had passed
}

// active takes messages that arrived, or a FIFO group that unlocked.
func (i *idleness) active(now time.Time) {
	i.activity++
	i.lastActive, i.seenEmpty, i.timedOut = now, false, false
}

// quietDuring reports whether nothing arrived or unlocked while a poll was open.
func (i *idleness) quietDuring(p *poll) bool { return p.activity == i.activity }

// empty takes an empty answer that is believed.
func (i *idleness) empty(now time.Time) {
	i.seenEmpty, i.timedOut = true, now.Sub(i.lastActive) >= i.timeout
}
