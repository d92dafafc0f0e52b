// Package memory shares one budget of bytes among a poller's routes, by need.
package memory

import (
	"context"
	"sync"
)

// A Budget bounds what all routes hold. It is safe for concurrent use.
type Budget struct {
	total int

	mu sync.Mutex
	// These are sums over the accounts.
	held, reserved, pressed int
	payloads                int
	// freed is closed when bytes come free, if a payload is waiting.
	freed chan struct{}
}

// New returns a budget of so many bytes.
func New(total int) *Budget { return &Budget{total: total} }

// Use is what a route takes of the budget.
type Use struct {
	// Held is messages in memory, and Reserved the most that open polls may add.
	Held, Reserved int
	// Pressed says that the route would receive more if its limit allowed.
	Pressed bool
}

// An Account is one route's part of a budget. One goroutine uses it at a time.
type Account struct {
	budget *Budget
	use    Use
}

// Open returns an empty account.
func (b *Budget) Open() *Account { return &Account{budget: b} }

// Update records the route's use, and returns its limit: all that the others
// leave, or an even share while others are pressed too.
func (a *Account) Update(use Use) (limit int) {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if use.Held < a.use.Held {
		b.wake()
	}
	b.held += use.Held - a.use.Held
	b.reserved += use.Reserved - a.use.Reserved
	b.pressed += count(use.Pressed) - count(a.use.Pressed)
	a.use = use
	others := b.held + b.reserved + b.payloads - use.Held - use.Reserved
	return min(b.total-others, b.total/(1+b.pressed-count(use.Pressed)))
}

func count(set bool) int {
	if set {
		return 1
	}
	return 0
}

func (b *Budget) wake() {
	if b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}

type budgetKey struct{}

// Context returns ctx with the account's budget in it, for [Hold].
func (a *Account) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, budgetKey{}, a.budget)
}

// Hold counts bytes that a handler fetches toward the budget in its context, if
// there is one. It waits until they fit, or no other call holds any.
func Hold(ctx context.Context, bytes int) (release func(), err error) {
	b, ok := ctx.Value(budgetKey{}).(*Budget)
	if !ok {
		return func() {}, nil
	}
	for {
		freed := b.tryHold(bytes)
		if freed == nil {
			return sync.OnceFunc(func() { b.release(bytes) }), nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// tryHold returns nil if it took the bytes, or else what to wait for.
func (b *Budget) tryHold(bytes int) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.payloads == 0 || b.held+b.payloads+bytes <= b.total {
		b.payloads += bytes
		return nil
	}
	if b.freed == nil {
		b.freed = make(chan struct{})
	}
	return b.freed
}

func (b *Budget) release(bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.payloads -= bytes
	b.wake()
}
