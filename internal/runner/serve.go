package runner

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/poller/poller/internal/settings"
)

const (
	// publishEvery is CloudWatch's standard resolution.
	publishEvery = time.Minute
	// checkWait is how long the routes wait for each other's first checks. Shorter,
	// and a mistake in one would find the others holding messages and long polls;
	// longer, and one target's outage would hold up the rest.
	checkWait = 3 * time.Second
)

// Serve runs every route until ctx ends, or until one shows a mistake at its
// start. The results are the totals. An error means that no route was started.
func (rn *Runner) Serve(ctx context.Context) ([]Result, error) {
	if err := rn.checkEndless(); err != nil {
		return nil, err
	}
	if err := rn.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer func() { <-rn.turn }()

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	monitor := monitorOf(ctx)
	services := make([]*service, len(rn.routes))
	for i, r := range rn.routes {
		services[i] = newService(r, &rn.cfg, monitor.observe)
	}
	monitor.watch(services)
	rn.cfg.Logger.Info("serving", "routes", len(services))

	endLeases := beginLeases(rn.routes)
	errs := make([]error, len(services))
	start := newBarrier(len(services), checkWait)
	var wg sync.WaitGroup
	for i, s := range services {
		wg.Go(func() {
			if errs[i] = s.check(ctx); errs[i] == nil {
				start.pass(ctx)
				errs[i] = s.serve(ctx)
			}
			stop()
		})
	}
	wg.Go(func() {
		<-ctx.Done()
		rn.cfg.Logger.Info("stopping, once running calls and open polls have ended", "gracePeriod", rn.cfg.GracePeriod.String())
	})
	rn.publishUntilDone(ctx, services, &wg)
	endLeases(budget{}.publishBy(), func() { rn.publishRecent(ctx, services) })

	results := make([]Result, len(services))
	for i, s := range services {
		results[i] = s.meter.totals(errs[i])
	}
	return results, nil
}

// checkEndless refuses the bounds of a run, which a service could only ignore.
func (rn *Runner) checkEndless() error {
	var errs []error
	for _, r := range rn.routes {
		refuse := func(s *settings.Setting) {
			errs = append(errs, &RouteError{r.Name, s.Wrong(errors.New("bounds one run, and a service has no runs: unset it, or use a rate limit or active hours"))})
		}
		if r.MaxMessages > 0 {
			refuse(settings.RunMaxMessages.Setting)
		}
		if r.MaxDuration > 0 {
			refuse(settings.RunMaxDuration.Setting)
		}
	}
	return errors.Join(errs...)
}

// publishUntilDone sends the metrics each minute, until the routes have stopped.
func (rn *Runner) publishUntilDone(ctx context.Context, services []*service, routes *sync.WaitGroup) {
	done := make(chan struct{})
	go func() {
		routes.Wait()
		close(done)
	}()
	ticker := time.NewTicker(publishEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			rn.publishRecent(ctx, services)
		case <-done:
			return
		}
	}
}

func (rn *Runner) publishRecent(ctx context.Context, services []*service) {
	results := make([]Result, len(services))
	for i, s := range services {
		results[i] = s.meter.takeRecent()
	}
	rn.publish(ctx, budget{}, results)
}

// A barrier opens when everyone has come to it, or at a time.
type barrier struct {
	opensAt time.Time
	all     chan struct{}

	mu      sync.Mutex
	missing int
}

func newBarrier(n int, wait time.Duration) *barrier {
	return &barrier{opensAt: time.Now().Add(wait), all: make(chan struct{}), missing: n}
}

func (b *barrier) pass(ctx context.Context) {
	b.mu.Lock()
	if b.missing--; b.missing == 0 {
		close(b.all)
	}
	b.mu.Unlock()
	select {
	case <-b.all:
	case <-time.After(time.Until(b.opensAt)):
	case <-ctx.Done():
	}
}
