package poller

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/poller/poller/internal/cycle"
	"github.com/poller/poller/internal/host/collector"
	"github.com/poller/poller/internal/memory"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/runner"
	"github.com/poller/poller/internal/settings"
)

func (c Config) withDefaults() Config {
	settings.SetDefaults(&c)
	// A quarter leaves room for the copies that decoding and handlers make.
	c.MaxHeldBytes = cmp.Or(c.MaxHeldBytes, collector.FunctionMemory()/4, 512<<20)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

// forRunner takes a Config that has passed its checks and has its defaults.
func (c Config) forRunner() runner.Config {
	cfg := runner.Config{
		FlushMargin:      c.FlushMargin,
		ScheduleInterval: c.ScheduleInterval,
		GracePeriod:      c.GracePeriod,
		MaxInvocations:   c.MaxInvocations,
		Lambda:           c.Lambda,
		Metrics:          runner.Metrics{CloudWatch: c.Metrics.CloudWatch, EMF: c.Metrics.EMF, Namespace: c.Metrics.Namespace, Detailed: c.Metrics.Detailed},
		Logger:           c.Logger,
	}
	c.LimitStore = guardedStore{c.LimitStore}
	budget := memory.New(c.MaxHeldBytes)
	limits := map[string]sharedLimit{}
	for _, r := range c.Routes {
		route := r.forRunner(c, budget)
		if name := r.limit().Name(); name != "" {
			if _, ok := limits[name]; !ok {
				limits[name] = c.newLimit(r)
			}
			route.Engine.Shared, route.Engine.Priority, route.Lease = limits[name].gate, r.Priority, limits[name].lease
		}
		cfg.Routes = append(cfg.Routes, route)
	}
	return cfg
}

func (r Route) forRunner(c Config, budget *memory.Budget) runner.Route {
	// A stop waits for the open polls, so they must fit in the grace period.
	stayWait := cmp.Or(r.WaitTime, min(queue.MaxWait, c.GracePeriod.Truncate(time.Second)))
	settings.SetDefaults(&r)
	if r.BatchSize > queue.MaxBatch {
		r.BatchWindow = cmp.Or(r.BatchWindow, time.Second)
	}
	ref, _ := settings.ParseQueue(r.Queue)
	hours, _ := settings.ParseHours(r.ActiveHours) // blank gives the zero value, which is always open
	adapter := adapter{route: r, queue: ref.Name}
	return runner.Route{
		Name:        r.name(),
		Ready:       guardedReady(r.Ready),
		IsOutage:    IsUnavailable,
		Hours:       hours,
		MaxMessages: r.MaxMessages,
		MaxDuration: r.MaxDuration,
		Engine: cycle.Config{
			Queue:             queue.New(c.SQS, ref),
			Handler:           adapter.call,
			Matches:           adapter.matcher(),
			KeyOf:             adapter.keyOf(),
			KeySpacing:        r.keySpacing,
			KeySlots:          r.KeyConcurrency,
			RejectUnmatched:   r.Unmatched == "reject",
			RejectLastReceive: r.RejectLastReceive,
			BatchWindow:       r.BatchWindow,
			Batched:           r.BatchHandler != nil,
			SingleDeletes:     r.SingleDeletes,
			Concurrency:       r.Concurrency,
			BatchSize:         r.BatchSize,
			ParallelCycles:    r.ParallelCycles,
			Memory:            budget.Open(),
			MaxKeptBytes:      c.MaxHeldBytes / 2 / len(c.Routes),
			Spacing:           settings.Rate(r.RateLimit).Spacing(),
			Linger:            r.Linger,
			WaitTime:          r.WaitTime,
			StayWaitTime:      stayWait,
			MaxDelay:          r.MaxDelay,
			IdleTimeout:       r.IdleTimeout,
			HandlerTimeout:    r.HandlerTimeout,
			RetryDelay:        r.RetryDelay,
			RetryFor:          r.RetryFor,
			OutageFailures:    max(r.OutageFailures, 0),
			Logger:            c.Logger.With("route", r.name()),
		},
	}
}

func (r Route) name() string {
	ref, _ := settings.ParseQueue(r.Queue)
	return cmp.Or(r.Name, ref.Name)
}
