package health

import (
	"slices"
	"time"
)

// mostCompany is the highest bound on calls at once that company allows for.
// Under a higher one, places come free too often for one message always to miss.
const mostCompany = 8

// company holds when the target last took one call, two at once, and so on. Under
// a bound, a busy FIFO group holds its place while others are refused each time.
type company [mostCompany]time.Time

// TookAtOnce takes a call that succeeded, as the last of so many at once that all did.
func (t *Target) TookAtOnce(now time.Time, calls int) {
	t.company[min(calls, mostCompany)-1] = now
}

// Crowded reports whether a refusal, of the last of so many calls at once, may be
// for their number: the target has not taken as many since it first refused the message.
func (t *Target) Crowded(r *Record, calls int) bool {
	return calls > 1 && !slices.ContainsFunc(t.company[min(calls, mostCompany)-1:], func(at time.Time) bool {
		return at.After(r.firstStart)
	})
}
