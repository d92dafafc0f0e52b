package sharing

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/poller/poller/internal/settings"
)

// A Limit is the settings by which a route shares its rate limit.
type Limit struct {
	Route, Shared, Table string
	Rate                 settings.Rate
}

// Name is the limit's, in its table too. It is blank if the route shares none.
func (l Limit) Name() string {
	if l.Table == "" {
		return l.Shared
	}
	return cmp.Or(l.Shared, l.Route)
}

// Check compares l with the first of the earlier limits to have its name. If they
// differ, it returns that one's index, the setting and an error.
func (l Limit) Check(earlier []Limit) (other int, setting *settings.Setting, err error) {
	other = slices.IndexFunc(earlier, func(o Limit) bool { return o.Name() == l.Name() })
	switch {
	case other < 0 || l.Name() == "":
		return 0, nil, nil
	case l.Rate.Spacing() != earlier[other].Rate.Spacing():
		return other, settings.RateLimit.Setting, l.differs(earlier[other], "rates (POLLER_RATE_LIMIT)")
	case l.Table != earlier[other].Table:
		return other, settings.LimitTable.Setting, l.differs(earlier[other], "tables (POLLER_LIMIT_TABLE)")
	}
	return 0, nil, nil
}

func (l Limit) differs(other Limit, what string) error {
	return fmt.Errorf("routes %q and %q share the limit %q, but their %s differ; give both the same", other.Route, l.Route, l.Name(), what)
}
