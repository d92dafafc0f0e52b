package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/cli/endpoints"
	"github.com/poller/poller/internal/host"
	"github.com/poller/poller/internal/runner"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/target"
)

// A plan is the settings, read and ready to become a poller.
type plan struct {
	config poller.Config
	routes []plannedRoute // one for each of config.Routes
}

type plannedRoute struct {
	source  source
	queue   settings.QueueRef
	region  string                      // the SDK's, for a queue that names none
	probe   func(context.Context) error // nil without a target
	toQueue bool                        // the target is a queue
	table   *endpoints.Table            // nil unless each key has its own endpoint
	http    *target.HTTPConfig          // nil unless the target is HTTP
}

type planOptions struct {
	stdout         io.Writer // where print-and-delete prints
	log            io.Writer // where targets log
	only           []string  // names of the routes to keep; all if empty
	targetOptional bool
}

// newPlan reads every route's settings and reports all that are wrong. It makes no request.
func newPlan(ctx context.Context, base source, opts planOptions) (*plan, error) {
	if err := settings.CheckNames(os.Environ()); err != nil {
		return nil, exitError{exitUsage, err}
	}
	sources, err := base.routes()
	if err != nil {
		return nil, err
	}
	picked, err := selectRoutes(sources, opts.only)
	if err != nil {
		return nil, err
	}
	awsCfg, err := host.LoadAWS(ctx)
	if err != nil {
		return nil, exitError{exitUsage, err}
	}
	var p plan
	var errs []error
	for _, src := range picked {
		errs = append(errs, src.explain(p.add(awsCfg, src, opts))...)
	}
	// A route that is not picked still wants its messages.
	errs = append(errs, checkSharing(sources, awsCfg.Region)...)
	// In another process, it may share a limit with one that is.
	errs = append(errs, checkLimits(sources, everyFault)...)
	if err := badSettings(errs); err != nil {
		return nil, err
	}
	return &p, nil
}

func (p *plan) add(awsCfg aws.Config, src source, opts planOptions) error {
	cfg, cfgErr := poller.ConfigFromEnv(awsCfg, src.getenv)
	var (
		target    endpoint
		targetErr error
	)
	logger, _ := host.Logger(src.getenv, opts.log) // cfgErr has a bad setting
	logger = logger.With("route", src.name())
	switch {
	case settings.HTTPEndpoints.Text(src.getenv) != "":
		target, targetErr = newTableEndpoint(awsCfg, src, logger)
	case !opts.targetOptional || settings.Target.Text(src.getenv) != "":
		target, targetErr = newEndpoint(awsCfg, src.targetEnv, opts.stdout, logger)
	}
	if err := errors.Join(cfgErr, targetErr); err != nil {
		return err
	}
	route := cfg.Routes[0]
	for _, err := range settings.CheckBatches(route.BatchSize, route.BatchWindow, false, target.handler != nil) {
		targetErr = errors.Join(targetErr, err)
	}
	if targetErr != nil {
		return targetErr
	}
	for _, warning := range statusWarnings(target.http) {
		logger.Warn(warning)
	}
	route.Name = src.name()
	route.Handler, route.BatchHandler, route.Ready = target.handler, target.batchHandler, target.ready
	if target.table != nil {
		route.KeyRateFunc = target.table.Rate
	}
	// What is not the route's own is the same for every source, but only one with a table makes a store.
	cfg.Routes, cfg.LimitStore = p.config.Routes, cmp.Or(p.config.LimitStore, cfg.LimitStore)
	p.config = cfg
	p.config.Routes = append(p.config.Routes, route)
	p.routes = append(p.routes, plannedRoute{src, src.queue(), awsCfg.Region, target.probe, target.toQueue, target.table, target.http})
	return nil
}

// explain respells the settings that a run's error names, route by route.
func (p *plan) explain(err error) error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return err
	}
	errs := slices.Clone(joined.Unwrap())
	for i, err := range errs {
		failed, ok := errors.AsType[*runner.RouteError](err)
		if !ok || !is[*settings.Error](err) {
			continue
		}
		for _, route := range p.routes {
			if route.source.name() == failed.Route {
				errs[i] = &runner.RouteError{Route: failed.Route, Err: errors.Join(route.source.explain(failed.Err)...)}
			}
		}
	}
	return errors.Join(errs...)
}

// selectRoutes checks that the routes' names differ, and keeps those asked for.
func selectRoutes(sources []source, only []string) ([]source, error) {
	var names []string
	for _, src := range sources {
		name := src.name()
		if i := slices.Index(names, name); i >= 0 && name != "" {
			return nil, usageErrorf("%s: the route at line %d is also called %q; give each its own name",
				src.route.Place, sources[i].route.Place.Line, name)
		}
		names = append(names, name)
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return nil, usageErrorf("--route: no route is called %.80q; there are: %s", name, strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(sources), func(src source) bool {
		return len(only) > 0 && !slices.Contains(only, src.name())
	}), nil
}

// warnOfIdleFlags names each flag that the routes file overrides on every route.
func (p *plan) warnOfIdleFlags(w io.Writer) {
	for _, s := range settings.All() {
		_, given := p.routes[0].source.flags[s.Name]
		inherits := func(r plannedRoute) bool {
			_, own := r.source.route.Values[s.Name]
			return !own
		}
		if given && !slices.ContainsFunc(p.routes, inherits) {
			fmt.Fprintf(w, "poller: warning: --%s has no effect: the routes file sets it for every route\n", s.Flag())
		}
	}
}
