package filter

import "strings"

// A fieldSet is a tree of the paths that a filter names.
type fieldSet struct{ fields map[string]*fieldSet }

func (f *fieldSet) add(path []string) {
	for _, name := range path {
		if f.fields == nil {
			f.fields = map[string]*fieldSet{}
		}
		if f.fields[name] == nil {
			f.fields[name] = &fieldSet{}
		}
		f = f.fields[name]
	}
}

// find follows a key, dots and all. It returns nil if no path goes that way.
func (f *fieldSet) find(key string) *fieldSet {
	for name := range strings.SplitSeq(key, ".") {
		if f = f.fields[name]; f == nil {
			break
		}
	}
	return f
}

// A node is a part of a message: a value, an object or a list.
type node struct {
	value  value
	fields map[string]*node
	items  []node
}

// field returns the node for a key, and makes it if need be. As on AWS, "a.b"
// is the field b inside a.
func (n *node) field(key string) *node {
	for name := range strings.SplitSeq(key, ".") {
		if n.fields == nil {
			n.fields = map[string]*node{}
		}
		if n.fields[name] == nil {
			n.fields[name] = &node{}
		}
		n = n.fields[name]
	}
	return n
}

// read fills n from the scanner's next value, and keeps only what is wanted.
func (n *node) read(s scanner, wanted *fieldSet) {
	switch v := s.next(); v.kind {
	case kindObject:
		for s.More() {
			key := s.next().text
			if inner := wanted.find(key); inner != nil {
				n.field(key).read(s, inner)
			} else {
				s.skip()
			}
		}
		s.next()
	case kindList:
		for s.More() {
			n.items = append(n.items, node{})
			n.items[len(n.items)-1].read(s, wanted)
		}
		s.next()
	default:
		n.value = v
	}
}

// has reports whether there is a value at path. An object is not a value.
func (n *node) has(path []string) bool {
	if n == nil {
		return false
	}
	for i := range n.items {
		if n.items[i].has(path) {
			return true
		}
	}
	if len(path) == 0 {
		return n.value.kind != 0
	}
	return n.fields[path[0]].has(path[1:])
}
