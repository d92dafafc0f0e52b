package peek

import (
	"cmp"
	"slices"
)

// maxRows bounds a tally's memory where every message has a text of its own.
const maxRows = 1000

// A tally counts messages by a text. When it is full, a new text takes the place
// of the lightest row (the Space-Saving algorithm). So it keeps every text that
// more than one message in maxRows has, however late that comes.
type tally struct {
	rows  []*row
	byKey map[string]*row
	total int
}

type row struct {
	key   string
	count int // since the key got this row
	// weight also counts the row's earlier keys.
	weight int
	// text is what the messages had, if they all had the same, and else the key.
	text    string
	samples []sample
}

// add returns the row that counted the message.
func (t *tally) add(key, text string) *row {
	r := t.byKey[key]
	if r == nil {
		r = t.freeRow()
		*r = row{key: key, text: text, weight: r.weight}
		t.byKey[key] = r
	}
	t.total++
	r.weight++
	if r.count++; r.text != text {
		r.text = key
	}
	return r
}

func (t *tally) freeRow() *row {
	if t.byKey == nil {
		t.byKey = map[string]*row{}
	}
	if len(t.rows) < maxRows {
		t.rows = append(t.rows, &row{})
		return t.rows[len(t.rows)-1]
	}
	lightest := slices.MinFunc(t.rows, func(a, b *row) int { return a.weight - b.weight })
	delete(t.byKey, lightest.key)
	return lightest
}

// top returns the n largest rows, and how many messages are in none of them.
func (t *tally) top(n int) (rows []*row, others int) {
	rows = slices.SortedFunc(slices.Values(t.rows), func(a, b *row) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.key, b.key))
	})
	rows, others = rows[:min(n, len(rows))], t.total
	for _, r := range rows {
		others -= r.count
	}
	return rows, others
}
