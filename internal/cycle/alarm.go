package cycle

import "time"

// An alarm is a timer that is only ever brought forward. Ringing early costs one
// idle turn of the loop, and setting it in each turn would cost more.
type alarm struct {
	*time.Timer
	at time.Time // zero once it has rung
}

// ringBy takes the zero time for never.
func (a *alarm) ringBy(t time.Time) {
	if !t.IsZero() && (a.at.IsZero() || t.Before(a.at)) {
		a.at = t
		a.Reset(time.Until(t))
	}
}
