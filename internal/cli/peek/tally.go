package peek

import (
	"cmp"
	"maps"
	"slices"
)

// maxRows bounds a tally's memory where every message has a text of its own.
const maxRows = 1000

// A tally counts messages by a text.
type tally struct {
	rows  map[string]*row
	total int
}

type row struct {
	key   string
	count int
	// text is what the messages had, if they all had the same, and else the key.
	text    string
	samples []sample
}

// add returns the row that counted the message, or nil if there is no room for it.
func (t *tally) add(key, text string) *row {
	t.total++
	r := t.rows[key]
	if r == nil {
		if len(t.rows) == maxRows {
			return nil
		}
		if t.rows == nil {
			t.rows = map[string]*row{}
		}
		r = &row{key: key, text: text}
		t.rows[key] = r
	}
	if r.count++; r.text != text {
		r.text = key
	}
	return r
}

// top returns the n largest rows, and how many messages are in none of them.
func (t *tally) top(n int) (rows []*row, others int) {
	rows = slices.SortedFunc(maps.Values(t.rows), func(a, b *row) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.key, b.key))
	})
	rows, others = rows[:min(n, len(rows))], t.total
	for _, r := range rows {
		others -= r.count
	}
	return rows, others
}
