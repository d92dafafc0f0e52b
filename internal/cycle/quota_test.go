package cycle

import (
	"math"
	"testing"
)

func TestQuotaCountsWhatIsTakenAndRequested(t *testing.T) {
	q := quota{most: 25}
	q.take(10)
	equal(t, "left beside a poll for ten", q.left(10), 5)
	equal(t, "reached", q.reached(), false)
	q.take(15)
	equal(t, "reached, with all taken", q.reached(), true)
}

func TestNoQuotaIsNeverReached(t *testing.T) {
	var q quota
	q.take(1_000_000)
	equal(t, "a helper's bound", q.giveAway(10, 3), 0)
	equal(t, "left", q.left(10), math.MaxInt)
	equal(t, "reached", q.reached(), false)
}

func TestSharesOfAQuotaAddUpToIt(t *testing.T) {
	const most, taken, requested = 103, 20, 10
	for helpers := 1; helpers < most-taken-requested; helpers++ {
		q := quota{most: most, taken: taken}
		each := q.giveAway(requested, helpers)
		own := q.left(requested)
		equal(t, "messages in all", taken+requested+own+helpers*each, most)
		if each < 1 || own < each || own > each+helpers {
			t.Errorf("%d helpers get %d each, and the run keeps %d", helpers, each, own)
		}
	}
}
