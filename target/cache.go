package target

import (
	"context"
	"sync/atomic"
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
}

func newCache[T any](fetch func(context.Context) (*T, error)) *cache[T] {
	return &cache[T]{fetch: fetch, turn: make(chan struct{}, 1)}
}

func (c *cache[T]) get(ctx context.Context) (*T, error) {
	if value := c.value.Load(); value != nil {
		return value, nil
	}
	return c.replace(ctx, nil)
}

// replace returns a value that was fetched later than stale. If it cannot, the
// cache keeps what it has.
func (c *cache[T]) replace(ctx context.Context, stale *T) (*T, error) {
	earlier := c.failure.Load()
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if value := c.value.Load(); value != stale {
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
	c.value.Store(value)
	return value, nil
}
