package share

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/poller/poller/internal/gate"
)

const (
	// Shares are whole calls in a window. Fractions would let each process add a call to it.
	window = 5 * time.Second
	// seats keeps an item within DynamoDB's kilobyte for one write unit, and bounds how many calls can bunch.
	seats = 12
)

// An entry is what a process says of itself. It is stored as JSON, with short names.
type entry struct {
	// At makes each write differ, and Joined orders the seats. Both are in seconds, by the process's own clock.
	At     float64 `json:"t"`
	Joined int64   `json:"j"`
	// Spacing is its rate limit, in microseconds.
	Spacing int64 `json:"s"`
	// Has is the most units that it may be using, and Wants those that it could, by priority.
	Has   int         `json:"h"`
	Wants map[int]int `json:"w"`
}

func (e entry) String() string {
	text, _ := json.Marshal(e) // it has only numbers
	return string(text)
}

func (e entry) topPriority() int { return slices.Max(slices.Collect(maps.Keys(e.Wants))) }

// unitsOf is how many parts a rate is shared out in.
func unitsOf(spacing time.Duration) int { return max(int((window+window/1000)/spacing), 1) }

// A view is a limit's entries, by process.
type view map[string]entry

// parse leaves out an entry that it cannot read, which is then removed when it goes stale.
func parse(texts map[string]string) view {
	v := view{}
	for id, text := range texts {
		var e entry
		if json.Unmarshal([]byte(text), &e) == nil && len(e.Wants) > 0 && e.Spacing > 0 && e.Has >= 0 {
			v[id] = e
		}
	}
	return v
}

// with returns a copy in which a process has the given entry.
func (v view) with(id string, e entry) view {
	all := view{id: e}
	for other, theirs := range v {
		if other != id {
			all[other] = theirs
		}
	}
	return all
}

// spacing is that of the slowest rate that any process was given.
func (v view) spacing() (slowest time.Duration) {
	for _, e := range v {
		slowest = max(slowest, time.Duration(e.Spacing)*time.Microsecond)
	}
	return slowest
}

// free is the units that no other process may be using.
func (v view) free(id string) int {
	free := unitsOf(v.spacing())
	for other, e := range v {
		if other != id {
			free -= e.Has
		}
	}
	return max(free, 0)
}

// seated are the processes that get a share: those with the highest priorities, and then the earliest.
func (v view) seated() []string {
	ids := slices.SortedFunc(maps.Keys(v), func(a, b string) int {
		return cmp.Or(cmp.Compare(v[b].topPriority(), v[a].topPriority()), cmp.Compare(v[a].Joined, v[b].Joined), cmp.Compare(a, b))
	})
	return ids[:min(len(ids), seats)]
}

// fair divides the units. The higher priority goes first, equals share evenly, and
// what one does not want the others get. Every process works out the same.
func (v view) fair() map[string]int {
	ids, wanted := v.seated(), map[int]int{}
	for _, id := range ids {
		for priority, units := range v[id].Wants {
			wanted[priority] += units
		}
	}
	all, priorities := unitsOf(v.spacing()), slices.Sorted(maps.Keys(wanted))
	left, shares := all, map[string]int{}
	for i, priority := range slices.Backward(priorities) {
		kept := 0
		for _, lower := range priorities[:i] {
			kept += min(wanted[lower], (all+gate.LowShare-1)/gate.LowShare)
		}
		units := min(wanted[priority], max(left-kept, min(left, 1)))
		left -= units
		v.spread(units, priority, ids, shares)
	}
	return shares
}

// spread shares out units evenly, as far as each process wants them at a priority.
func (v view) spread(units, priority int, ids []string, shares map[string]int) {
	ids = slices.Clone(ids)
	slices.SortStableFunc(ids, func(a, b string) int { return cmp.Compare(v[a].Wants[priority], v[b].Wants[priority]) })
	for i, id := range ids {
		others := len(ids) - i - 1
		part := min(v[id].Wants[priority], (units+others)/(others+1))
		shares[id], units = shares[id]+part, units-part
	}
}
