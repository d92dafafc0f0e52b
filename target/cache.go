package target

import (
	"context"
	"sync/atomic"
	"time"
)

// A cache keeps what a request fetched. However many callers need the value at
// once, one fetches it.
type cache[T any] struct {
	fetch func(context.Context) (*T, error)
	value atomic.Pointer[T]
	turn  chan struct{} // a mutex whose waiters heed their contexts
	// failure is the last fetch's error. Those who waited for that fetch share
	// it, or each in turn would wait for a server that is down.
	failure atomic.Pointer[error]
	// replaced is when a value last took another's place, by the wall clock, which
	// counts the time that a process was frozen. The turn guards it.
	replaced time.Time
}

func newCache[T any](fetch func(context.Context) (*T, error)) *cache[T] {
	return &cache[T]{fetch: fetch, turn: make(chan struct{}, 1)}
}

func (c *cache[T]) get(ctx context.Context) (*T, error) {
	if value := c.value.Load(); value != nil {
		return value, nil
	}
	return c.replace(ctx, nil, 0)
}

// replace returns a value that was fetched later than stale. If it cannot, the
// cache keeps what it has. Within pause of the last replacement it returns stale.
func (c *cache[T]) replace(ctx context.Context, stale *T, pause time.Duration) (*T, error) {
	earlier := c.failure.Load()
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if value := c.value.Load(); value != stale || time.Since(c.replaced).Abs() < pause {
		return value, nil
	}
	if failure := c.failure.Load(); failure != earlier {
		return nil, *failure
	}
	bounded, cancel := context.WithTimeout(ctx, awsTimeout)
	defer cancel()
	value, err := c.fetch(bounded)
	if err != nil {
		if ctx.Err() == nil { // one caller's end is no reason for the others to fail
			c.failure.Store(&err)
		}
		return nil, err
	}
	if stale != nil {
		c.replaced = time.Now().Round(0)
	}
	c.value.Store(value)
	return value, nil
}
