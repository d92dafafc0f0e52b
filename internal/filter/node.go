package filter

import (
	"math/big"
	"strings"
)

// A node is what a filter needs to know of a part of a message. It keeps no
// values, only the rules that they pass.
type node struct {
	wanted *field
	valued bool    // it is a value, or a list with one
	passed big.Int // a bit for each rule of the field that one of those passes
	fields map[string]*node
	items  []*node // the objects and lists in a list
}

// field returns the node for a key, and makes it if need be. It returns nil if
// the filter does not name it. As on AWS, "a.b" is the field b inside a.
func (n *node) field(key string) *node {
	if n.wanted.find(key) == nil {
		return nil
	}
	for name := range strings.SplitSeq(key, ".") {
		if n.fields == nil {
			n.fields = map[string]*node{}
		}
		if n.fields[name] == nil {
			n.fields[name] = &node{wanted: n.wanted.fields[name]}
		}
		n = n.fields[name]
	}
	return n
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
	return n.fields[path[0]].has(path[1:])
}
