package filter

import (
	"context"
	"fmt"

	"github.com/poller/poller/internal/jsonscan"
)

// A reader turns JSON into nodes. Of a list's items that pass the same rules it
// keeps one, so a long list takes little memory, and little time to match.
type reader struct {
	jsonscan.Scanner
	ctx    context.Context
	shapes map[string]*node // the first item of each shape
	shape  []byte           // a buffer
}

// more is the scanner's, but passes over all that is left once the context has ended.
func (r *reader) more() bool {
	for r.ctx.Err() != nil && r.More() {
		r.Value()
	}
	return r.More()
}

func (r *reader) next() value { return nextValue(&r.Scanner) }

// read fills n from the JSON that starts with first.
func (r *reader) read(n *node, first value) {
	switch first.kind {
	case kindObject:
		for r.more() {
			if inner := n.field(r.next().text); inner != nil {
				r.read(inner, r.next())
			} else {
				r.Value()
			}
		}
		r.next()
	case kindList:
		r.readList(n, map[*node]bool{})
	default:
		n.set(first)
	}
}

func (r *reader) readList(n *node, kept map[*node]bool) {
	for r.more() {
		switch first := r.next(); {
		case !first.is(kindObject | kindList):
			n.add(first)
		case first.is(kindList) && (n.wanted.rules == 0 || n.wanted.fields == nil):
			// Which list an item is in matters only where a value must be beside an object.
			r.readList(n, kept)
		default:
			if item := r.readItem(n.wanted, first); !kept[item] {
				kept[item], n.items = true, append(n.items, item)
			}
		}
	}
	r.next()
}

// readItem returns the same node for all the items that no rule can tell apart.
func (r *reader) readItem(wanted *field, first value) *node {
	item := &node{wanted: wanted}
	r.read(item, first)
	r.shape = appendShape(r.shape[:0], item)
	if known := r.shapes[string(r.shape)]; known != nil {
		return known
	}
	r.shapes[string(r.shape)] = item
	return item
}

// appendShape writes all that a match can learn of n.
func appendShape(shape []byte, n *node) []byte {
	shape = fmt.Appendf(shape, "(%p %t %x", n.wanted, n.valued, n.passed.Bytes())
	for _, item := range n.items {
		shape = fmt.Appendf(shape, " %p", item)
	}
	for _, inner := range n.fields {
		shape = appendShape(shape, inner)
	}
	return append(shape, ')')
}
