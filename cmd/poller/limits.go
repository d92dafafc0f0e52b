package main

import (
	"cmp"
	"fmt"

	"github.com/poller/poller/internal/settings"
	_ "github.com/poller/poller/limittable" // for POLLER_LIMIT_TABLE
)

// limitName is the name of the route's limit, in its table too. It is blank if the route shares none.
func (s source) limitName() string {
	name := settings.SharedLimit.Text(s.getenv)
	if settings.LimitTable.Text(s.getenv) != "" {
		return cmp.Or(name, s.name())
	}
	return name
}

// checkLimits returns an error for each route that gives an earlier route's
// name to another limit, if that fault counts.
func checkLimits(sources []source, counts func(source, error) bool) (errs []error) {
	first := map[string]source{}
	for _, src := range sources {
		name := src.limitName()
		other, seen := first[name]
		if !seen {
			first[name] = src
		}
		if !seen || name == "" {
			continue
		}
		setting, what := limitDifference(other, src)
		if setting == nil {
			continue
		}
		fault := setting.Wrong(fmt.Errorf("routes %q and %q share the limit %q, but their %s differ; give both the same", other.name(), src.name(), name, what))
		// What cures either route cures the pair.
		if counts(src, fault) && counts(other, fault) {
			errs = append(errs, src.explain(fault)...)
		}
	}
	return errs
}

// limitDifference returns the setting in which two routes' limits differ, or nil.
func limitDifference(a, b source) (_ *settings.Setting, what string) {
	envA, envB := settings.NewReader(a.getenv), settings.NewReader(b.getenv)
	rateA, rateB := settings.RateLimit.Read(envA), settings.RateLimit.Read(envB)
	switch {
	case envA.Err() != nil, envB.Err() != nil: // reported when the route is read
	case rateA.Spacing() != rateB.Spacing():
		return settings.RateLimit.Setting, "rates"
	case settings.LimitTable.Text(a.getenv) != settings.LimitTable.Text(b.getenv):
		return settings.LimitTable.Setting, "tables"
	}
	return nil, ""
}

func everyFault(source, error) bool { return true }
