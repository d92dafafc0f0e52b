package cycle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/poller/poller/internal/gate"
	"github.com/poller/poller/internal/printable"
)

const (
	// A key is late once a message of it was first received lateAfter ago, or sent a minute before that.
	lateAfter = 10 * time.Second
	// worstKeys bounds the keys that a report, a log line or a metric names.
	worstKeys = 5
)

// A Status says how far behind a route is, and why.
type Status struct {
	HeldBack gate.Hold
	// Backlog is the messages that SQS has yet to hand out. It is 0 unless an endless run is behind.
	Backlog, RunningCalls, KeptMessages int
	// Oldest is the age of the oldest message that is held or kept.
	Oldest time.Duration
	// LateKeys counts the keys that are late, and Worst are those with the oldest messages.
	LateKeys int
	Worst    []LateKey
}

// A LateKey is a key whose messages wait.
type LateKey struct {
	Key      string // escaped
	HeldBack gate.Hold
	Waiting  int // held or kept
	Oldest   time.Duration
}

func (k LateKey) String() string {
	return fmt.Sprintf("'%s' (%s, %d waiting)", k.Key, k.HeldBack, k.Waiting)
}

// DescribeKeys words the late keys for a log.
func (s *Status) DescribeKeys() string {
	names := make([]string, len(s.Worst))
	for i, k := range s.Worst {
		names[i] = k.String()
	}
	if more := s.LateKeys - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

// A census sums up the messages that a route holds and keeps.
type census struct {
	now    time.Time
	oldest time.Duration
	keys   map[string]*keyCount
}

type keyCount struct {
	key      string
	messages int
	oldest   time.Duration
	late     bool
}

func (n *keyCount) add(messages int, age time.Duration, late bool) {
	n.messages, n.oldest, n.late = n.messages+messages, max(n.oldest, age), n.late || late
}

// add takes a lane's messages, and when the first of them was sent and first received.
func (c *census) add(key string, messages int, l life) {
	if c.keys[key] == nil {
		c.keys[key] = &keyCount{key: key}
	}
	age := c.now.Sub(l.sent)
	c.keys[key].add(messages, age, c.now.Sub(l.firstReceived) >= lateAfter || age >= time.Minute+lateAfter)
	c.oldest = max(c.oldest, age)
}

// late returns how many keys are late, and the worst of them.
func (c *census) late(holds func(key string) gate.Hold) (count int, worst []LateKey) {
	late := slices.DeleteFunc(slices.Collect(maps.Values(c.keys)), func(n *keyCount) bool { return !n.late })
	slices.SortFunc(late, func(a, b *keyCount) int { return cmp.Or(cmp.Compare(b.oldest, a.oldest), cmp.Compare(a.key, b.key)) })
	for _, n := range late[:min(len(late), worstKeys)] {
		worst = append(worst, LateKey{Key: printable.Text(n.key), HeldBack: holds(n.key), Waiting: n.messages, Oldest: n.oldest})
	}
	return len(late), worst
}

// A stopwatch says what has held a route back for most of a stretch of time.
type stopwatch struct {
	began, last time.Time
	current     gate.Hold
	spent       [len(gate.Holds)]time.Duration
}

// note takes what holds the route back from now on.
func (w *stopwatch) note(now time.Time, hold gate.Hold) {
	if w.current != "" {
		w.spent[slices.Index(gate.Holds[:], w.current)] += now.Sub(w.last)
	}
	w.last, w.current = now, hold
}

// lap returns the hold that lasted longest, or none if the route was held back under half the time. It resets.
func (w *stopwatch) lap() (hold gate.Hold) {
	var all, most time.Duration
	for i, spent := range w.spent {
		if all += spent; spent > most {
			hold, most = gate.Holds[i], spent
		}
	}
	if 2*all < w.last.Sub(w.began) {
		hold = ""
	}
	*w = stopwatch{began: w.last, last: w.last, current: w.current}
	return hold
}
