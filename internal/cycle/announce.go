package cycle

import (
	"context"
	"sync"
	"time"

	"github.com/poller/poller/internal/gate"
)

// announcements hold the strictest quota that a call's handler has reported, from any goroutine.
type announcements struct {
	mu        sync.Mutex
	strictest gate.Announcement
}

type announcementsKey struct{}

func (as *announcements) context(ctx context.Context) context.Context {
	return context.WithValue(ctx, announcementsKey{}, as)
}

func (as *announcements) read() gate.Announcement {
	as.mu.Lock()
	defer as.mu.Unlock()
	return as.strictest
}

// Announce records the target's quota for the handler call that ctx belongs to. Outside one, it does nothing.
func Announce(ctx context.Context, left int, reset time.Duration) {
	if as, ok := ctx.Value(announcementsKey{}).(*announcements); ok {
		as.mu.Lock()
		defer as.mu.Unlock()
		// On the wall clock, which runs on while Lambda freezes the process.
		as.strictest = as.strictest.Stricter(gate.Announcement{Left: left, ResetAt: time.Now().Add(reset).Round(0)})
	}
}
