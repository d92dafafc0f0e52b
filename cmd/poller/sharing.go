package main

import (
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/internal/sharing"
)

// checkSharing returns an error for each route that cannot share its queue with an
// earlier one. The region is that of a queue given by name, or blank if unknown.
func checkSharing(sources []source, region string) (errs []error) {
	var earlier []sharing.Route
	for _, src := range sources {
		env := settings.NewReader(src.getenv) // a bad value is reported when its route is read
		route := sharing.Route{
			Name: src.name(), Queue: src.queue(),
			Filter: settings.Filter.Read(env), Unmatched: settings.Unmatched.Read(env), UnwrapSNS: settings.UnwrapSNS.Read(env),
		}
		errs = append(errs, src.explain(route.Check(earlier, region))...)
		earlier = append(earlier, route)
	}
	return errs
}
