package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/poller/poller/internal/cli/check"
	"github.com/poller/poller/internal/settings"
)

const checkUsage = `Usage: poller check [flags]

Tests the settings, and whether each queue, target and limit table can be reached.
Counts the messages, and says how long an outage each queue's maxReceiveCount covers
and what looks unwise. It receives nothing and delivers nothing.
With --sample it shows instead what a message would become, and sends nothing.

Examples:
  poller check --queue orders
  poller check --queue orders --target https://example.com/hook --rate-limit 600/m
  poller check --config routes.yaml --json
  poller check --config routes.yaml --sample order.json

Exit codes: 0 all can be reached (warnings or not), 1 something cannot, 2 a bad setting,
3 the sample would fail.
`

// A checkedRoute is what check found out about one route.
type checkedRoute struct {
	Name     string         `json:"name"`
	Queue    check.Queue    `json:"queue"`
	Target   *checkedTarget `json:"target,omitempty"`
	Warnings []string       `json:"warnings"`

	RetryForSeconds int           `json:"retryForSeconds,omitempty"`
	Outage          *check.Outage `json:"outage,omitempty"`

	LimitTable *checkedLimitTable `json:"limitTable,omitempty"`
}

type checkedTarget struct {
	Reachable bool   `json:"reachable"`
	Error     string `json:"error,omitempty"`
	// Endpoints is how many entries a table has. Reachable then says that it was read.
	Endpoints *int `json:"endpoints,omitempty"`
}

func (t terminal) check(ctx context.Context, args []string) error {
	flags := newFlagSet("check", checkUsage, settings.All())
	asJSON := flags.Bool("json", false, "print the findings as one line of JSON")
	sample := flags.String("sample", "", "a `file` with a message's body, or a line of poller peek --json: print its request and the filter's verdict")
	only := flags.list("route", routeHelp)
	src, err := flags.parse(t, args)
	if err != nil {
		return err
	}
	// A routes file is there to be run, so each of its routes needs a target.
	optional := settings.Config.Text(src.getenv) == ""
	plan, err := newPlan(ctx, src, planOptions{stdout: io.Discard, log: io.Discard, only: *only, targetOptional: optional})
	if err != nil {
		return err
	}
	plan.warnOfIdleFlags(t.stderr)
	if *sample != "" {
		return t.checkSample(ctx, plan, *sample, *asJSON)
	}

	routes := make([]checkedRoute, len(plan.routes))
	var wg sync.WaitGroup
	for i := range routes {
		wg.Go(func() { routes[i] = plan.check(ctx, i) })
	}
	wg.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}

	var unreachable []error
	for _, r := range routes {
		if r.Queue.Error != "" {
			unreachable = append(unreachable, fmt.Errorf("%s: the queue cannot be reached", r.Name))
		}
		if r.Target != nil && !r.Target.Reachable {
			unreachable = append(unreachable, fmt.Errorf("%s: the target cannot be reached", r.Name))
		}
		if r.LimitTable != nil && !r.LimitTable.Usable {
			unreachable = append(unreachable, fmt.Errorf("%s: the limit table cannot be used", r.Name))
		}
	}
	if *asJSON {
		err = json.NewEncoder(t.stdout).Encode(map[string][]checkedRoute{"routes": routes})
	} else {
		_, err = io.WriteString(t.stdout, describeRoutes(routes))
	}
	return errors.Join(append(unreachable, err)...)
}

