package main

import (
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/internal/sharing"
	_ "github.com/poller/poller/limittable" // for POLLER_LIMIT_TABLE
)

// limit is not ok if its rate cannot be read, which is reported when the route is.
func (s source) limit() (_ sharing.Limit, ok bool) {
	env := settings.NewReader(s.getenv)
	rate := settings.RateLimit.Read(env)
	return sharing.Limit{Route: s.name(), Shared: settings.SharedLimit.Text(s.getenv), Table: settings.LimitTable.Text(s.getenv), Rate: rate}, env.Err() == nil
}

func (s source) limitName() string {
	limit, _ := s.limit()
	return limit.Name()
}

// checkLimits returns an error for each route that gives an earlier route's
// name to another limit, if that fault counts.
func checkLimits(sources []source, counts func(source, error) bool) (errs []error) {
	limits := make([]sharing.Limit, len(sources))
	for i, src := range sources {
		limit, ok := src.limit()
		if !ok {
			continue
		}
		limits[i] = limit
		if other, setting, err := limit.Check(limits[:i]); err != nil {
			// What cures either route cures the pair.
			if fault := setting.Wrong(err); counts(src, fault) && counts(sources[other], fault) {
				errs = append(errs, src.explain(fault)...)
			}
		}
	}
	return errs
}

func everyFault(source, error) bool { return true }
