package cycle

import "time"

// A clock is the loop's time. It is read once a turn, and wakes the loop at the
// earliest time that anything has asked for.
type clock struct {
	now   time.Time
	timer *time.Timer
	// ringsAt is only ever brought forward. Ringing early costs one idle turn, and
	// setting the timer in each turn would cost more.
	ringsAt time.Time
}

func newClock() *clock { return &clock{now: time.Now(), timer: time.NewTimer(time.Hour)} }

// wakeAt takes the zero time for never.
func (c *clock) wakeAt(t time.Time) {
	if !t.IsZero() && (c.ringsAt.IsZero() || t.Before(c.ringsAt)) {
		c.ringsAt = t
		c.timer.Reset(time.Until(t))
	}
}

func (c *clock) read() { c.now = time.Now() }

func (c *clock) rang() { c.now, c.ringsAt = time.Now(), time.Time{} }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
