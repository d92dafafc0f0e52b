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

// retry reports whether a message may be retried in place, and pays for it. Any after
// the first that is paid for is a further one, and needs credit to spare.
func (t *turns) retry(further bool) bool {
	pays := t.newWait && t.credit > 0 && (!further || t.credit > fullCredit/2)
	if pays {
		t.add(-1)
	}
	return pays || !t.newWait
}

// bookReturn takes a message that failed again, used so much of the route's time, and now goes
// back to SQS. Enough such messages would leave new ones no time, even at the longest backoff.
// It returns the longer backoff that leaves them half, or 0 if none is needed.
func (t *turns) bookReturn(now time.Time, used time.Duration) time.Duration {
	if t.newWait {
		t.bookedUntil = later(t.bookedUntil, now).Add(2 * used)
	}
	if backoff := t.bookedUntil.Sub(now); backoff > retry.MaxBackoff {
		return backoff
	}
	return 0
}
