package health

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/poller/poller/internal/harness/seeded"
)

const ms = time.Millisecond

var t0 = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// A trial is a target, in a run that began at t0, and the time.
type trial struct {
	*Target
	now time.Time
	ids int
}

func newTrial(failureLimit int) *trial {
	r := &trial{Target: New(failureLimit), now: t0}
	r.BeginRun(t0)
	return r
}

func (r *trial) wait(d time.Duration) { r.now = r.now.Add(d) }

func (r *trial) newID() string {
	r.ids++
	return fmt.Sprint("m", r.ids)
}

// refuse has the target refuse so many new messages, one a call.
func (r *trial) refuse(n int, retryAfter time.Duration) {
	for range n {
		r.Refused(r.now, r.now, []string{r.newID()}, retryAfter)
	}
}

func (r *trial) fail(n int) {
	for range n {
		r.Failed(r.now, r.newID(), nil)
	}
}

func (r *trial) pass() (paused time.Duration) {
	r.wait(ms)
	r.Passed(&Record{})
	return r.Accepted(r.now, r.now)
}

// goDown refuses calls for long enough to be an outage.
func (r *trial) goDown() {
	r.refuse(pauseAfter, 0)
	r.wait(downAfter)
	r.refuse(1, 0)
}

func (r *trial) state() string {
	switch {
	case r.Down(r.now):
		return "down"
	case r.Pausing(r.now):
		return "pausing"
	case r.Refusing():
		return "refusing"
	}
	return "healthy"
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func TestRefusalsPauseThenDownUntilASuccess(t *testing.T) {
	r := newTrial(0)
	for _, step := range []struct {
		after time.Duration
		state string
		pause time.Duration
	}{
		{0, "refusing", 0},
		{0, "refusing", 0},
		{0, "pausing", minPause},
		{time.Second, "pausing", 500 * ms},
		{downAfter - time.Second - 1, "pausing", maxPause},
		{time.Second + 1, "down", downPause},
	} {
		r.wait(step.after)
		r.refuse(1, 0)
		equal(t, "state", r.state(), step.state)
		equal(t, "pause", max(r.NextCall().Sub(r.now), 0), step.pause)
	}
	equal(t, "paused at", r.PausedAt(), t0)
	equal(t, "time paused", r.pass(), downAfter+time.Second+ms)
	equal(t, "state after a success", r.state(), "healthy")
	equal(t, "next call", r.NextCall(), time.Time{})
}

func TestOneRefusedMessageHoldsNoOtherUp(t *testing.T) {
	r := newTrial(0)
	for range 20 {
		r.Refused(r.now, r.now, []string{"bad"}, time.Hour)
		r.wait(time.Second)
	}
	equal(t, "pausing", r.Pausing(r.now), false)
	equal(t, "next call", r.NextCall(), time.Time{})
	equal(t, "it is excused", r.Excuses(r.now, "bad"), true)
	equal(t, "another is excused", r.Excuses(r.now, "other"), false)
}

func TestRetryAfter(t *testing.T) {
	for _, tc := range []struct {
		messages     int
		asked, pause time.Duration
		state        string
	}{
		{pauseAfter, 5 * time.Second, 5 * time.Second, "pausing"},
		{longPauseMessages - 1, time.Minute, minPause, "pausing"}, // they may be one tenant's
		{longPauseMessages, time.Minute, time.Minute, "down"},
	} {
		r := newTrial(0)
		r.refuse(tc.messages, tc.asked)
		equal(t, "pause", r.NextCall().Sub(t0), tc.pause)
		equal(t, "state", r.state(), tc.state)
	}
}

func TestEarlierCallsSuccessDoesNotEndAnAskedPause(t *testing.T) {
	r := newTrial(0)
	r.refuse(pauseAfter, 5*time.Second)
	r.Accepted(t0.Add(ms), t0.Add(-ms))
	equal(t, "next call", r.NextCall(), t0.Add(5*time.Second))
}

func TestTimeBetweenRunsIsNoOutage(t *testing.T) {
	r := newTrial(0)
	r.refuse(pauseAfter, 0)
	r.wait(time.Minute)
	r.BeginRun(r.now)
	r.refuse(1, 0)
	equal(t, "state", r.state(), "pausing")
	equal(t, "trouble's age", r.TroubleAge(r.now), 0)
}

func TestDifferentFailuresInARowAreAnOutage(t *testing.T) {
	r := newTrial(5)
	for range 10 {
		r.Failed(r.now, "same", nil)
	}
	r.fail(3)
	equal(t, "state after four", r.state(), "healthy")
	r.fail(1)
	equal(t, "state after five", r.state(), "down")
	equal(t, "next call", r.NextCall(), t0.Add(downPause))
	equal(t, "trouble's age", r.TroubleAge(t0.Add(time.Second)), time.Second)

	// Once another has passed, the fault is known to be theirs.
	r.pass()
	r.ids = 0
	r.fail(5)
	equal(t, "state after the same again", r.state(), "healthy")
	equal(t, "they are known", r.Knows("m1") && !r.Knows("other"), true)

	never := newTrial(0)
	never.fail(5000)
	equal(t, "state with no limit", never.state(), "healthy")
}

func TestUntriedFollowersCountOnlyForAWhile(t *testing.T) {
	r := newTrial(3)
	r.Failed(t0, "head", []string{"second", "third"})
	equal(t, "state", r.state(), "down")
	r.wait(untriedTrust)
	equal(t, "state later", r.state(), "healthy")
}

func TestAnyTroubleEndsWithOneSuccess(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		r := newTrial(rapid.IntRange(0, 5).Draw(t, "failure limit"))
		t.Repeat(map[string]func(*rapid.T){
			"wait":    func(t *rapid.T) { r.wait(time.Duration(rapid.IntRange(0, 20_000).Draw(t, "ms")) * ms) },
			"refuse":  func(t *rapid.T) { r.refuse(4, time.Duration(rapid.IntRange(0, 60).Draw(t, "s"))*time.Second) },
			"fail":    func(*rapid.T) { r.fail(2) },
			"receive": func(*rapid.T) { r.Received(r.now, 10, false) },
			"run":     func(*rapid.T) { r.BeginRun(r.now) },
			"pass": func(t *rapid.T) {
				r.pass()
				if n, _ := r.MayReceive(r.now, 1); r.state() != "healthy" || r.Unavailable(r.now) || n < 1000 {
					t.Fatalf("%s after a success, and may receive %d", r.state(), n)
				}
			},
		})
	})
}