func (p *plan) check(ctx context.Context, i int) checkedRoute {
	route, planned := p.config.Routes[i], p.routes[i]
	hours, _ := settings.ParseHours(route.ActiveHours) // blank gives the zero value, which is always open
	found := checkedRoute{Name: route.Name, Queue: check.Inspect(ctx, p.config.SQS, planned.queue)}
	limits := check.Limits{
		Rate:        settings.Rate(route.RateLimit),
		Hours:       hours,
		MaxMessages: route.MaxMessages,
		MaxDuration: route.MaxDuration,
		Interval:    cmp.Or(p.config.ScheduleInterval, settings.ScheduleInterval.Default),
		RetryDelay:  route.RetryDelay,
		RetryFor:    route.RetryFor,
	}
	found.RetryForSeconds, found.Outage = int(route.RetryFor.Seconds()), check.OutageOf(found.Queue, limits)
	found.Warnings = check.Warnings(found.Queue, limits, time.Now())
	if !planned.prints() {
		found.Warnings = append(found.Warnings, check.FileWarnings(p.networkCalls())...)
	}
	found.Warnings = append(found.Warnings, planned.source.deadLetterWarnings(found.Queue)...)
	found.Warnings = append(found.Warnings, braceWarnings(planned.source.getenv)...)
	found.Warnings = append(found.Warnings, statusWarnings(planned.http)...)
	found.Warnings = append(found.Warnings, p.limitWarnings(i)...)
	found.LimitTable = p.checkLimitTable(ctx, i)
	if planned.probe == nil {
		return found
	}
	ctx, cancel := context.WithTimeout(ctx, check.Timeout)
	defer cancel()
	err := route.Ready(ctx)
	if err == nil {
		err = planned.probe(ctx)
	}
	found.Target = &checkedTarget{Reachable: err == nil}
	if err != nil {
		found.Target.Error = errors.Join(planned.source.explain(err)...).Error()
	} else if planned.table != nil {
		found.Target.Endpoints = new(planned.table.Len())
	}
	return found
}

// networkCalls is how many calls to targets may be under way at once, over all routes.
func (p *plan) networkCalls() (calls int) {
	for i, route := range p.config.Routes {
		if !p.routes[i].prints() {
			calls += cmp.Or(route.Concurrency, settings.Concurrency.Default)
		}
	}
	return calls
}

func (r plannedRoute) prints() bool {
	return strings.EqualFold(settings.Target.Text(r.source.getenv), "print-and-delete")
}

func describeRoutes(routes []checkedRoute) string {
	var b strings.Builder
	line := func(label, text string) { fmt.Fprintf(&b, "  %-13s %s\n", label, text) }
	for _, r := range routes {
		fmt.Fprintln(&b, r.Name)
		if q := r.Queue; q.Error != "" {
			line("queue", "FAILED: "+q.Name+": "+q.Error)
		} else {
			line("queue", fmt.Sprintf("ok: %d waiting, %d in flight, %d delayed", q.Waiting, q.InFlight, q.Delayed))
		}
		switch dead := r.Queue.DeadLetter; {
		case dead == nil:
		case dead.Error != "":
			line("dead letters", "unknown: "+dead.Name+": "+dead.Error)
		default:
			line("dead letters", fmt.Sprintf("%d in %s (maxReceiveCount %d)", dead.Waiting+dead.InFlight+dead.Delayed, dead.Name, r.Queue.MaxReceiveCount))
		}
		if text := check.Retries(r.Queue, time.Duration(r.RetryForSeconds)*time.Second); text != "" {
			line("retries", text)
		}
		if r.Outage != nil {
			line("outage", r.Outage.String())
		}
		switch {
		case r.Target == nil:
			line("target", "not set")
		case r.Target.Endpoints != nil:
			line("endpoints", fmt.Sprintf("ok: %d in the table; none was contacted", *r.Target.Endpoints))
		case r.Target.Reachable:
			line("target", "ok: reachable; nothing was sent")
		default:
			line("target", "FAILED: "+r.Target.Error)
		}
		if r.LimitTable != nil {
			line("limit table", r.LimitTable.String())
		}
		for _, warning := range r.Warnings {
			line("warning", warning)
		}
		if r.Outage != nil && r.Outage.Advice != "" {
			line("advice", r.Outage.Advice+":")
			line("", r.Outage.Command)
		}
	}
	return b.String()
}
