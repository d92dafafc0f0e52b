package queue

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	firstPause = 25 * time.Millisecond
	maxPause   = 2 * time.Second
	// minShrunkPause keeps the last moments of a run from becoming a busy loop.
	minShrunkPause = 50 * time.Millisecond

	// These give up after about 1.5 s of errors, or 9 s of throttling.
	maxAttempts          = 7
	maxThrottledAttempts = 11
)

// RetryAt says when to repeat a request that has failed so many times. Pauses
// double, but shrink as end nears, so that several more tries fit. A zero end
// means that there is none; ok is false when no time is left.
func RetryAt(now time.Time, failures int, end time.Time) (at time.Time, ok bool) {
	pause := min(firstPause<<min(failures-1, 10), maxPause)
	if !end.IsZero() {
		pause = min(pause, max(end.Sub(now)/4, minShrunkPause))
	}
	at = now.Add(jitter(pause, now))
	return at, end.IsZero() || at.Before(end)
}

// jitter gives a half to one and a half times the pause, so that pollers that
// were throttled together do not retry in step. The time is its seed: no two
// pollers fail in the same nanosecond, and the entries of one batch stay together.
func jitter(pause time.Duration, now time.Time) time.Duration {
	draw := rand.NewPCG(uint64(now.UnixNano()), 0).Uint64()
	return pause/2 + time.Duration(draw%uint64(pause))
}

// retry repeats request until it succeeds, cannot succeed, would start after
// lastStart, or quit is closed.
func retry(quit <-chan struct{}, lastStart time.Time, request func() error) error {
	for failures := 1; ; failures++ {
		err := request()
		if err == nil || !Retryable(err) {
			return err
		}
		limit := maxAttempts
		if KindOf(err) == Throttled {
			limit = maxThrottledAttempts
		}
		at, ok := RetryAt(time.Now(), failures, lastStart)
		if !ok || failures >= limit {
			return err
		}
		select {
		case <-time.After(time.Until(at)):
		case <-quit:
			return err
		}
	}
}

func deadlineOf(ctx context.Context) time.Time {
	deadline, _ := ctx.Deadline()
	return deadline
}
