package queue

import (
	"testing"
	"time"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

func TestPollersThrottledTogetherDoNotRetryInStep(t *testing.T) {
	const pollers, usual = 1000, 400 * time.Millisecond // after five failures
	busiest, total, inSlot := 0, time.Duration(0), map[time.Duration]int{}
	for i := range pollers {
		now := noon.Add(time.Duration(i) * time.Microsecond)
		at, _ := RetryAt(now, 5, time.Time{})
		slot := at.Sub(noon) / (usual / 10)
		inSlot[slot]++
		busiest, total = max(busiest, inSlot[slot]), total+at.Sub(now)
	}
	if mean := total / pollers; busiest > pollers/7 || (mean-usual).Abs() > usual/20 {
		t.Errorf("%d retry within a tenth of the pause, which is %v on average", busiest, mean)
	}
}

func TestPausesGrowToABoundAndShrinkAsTheEndNears(t *testing.T) {
	for i := range 1000 {
		now := noon.Add(time.Duration(i) * time.Millisecond)
		for _, c := range []struct {
			failures      int
			left          time.Duration
			least, almost time.Duration
		}{
			{1, time.Hour, firstPause / 2, firstPause * 3 / 2},
			{100, time.Hour, maxPause / 2, maxPause * 3 / 2},
			{100, time.Second, time.Second / 8, time.Second * 3 / 8},
			{100, 80 * time.Millisecond, minShrunkPause / 2, minShrunkPause * 3 / 2},
		} {
			if at, ok := RetryAt(now, c.failures, now.Add(c.left)); !ok || at.Sub(now) < c.least || at.Sub(now) >= c.almost {
				t.Fatalf("%+v: a pause of %v, %v", c, at.Sub(now), ok)
			}
		}
		if _, ok := RetryAt(now, 1, now.Add(firstPause/2)); ok {
			t.Fatal("a retry would start after the end")
		}
	}
}
