package behaviour

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/poller/poller"
)

// A limit admits a call, or says how long until it would. done ends an admitted one.
type limit struct {
	admit func() (wait time.Duration, ok bool)
	done  func()
}

func tokenBucket(perSecond float64, burst int) func() limit {
	return func() limit { return limitOf(rate.NewLimiter(rate.Limit(perSecond), burst)) }
}

func limitOf(bucket *rate.Limiter) limit {
	return limit{admit: func() (time.Duration, bool) {
		return time.Duration(float64(time.Second) / float64(bucket.Limit())), bucket.Allow()
	}}
}

// fixedWindow counts calls in windows of the clock, which do not line up with the ticks.
func fixedWindow(calls int, length, offset time.Duration) func() limit {
	return func() limit {
		var window time.Time
		var used int
		return limit{admit: func() (time.Duration, bool) {
			now := time.Now().Add(offset)
			if w := now.Truncate(length); !w.Equal(window) {
				window, used = w, 0
			}
			used++
			return window.Add(length).Sub(now), used <= calls
		}}
	}
}

func atOnce(calls int) func() limit {
	return func() limit {
		running := 0
		return limit{done: func() { running-- }, admit: func() (time.Duration, bool) {
			if running == calls {
				return 0, false
			}
			running++
			return 0, true
		}}
	}
}

// An api is a target with any of a limit, bad messages and uneven calls. It turns
// a call away in a tenth of callTime.
type api struct {
	limit      limit
	retryAfter bool
	takes      func() time.Duration

	// A call with a bad message gets answer, after badTakes if that is set.
	bad      func(n int) bool
	answer   error
	badTakes time.Duration
	// badAreFree says that such a call is turned away before the limit counts it.
	badAreFree bool

	mu sync.Mutex
	// These count calls with no bad message, but for delivered.
	passed, refused, delivered int
	// charged are the bad messages that the limit has counted.
	charged map[int]bool
}

func (a *api) handle(ctx context.Context, m poller.Message) error {
	return a.handleBatch(ctx, []poller.Message{m})
}

func (a *api) handleBatch(_ context.Context, msgs []poller.Message) error {
	takes, admitted, err := a.decide(msgs)
	time.Sleep(takes)
	if admitted && a.limit.done != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.limit.done()
	}
	return err
}

func (a *api) decide(msgs []poller.Message) (takes time.Duration, admitted bool, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	bad := slices.ContainsFunc(msgs, func(m poller.Message) bool { return !a.healthy(numberOf(m)) })
	if admitted = a.limit.admit != nil && (!bad || !a.badAreFree); admitted {
		if wait, ok := a.limit.admit(); !ok {
			if !bad {
				a.refused++
			}
			if a.retryAfter { // in whole seconds, as the header is
				return callTime / 10, false, errors.Join(errRefused, poller.RetryAfter((wait + time.Second - 1).Truncate(time.Second)))
			}
			return callTime / 10, false, errRefused
		}
	}
	if bad && admitted {
		if a.charged == nil {
			a.charged = map[int]bool{}
		}
		a.charged[numberOf(msgs[0])] = true
	}
	if bad {
		return max(a.badTakes, callTime/10), admitted, a.answer
	}
	if a.passed, a.delivered = a.passed+1, a.delivered+len(msgs); a.takes != nil {
		return a.takes(), admitted, nil
	}
	return callTime, admitted, nil
}

func (a *api) healthy(n int) bool { return a.bad == nil || !a.bad(n) }

// refusedShare is of the calls with no bad message.
func (a *api) refusedShare() float64 { return float64(a.refused) / float64(a.refused+a.passed) }

// healthyAmong counts the healthy ones of the first so many messages.
func (a *api) healthyAmong(messages int) (healthy int) {
	for n := range messages {
		if a.healthy(n) {
			healthy++
		}
	}
	return healthy
}
