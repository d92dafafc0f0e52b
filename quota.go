package poller

import (
	"context"
	"math"
	"time"

	"github.com/poller/poller/internal/cycle"
)

// maxReset allows for a daily quota, on a day when clocks change.
const maxReset = 25 * time.Hour

// ReportQuota passes on a downstream's word that so many calls remain until its
// quota resets. Call it with the handler's context, on success or failure. No more
// calls than that start before the reset, counting those under way.
//
// The quota is the message's key's, or else the shared limit's, or else the route's.
// Of several reports in one call, the strictest counts. One is ignored if remaining
// is negative, or reset is not positive or is over 25 hours.
func ReportQuota(ctx context.Context, remaining int, reset time.Duration) {
	if remaining >= 0 && reset > 0 && reset <= maxReset {
		cycle.Announce(ctx, min(remaining, math.MaxInt32-1), reset)
	}
}
