package cycle

import "time"

// A recheck is a fresh poll for FIFO groups that have unlocked. A waiting poll
// usually wakes for them, but SQS does not promise it.
type recheck struct {
	groups    map[string]bool // unlocked, with no poll started or answered for them since
	at        time.Time
	fruitless int // since messages last came
}

// plan gives the waiting polls a moment to wake, and longer while rechecks find nothing.
func (c *recheck) plan(group string, now time.Time, moment time.Duration) {
	if !c.planned() {
		c.at = now.Add(moment << min(2*c.fruitless, 6))
	}
	c.groups[group] = true
}

// planSoon is plan without the longer wait.
func (c *recheck) planSoon(group string, now time.Time, moment time.Duration) {
	c.groups[group], c.at = true, now.Add(moment)
}

func (c *recheck) planned() bool { return len(c.groups) > 0 }

func (c *recheck) due(now time.Time) bool { return c.planned() && !now.Before(c.at) }

func (c *recheck) pollStarted(now time.Time) {
	if c.due(now) {
		c.fruitless++
	}
	clear(c.groups)
}

func (c *recheck) groupCame(group string) {
	delete(c.groups, group)
	c.fruitless = 0
}
