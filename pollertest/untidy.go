package pollertest

import (
	"cmp"
	"math/rand/v2"
	"time"
)

// A shallows spoils answers while a queue has few messages to give.
type shallows struct {
	below        int
	falselyEmpty float64
	random       *rand.Rand
}

// spoil adds to the fault of a receive that arrives while so many messages are visible.
func (s *shallows) spoil(f *Fault, visible int) {
	if visible < s.below {
		f.Limit = min(cmp.Or(f.Limit, maxBatchEntries), 1+s.random.IntN(maxBatchEntries))
		f.Empty = f.Empty || s.random.Float64() < s.falselyEmpty
	}
}

// A tenant is noisy if it had noisyDeliveries of a queue's last recentDeliveries.
const noisyDeliveries, recentDeliveries = 30, 300

// tenants are the groups of a fair queue, and how much of it they have lately had.
type tenants struct {
	recent []string
	counts map[string]int
}

func (t *tenants) noisy(group string) bool { return t.counts[group] >= noisyDeliveries }

// delivered takes a message's group, and reports whether another has become quiet.
func (t *tenants) delivered(group string) (calmed bool) {
	if t.recent = append(t.recent, group); group != "" { // with no group, it is a tenant of its own
		t.counts[group]++
	}
	if len(t.recent) <= recentDeliveries {
		return false
	}
	oldest := t.recent[0]
	t.recent = t.recent[1:]
	if t.counts[oldest]--; t.counts[oldest] <= 0 {
		delete(t.counts, oldest)
	}
	return t.counts[oldest] == noisyDeliveries-1
}

// A depth is a queue's counts of messages.
type depth struct{ visible, inFlight, delayed int }

// depths remembers what a queue's depth has lately been.
type depths struct {
	lag  time.Duration
	past []pastDepth
}

type pastDepth struct {
	depth
	until time.Time
}

// note takes the depth that the queue has had since it was last used.
func (d *depths) note(now time.Time, had depth) {
	if n := len(d.past); d.lag == 0 || n > 0 && d.past[n-1].until.Equal(now) {
		return
	}
	d.past = append(d.past, pastDepth{had, now})
	for !d.past[0].until.After(now.Add(-d.lag)) {
		d.past = d.past[1:]
	}
}

// shown is what the queue's attributes say.
func (d *depths) shown(current depth) depth {
	if len(d.past) == 0 {
		return current
	}
	return d.past[0].depth
}
