package gate

import (
	"testing"
	"time"

	"github.com/poller/poller/internal/retry"
)

func TestBackoffGrowsOnlyIfFailuresWouldTakeOverHalfTheTime(t *testing.T) {
	const callTime = 5 * time.Second
	for _, bad := range []int{1, 80, 400, 2000} {
		turns, now := turns{newWait: true}, t0
		back, backoff := make([]time.Time, bad), time.Duration(0)
		for n := range 10 * bad {
			now = later(now, back[n%bad]).Add(callTime)
			backoff = max(turns.bookReturn(now, callTime), retry.MaxBackoff)
			back[n%bad] = now.Add(backoff)
		}
		want := max(2*time.Duration(bad)*callTime, retry.MaxBackoff)
		between(t, "backoff", backoff, want*99/100, want)
	}
}

func TestBackoffDoesNotGrowWhileNothingWaits(t *testing.T) {
	var turns turns
	equal(t, "backoff", turns.bookReturn(t0, time.Hour), 0)
}

func TestNewMessagesKeepTheirTurnUntilOneIsTried(t *testing.T) {
	r := newRoute()
	r.Took(r.now, 1, 1, true)
	equal(t, "retries' turn after their own", r.RetriesTurn(r.now), false)
	r.Took(r.now, 1, 0, true)
	equal(t, "after a receive", r.RetriesTurn(r.now), true)
	r.LeftUntried()
	equal(t, "if that was left untried", r.RetriesTurn(r.now), false)
}

func TestFollowersCountTowardTheRetriesShareOfARound(t *testing.T) {
	for lane, again := range map[int]bool{roundRetries - 1: true, roundRetries: false} {
		r := newRoute()
		r.refuse("head")
		r.Took(r.now, lane, 1, true)
		r.Took(r.now, 10, 0, true)
		equal(t, "retries' turn", r.RetriesTurn(r.now), again)
		r.passNew(1)
		equal(t, "once a call has passed", r.RetriesTurn(r.now), true)
	}
}
