package runner

import (
	"context"
	"errors"
	"time"

	"github.com/poller/poller/internal/cycle"
	"github.com/poller/poller/internal/queue"
)

const (
	// The pause after a failed run doubles between these. With the time for Ready,
	// the longest still lets a route flow within a minute of recovery.
	firstPause, longestPause = time.Second, 30 * time.Second
	// callLimit frees the slots of a target that never answers. It is Lambda's own
	// limit, so it cuts no call that would have finished on a schedule.
	callLimit = 15 * time.Minute
	// startupTime is how long an error can count as a mistake in the settings.
	startupTime = 30 * time.Second
)

// A service keeps one route going. The engine's endless run does nearly all of
// that; the service starts another after a night's sleep, or after an error.
type service struct {
	*route
	cfg     *Config
	started time.Time
	meter   *meter
	pulse   pulse
}

func newService(r *route, cfg *Config, observe func(Result)) *service {
	return &service{route: r, cfg: cfg, started: time.Now(), meter: newMeter(r, observe), pulse: pulse{lastTurn: r.core.LastTurn}}
}

// check looks for a mistake, whatever the hour, and receives nothing.
func (s *service) check(ctx context.Context) error {
	s.pulse.begin(time.Now())
	defer s.pulse.end(false)
	describeCtx, cancel := context.WithTimeout(ctx, checkWait)
	defer cancel()
	if _, err := s.Engine.Queue.Describe(describeCtx, describeCtx.Done()); s.isMistake(ctx, err) {
		return err
	}
	if s.Lease != nil {
		leaseCtx, cancel := context.WithTimeout(ctx, checkWait)
		defer cancel()
		if err := s.Lease.Check(leaseCtx); err != nil {
			return err
		}
	}
	if err := s.checkReady(ctx, time.Time{}); s.isMistake(ctx, err) {
		return err
	}
	return nil
}

// isMistake reports whether err should end the process. Once the route has worked,
// none does: a queue or a permission that has gone may come back.
func (s *service) isMistake(ctx context.Context, err error) bool {
	if err == nil || ctx.Err() != nil || time.Since(s.started) > startupTime || s.meter.hasDeleted() {
		return false
	}
	return !queue.Retryable(err) && !s.IsOutage(err) && !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, cycle.ErrStuck)
}

// serve returns when ctx ends, or with a mistake.
func (s *service) serve(ctx context.Context) error {
	pause := firstPause
	for s.awaitHours(ctx) {
		began := time.Now()
		closes := s.Hours.Close(began)
		err := s.runUntil(ctx, closes)
		switch {
		case ctx.Err() != nil:
		case s.isMistake(ctx, err):
			return err
		case err == nil: // too little of the active hours is left for another call
			sleep(ctx, max(time.Until(closes), firstPause))
		default:
			if time.Since(began) > 2*longestPause {
				pause = firstPause
			}
			s.Engine.Logger.Error("the route cannot work, and will try again", "error", err.Error(), "nextAttempt", pause.String())
			sleep(ctx, pause)
			pause = min(2*pause, longestPause)
		}
	}
	return nil
}

// runUntil makes one endless run. closes is zero if the route works at all hours.
func (s *service) runUntil(ctx context.Context, closes time.Time) (err error) {
	s.pulse.begin(time.Now())
	defer func() { s.pulse.end(errors.Is(err, cycle.ErrStuck)) }()
	if err := s.checkReady(ctx, closes); err != nil {
		if ctx.Err() == nil {
			s.meter.setTarget(unready, err)
		}
		return err
	}
	s.meter.setTarget(inUse, nil)
	limits := cycle.Limits{
		Endless: true, StopGrace: s.cfg.GracePeriod, CallLimit: callLimit, Interval: time.Minute,
		Cutoff: closes, CutoffReason: cycle.StopInactive, Grace: s.cfg.FlushMargin / 5,
	}
	if !closes.IsZero() {
		limits.SettleBy = closes.Add(max(s.cfg.FlushMargin, maxSettleTime))
	}
	result := s.core.Run(ctx, limits)
	s.meter.ended(result)
	return result.Err
}

// awaitHours reports whether the route should work now: false once ctx has ended.
func (s *service) awaitHours(ctx context.Context) bool {
	if ctx.Err() == nil && !s.Hours.Open(time.Now()) {
		s.Engine.Logger.Info("sleeping until the active hours")
		s.meter.setTarget(unused, nil)
		// A minute at a time, since the wall clock may jump, or the machine be suspended.
		for now := time.Now(); ctx.Err() == nil && !s.Hours.Open(now); now = time.Now() {
			sleep(ctx, now.Truncate(time.Minute).Add(time.Minute).Sub(now))
		}
		if ctx.Err() == nil {
			s.Engine.Logger.Info("the active hours have begun")
		}
	}
	return ctx.Err() == nil
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
