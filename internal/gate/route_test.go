package gate

import (
	"fmt"
	"testing"
	"time"
)

const ms = time.Millisecond

var t0 = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// A route makes one call at a time through a gate, as soon as it may.
type route struct {
	*Gate
	now  time.Time
	made int
}

func newRoute() *route {
	return &route{Gate: begun(Config{ReceiveSize: 10, CallSize: 1, Slots: 10, OutageFailures: 100}), now: t0}
}

func (r *route) wait(d time.Duration) { r.now = r.now.Add(d) }

func (r *route) fresh() string {
	r.made++
	return fmt.Sprint("m", r.made)
}

func (r *route) call(messages, level int, takes time.Duration) *Call {
	r.now = later(r.now, r.StartAt(messages))
	c := r.Started(r.now, messages, level)
	r.wait(takes)
	r.Ended(r.now, &c, Announcement{})
	return &c
}

func (r *route) pass(id string) {
	c := r.call(1, 1, 5*ms)
	r.Passed(r.now, c, id)
}

func (r *route) passNew(n int) {
	for range n {
		r.pass(r.fresh())
	}
}

func (r *route) fail(f Failure) Verdict {
	f.Messages = 1
	c := r.call(1, 1, 5*ms)
	return r.Failed(r.now, c, []Failure{f})[0]
}

func (r *route) refuse(id string) Verdict { return r.fail(Failure{ID: id, Refused: true}) }

// putAside refuses a message, while others pass, until it is no longer retried in place.
func (r *route) putAside(id string) (v Verdict) {
	for v.Step = Again; v.Step == Again; r.passNew(1) {
		v = r.refuse(id)
	}
	return v
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func between[T int | float64 | time.Duration](t *testing.T, what string, got, low, high T) {
	t.Helper()
	if got < low || got > high {
		t.Errorf("%s = %v, want from %v to %v", what, got, low, high)
	}
}
