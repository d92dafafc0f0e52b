package poller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/poller/poller/internal/cycle"
)

// A Poller drains its routes each time that it is run. Keep one for the life of
// the process: it remembers queue attributes, handler times and outages. Runs
// take turns.
type Poller struct {
	cfg    Config
	routes []*route
	turn   chan struct{}
}

// New checks cfg and returns a Poller. It makes no request.
func New(cfg Config) (*Poller, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	p := &Poller{cfg: cfg.withDefaults(), turn: make(chan struct{}, 1)}
	for _, r := range cfg.Routes {
		p.routes = append(p.routes, newRoute(p.cfg, r))
	}
	return p, nil
}

// Run drains every route, side by side, until it is idle or reaches a bound. It
// returns before ctx's deadline, and makes no request afterwards. Cancelling ctx
// cancels the handlers; Run then flushes, and returns no error.
//
// Handler failures are in the report. An error means that a route could not
// work, say for a missing queue or permission; the report is valid then too.
func (p *Poller) Run(ctx context.Context) (Report, error) { return p.run(ctx, event{}) }

// Invoke is [Poller.Run] as a Lambda handler: pass it to lambda.Start. Any
// EventBridge envelope, {} or null starts a run, and an event such as
//
//	{"routes": ["orders"], "maxMessages": 500, "maxDuration": "30s"}
//
// narrows it. An event never raises a limit.
func (p *Poller) Invoke(ctx context.Context, payload json.RawMessage) (Report, error) {
	ev, err := parseEvent(payload, time.Now())
	if err != nil {
		return Report{}, fmt.Errorf("event: %w", err)
	}
	if ev.helper != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, ev.helper.Until)
		defer cancel()
	}
	return p.run(ctx, ev)
}

func (p *Poller) run(ctx context.Context, ev event) (Report, error) {
	routes, err := p.pick(ev.routes)
	if err != nil {
		return Report{}, err
	}
	if err := p.takeTurn(ctx); err != nil {
		return Report{}, err
	}
	defer func() { <-p.turn }()

	b := newBudget(ctx, p.cfg.FlushMargin)
	crew := p.newCrew(ctx, ev)
	results := make([]cycle.Result, len(routes))
	var wg sync.WaitGroup
	for i, r := range routes {
		wg.Go(func() { results[i] = r.run(ctx, b, ev, crew) })
	}
	wg.Wait()
	p.publish(ctx, b, routes, results)
	return p.report(routes, results)
}

func (p *Poller) takeTurn(ctx context.Context) error {
	select {
	case p.turn <- struct{}{}: // first, so that a free turn wins over an ended context
		return nil
	default:
	}
	select {
	case p.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("waiting for another run to end: %w", ctx.Err())
	}
}

// pick returns the named routes, or all of them.
func (p *Poller) pick(names []string) ([]*route, error) {
	if names == nil {
		return p.routes, nil
	}
	var known []string
	for _, r := range p.routes {
		known = append(known, r.name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("event: no route is named %.100q; the routes are %q", name, known)
		}
	}
	return slices.DeleteFunc(slices.Clone(p.routes), func(r *route) bool { return !slices.Contains(names, r.name) }), nil
}

// report logs the run's one summary line, which is all that is left of the
// report when an error fails the invocation.
func (p *Poller) report(routes []*route, results []cycle.Result) (Report, error) {
	var report Report
	var errs []error
	for i, r := range routes {
		report.Routes = append(report.Routes, newRouteReport(r.name, r.core.Queue.Name, &results[i]))
		if err := results[i].Err; err != nil {
			errs = append(errs, fmt.Errorf("route %s: %w", r.name, err))
		}
	}
	level := slog.LevelInfo
	if len(errs) > 0 {
		level = slog.LevelError
	}
	p.cfg.Logger.LogAttrs(context.Background(), level, "run ended", slog.Any("routes", summary(report.Routes)))
	return report, errors.Join(errs...)
}
