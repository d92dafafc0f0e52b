package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/cli/check"
	"github.com/poller/poller/internal/filter"
	"github.com/poller/poller/internal/printable"
	"github.com/poller/poller/internal/settings"
)

// A sampledRoute is what one route would make of a sample.
type sampledRoute struct {
	Name string `json:"name"`
	Form string `json:"form"`
	// Matches is nil without a filter, and Key without keys.
	Matches *bool          `json:"matches,omitempty"`
	Key     *string        `json:"key,omitempty"`
	Request *check.Request `json:"request,omitempty"`
	Error   string         `json:"error,omitempty"`

	Warnings []string `json:"warnings,omitempty"`
}

func (t terminal) checkSample(ctx context.Context, p *plan, path string, asJSON bool) error {
	sample, err := check.ReadSample(path)
	if err != nil {
		return usageErrorf("--sample: %w", err)
	}
	var routes []sampledRoute
	var errs []error
	for i, route := range p.config.Routes {
		msg, err := sample.Receive(ctx, route)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return usageErrorf("--sample: %w", err)
		}
		if table := p.routes[i].table; table != nil {
			if err := table.Ready(ctx); err != nil {
				return errors.Join(p.routes[i].source.explain(err)...)
			}
		}
		found := p.routes[i].try(ctx, route, msg)
		if routes = append(routes, found); found.Error != "" {
			errs = append(errs, exitError{exitMessages, fmt.Errorf("%s: the sample would fail", route.Name)})
		}
	}
	if asJSON {
		line, _ := json.Marshal(map[string][]sampledRoute{"routes": routes}) // nothing in it can fail
		_, err = t.stdout.Write(append(printable.JSON(line), '\n'))
	} else {
		_, err = io.WriteString(t.stdout, p.describeSample(routes))
	}
	return errors.Join(append(errs, err)...)
}

func (r plannedRoute) try(ctx context.Context, route poller.Route, msg poller.Message) sampledRoute {
	found := sampledRoute{Name: route.Name, Form: check.FormOf(msg.Body), Warnings: append(braceWarnings(r.source.getenv), statusWarnings(r.http)...)}
	msg.Queue = r.queue.Name
	msg.QueueARN = fmt.Sprintf("arn:aws:sqs:%s:%s:%s", cmp.Or(r.queue.Region, r.region), r.queue.Account, r.queue.Name)
	if route.Key != "" {
		found.Key = &msg.Key
	}
	if route.Filter != "" {
		pattern, _ := filter.Parse(route.Filter) // it has been checked
		found.Matches = new(pattern.Match(filter.Message{ID: msg.ID, Body: msg.Body, QueueARN: msg.QueueARN, Attributes: msg.Attributes, System: msg.Raw.Attributes}))
		if !*found.Matches {
			return found
		}
	}
	if r.http == nil {
		return found
	}
	if settings.S3PayloadBuckets.Text(r.source.getenv) != "" {
		found.Warnings = append(found.Warnings, "a pointer to S3 is not followed here: to see its request, give the payload as the sample")
	}
	var err error
	if found.Request, err = r.preview(ctx, msg); err != nil {
		found.Error = err.Error()
	}
	return found
}

func (r plannedRoute) preview(ctx context.Context, msg poller.Message) (_ *check.Request, err error) {
	cfg := *r.http
	if r.table != nil {
		if cfg, err = r.table.ConfigOf(ctx, msg.Key); err != nil {
			return nil, err
		}
	}
	return check.Preview(ctx, cfg, settings.HTTPBatch.Read(settings.NewReader(r.source.getenv)), msg)
}

func (p *plan) describeSample(routes []sampledRoute) string {
	var b strings.Builder
	line := func(label, text string) {
		fmt.Fprintln(&b, strings.TrimRight(fmt.Sprintf("  %-13s %s", label, printable.Text(text)), " "))
	}
	for i, r := range routes {
		fmt.Fprintln(&b, r.Name)
		line("sample", r.Form)
		if r.Key != nil {
			line("key", fmt.Sprintf("%q", *r.Key))
		}
		switch {
		case r.Matches == nil:
		case *r.Matches:
			line("filter", "matches")
		default:
			line("filter", "does not match, so the route would "+p.config.Routes[i].Unmatched+" the message")
		}
		switch {
		case r.Error != "":
			line("request", "FAILED: "+r.Error)
		case r.Request != nil:
			label := "request"
			for _, text := range r.Request.Lines() {
				line(label, text)
				label = ""
			}
		case p.routes[i].http == nil:
			line("request", "none to show without an HTTP target")
		}
		for _, warning := range r.Warnings {
			line("warning", warning)
		}
	}
	return b.String()
}
