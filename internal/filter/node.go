package filter

import (
	"math/big"
	"slices"
	"strings"
)

// A node is what a filter needs to know of a part of a message. It keeps no
// values, only the rules that they pass.
type node struct {
	wanted *field
	valued bool    // it is a value, or a list with one
	passed big.Int // a bit for each rule of the field that one of those passes
	fields []*node // sorted by name
	items  []*node // the objects and lists in a list
}

// field returns the node for a key, and makes it if need be. It returns nil if
// the filter does not name it. As on AWS, "a.b" is the field b inside a.
func (n *node) field(key string) *node {
	if n.wanted.find(key) == nil {
		return nil
	}
	for name := range strings.SplitSeq(key, ".") {
		i, found := n.search(name)
		if !found {
			n.fields = slices.Insert(n.fields, i, &node{wanted: n.wanted.fields[name]})
		}
		n = n.fields[i]
	}
	return n
}

// child returns nil if n has no such field.
func (n *node) child(name string) *node {
	if i, found := n.search(name); found {
		return n.fields[i]
	}
	return nil
}

func (n *node) search(name string) (int, bool) {
	return slices.BinarySearchFunc(n.fields, name, func(f *node, name string) int { return strings.Compare(f.wanted.name, name) })
}

// set gives n a value in place of any that it had. It does nothing to nil.
func (n *node) set(v value) {
	if n != nil {
		n.passed = big.Int{}
		n.add(v)
	}
}

func (n *node) add(v value) {
	n.valued = true
	n.wanted.judge(v, &n.passed)
}

// has reports whether there is a value at path. An object is not a value.
func (n *node) has(path []string) bool {
	if n == nil {
		return false
	}
	for _, item := range n.items {
		if item.has(path) {
			return true
		}
	}
	if len(path) == 0 {
		return n.valued
	}
	return n.child(path[0]).has(path[1:])
}
