package cycle

import (
	"testing"
	"time"
)

func TestIdleTimeoutCountsFromTheLastActivity(t *testing.T) {
	i := idleness{timeout: 5 * time.Second, lastActive: t0}
	state := func() [2]bool { return [2]bool{i.seenEmpty, i.timedOut} }
	i.empty(at(5 * time.Second))
	equal(t, "empty, at the timeout", state(), [2]bool{true, true})

	open := &poll{activity: i.activity}
	equal(t, "quiet during a new poll", i.quietDuring(open), true)
	i.active(at(6 * time.Second))
	equal(t, "quiet, once messages came", i.quietDuring(open), false)
	equal(t, "once messages came", state(), [2]bool{false, false})

	i.empty(at(10 * time.Second))
	equal(t, "empty, before the timeout", state(), [2]bool{true, false})
}
