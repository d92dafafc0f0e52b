// Package health judges whether a route's target is up. It makes no call and
// starts no goroutine: its one owner tells it how each call went.
package health

const (
	// maxRefused is how many messages in a row stop the route.
	maxRefused = 10
	// suspectReceives is when a message, more than its target, may be what is unavailable.
	suspectReceives = 5
)

// A Target lasts from one run to the next. The zero value is healthy.
type Target struct {
	refused int // since the last success
	// spareProbes may fail, after an outage, without stopping the route.
	spareProbes int
}

// BeginRun lets a target that is down be probed: one more refusal stops the route again.
func (t *Target) BeginRun() {
	if t.refused >= maxRefused-1 {
		t.refused, t.spareProbes = maxRefused-1, maxRefused-1
	}
}

// Accepted takes a success.
func (t *Target) Accepted() { *t = Target{} }

// Refused counts messages toward stopping the route. With no dead-letter queue
// to take them, a few that are always refused could take every probe and starve
// the rest; and there, probing on costs them nothing.
func (t *Target) Refused(messages, receives int, deadLetters bool) {
	if t.spareProbes > 0 && !deadLetters && receives >= suspectReceives {
		t.spareProbes--
		return
	}
	t.refused += messages
}

// Refusing reports whether a call has been refused since the last success.
func (t *Target) Refusing() bool { return t.refused > 0 }

// Down reports whether the route must stop.
func (t *Target) Down() bool { return t.refused >= maxRefused }
