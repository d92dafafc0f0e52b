package runner

import (
	"context"
	"sync"
	"time"

	"github.com/poller/poller/internal/share"
)

// beginLeases lets the routes' limits lease their shares. end gives those up beside
// the run's last step, and returns when both are done.
func beginLeases(routes []*route) (end func(by time.Time, last func())) {
	ends := map[*share.Lease]func(context.Context){}
	for _, r := range routes {
		if r.Lease != nil && ends[r.Lease] == nil {
			ends[r.Lease] = r.Lease.Begin()
		}
	}
	return func(by time.Time, last func()) {
		ctx, cancel := context.WithDeadline(context.Background(), by)
		defer cancel()
		var wg sync.WaitGroup
		for _, end := range ends {
			wg.Go(func() { end(ctx) })
		}
		last()
		wg.Wait()
	}
}
