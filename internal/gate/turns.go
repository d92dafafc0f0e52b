package gate

import (
	"time"

	"github.com/poller/poller/internal/retry"
)

// fullCredit is the most retries that can be saved up, or owed.
const fullCredit = 20

// turns keep retries from crowding out new messages. The two alternate, and while new
// ones wait, each retry but a message's first costs a credit. Twenty messages that pass
// earn one, and a retry that passes earns three, so retries that work pay for themselves.
type turns struct {
	credit           float64
	newNext, newWait bool
	bookedUntil      time.Time
}

func (t *turns) add(n float64) { t.credit = min(max(t.credit+n, -fullCredit), fullCredit) }

func (t *turns) passed(costCredit bool) {
	if t.add(1.0 / fullCredit); costCredit {
		t.add(3)
	}
}

func (t *turns) took(retries int, newWait bool) {
	if t.newNext, t.newWait = retries > 0, newWait; newWait {
		t.add(-float64(retries))
	}
}

func (t *turns) oweNew() { t.newNext = true }

// retry reports whether a suspect may be retried in place, and pays for it while new messages wait.
func (t *turns) retry() bool {
	pays := t.newWait && t.credit > 0
	if pays {
		t.add(-1)
	}
	return pays || !t.newWait
}

// bookReturn keeps messages that fail again and again to half of the route's time. While new ones wait,
// each failure books twice the time that it used. The result is a backoff until the bookings end,
// or 0 if they end within the longest usual backoff.
func (t *turns) bookReturn(now time.Time, used time.Duration) time.Duration {
	if !t.newWait {
		return 0
	}
	t.bookedUntil = later(t.bookedUntil, now).Add(2 * used)
	if backoff := t.bookedUntil.Sub(now); backoff > retry.MaxBackoff {
		return backoff
	}
	return 0
}
