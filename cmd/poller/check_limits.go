package main

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/poller/poller/internal/cli/check"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/internal/share"
)

type checkedLimitTable struct {
	Name   string `json:"name"`
	Limit  string `json:"limit"`
	Usable bool   `json:"usable"`
	Error  string `json:"error,omitempty"`
}

func (t checkedLimitTable) String() string {
	if !t.Usable {
		return "FAILED: " + t.Error
	}
	return fmt.Sprintf("ok: the limit %q in %s can be read and written", t.Limit, t.Name)
}

// checkLimitTable returns nil for a route without a table.
func (p *plan) checkLimitTable(ctx context.Context, i int) *checkedLimitTable {
	table, limit := p.config.Routes[i].LimitTable, p.routes[i].source.limitName()
	if table == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, check.Timeout)
	defer cancel()
	err := share.Try(ctx, p.config.LimitStore, table, limit)
	found := &checkedLimitTable{Name: table, Limit: limit, Usable: err == nil}
	if err != nil {
		found.Error = err.Error()
	}
	return found
}

func (p *plan) limitWarnings(i int) (warnings []string) {
	limit, host := p.routes[i].source.limitName(), p.limitedHost(i)
	if p.config.Routes[i].Priority != 0 && limit == "" {
		warnings = append(warnings, "POLLER_PRIORITY has no effect without POLLER_SHARED_LIMIT: it orders the routes that share a limit")
	}
	var others []string
	for j, other := range p.routes {
		shares := j == i || limit != "" && other.source.limitName() == limit
		if host != "" && !shares && p.limitedHost(j) == host {
			others = append(others, other.source.name())
		}
	}
	if len(others) > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"%s is also called by %s, and the rate limits add up; if the host has one limit, give these routes the same POLLER_SHARED_LIMIT",
			host, strings.Join(others, ", ")))
	}
	return warnings
}

// limitedHost is the host that a route calls, if it has an HTTP target and a rate limit.
func (p *plan) limitedHost(i int) string {
	route := p.routes[i]
	target, err := url.Parse(settings.Target.Text(route.source.getenv))
	if err != nil || route.toQueue || route.table != nil || p.config.Routes[i].RateLimit.Messages == 0 {
		return ""
	}
	usualPort := ":443"
	if target.Scheme == "http" {
		usualPort = ":80"
	}
	return strings.TrimSuffix(strings.ToLower(target.Host), usualPort)
}
