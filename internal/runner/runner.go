// Package runner runs a poller's routes side by side. It turns a deadline, the
// settings and an invocation's event into each route's limits, starts helpers,
// and publishes the metrics. As a service, it keeps each route's endless run going.
// What happens within a run is package cycle's.
package runner

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/poller/poller/internal/cycle"
)

// Config is a poller's settings, checked and with their defaults filled in.
type Config struct {
	Routes           []Route
	FlushMargin      time.Duration
	ScheduleInterval time.Duration
	GracePeriod      time.Duration
	MaxInvocations   int
	Lambda           LambdaClient
	Metrics          Metrics
	Logger           *slog.Logger
}

// A Result is what a run did on one route.
type Result struct {
	Route, Queue string
	cycle.Result
}

// A RouteError says why a route could not work.
type RouteError struct {
	Route string
	Err   error
}

func (e *RouteError) Error() string { return "route " + e.Route + ": " + e.Err.Error() }

func (e *RouteError) Unwrap() error { return e.Err }

// A Runner holds the routes from one run to the next. Runs take turns.
type Runner struct {
	cfg    Config
	routes []*route
	turn   chan struct{}
}

// New returns a Runner that has not run yet.
func New(cfg Config) *Runner {
	rn := &Runner{cfg: cfg, turn: make(chan struct{}, 1)}
	for _, r := range cfg.Routes {
		rn.routes = append(rn.routes, &route{Route: r, core: cycle.NewRoute(r.Engine), interval: cfg.ScheduleInterval})
	}
	return rn
}

// Run drains every route. An error means that none was started; a route's own
// error is in its result.
func (rn *Runner) Run(ctx context.Context) ([]Result, error) { return rn.run(ctx, event{}) }

// Invoke is [Runner.Run] for a Lambda invocation, whose payload may narrow the run.
func (rn *Runner) Invoke(ctx context.Context, payload []byte) ([]Result, error) {
	ev, err := parseEvent(payload, time.Now())
	if err != nil {
		return nil, fmt.Errorf("event: %w", err)
	}
	if ev.helper != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, ev.helper.Until)
		defer cancel()
	}
	return rn.run(ctx, ev)
}

func (rn *Runner) run(ctx context.Context, ev event) ([]Result, error) {
	routes, err := rn.pick(ev.routes)
	if err != nil {
		return nil, err
	}
	if err := rn.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer func() { <-rn.turn }()

	b := newBudget(ctx, rn.cfg.FlushMargin)
	crew := rn.newCrew(ctx, ev)
	results := make([]Result, len(routes))
	endLeases := beginLeases(routes)
	var wg sync.WaitGroup
	for i, r := range routes {
		wg.Go(func() { results[i] = Result{r.Name, r.Engine.Queue.Name, r.run(ctx, b, ev, crew)} })
	}
	wg.Wait()
	endLeases(b.publishBy(), func() { rn.publish(ctx, b, results) })
	return results, nil
}

func (rn *Runner) takeTurn(ctx context.Context) error {
	select {
	case rn.turn <- struct{}{}: // first, so that a free turn wins over an ended context
		return nil
	default:
	}
	select {
	case rn.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("waiting for another run to end: %w", ctx.Err())
	}
}

// pick returns the named routes, or all of them.
func (rn *Runner) pick(names []string) ([]*route, error) {
	if names == nil {
		return rn.routes, nil
	}
	var known []string
	for _, r := range rn.routes {
		known = append(known, r.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("event: no route is named %.100q; the routes are %q", name, known)
		}
	}
	return slices.DeleteFunc(slices.Clone(rn.routes), func(r *route) bool { return !slices.Contains(names, r.Name) }), nil
}
