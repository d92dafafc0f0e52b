package filter

import (
	"slices"
	"sort"
)

// match reports whether a message's record meets every rule.
func (a alternative) match(record *node, body bodyFormat) bool {
	// Lambda's rule: a pattern for a JSON body never matches a text, nor the
	// reverse, whatever "exists" or "anything-but" would say.
	otherFormat := func(r *rule) bool { return r.path[0] == fieldBody && (len(r.path) > 1) != (body == jsonBody) }
	return record.meets(a, 0, nil) && !slices.ContainsFunc(a, otherFormat)
}

// meets reports whether n meets the rules, whose paths lead to n in their first
// depth names. The rule that is the anchor must be met by a value.
//
// In a list, one item must meet all the rules. AWS takes the rules in the order
// of their names, and picks the item at the first rule that a value meets: the
// anchor. So "exists": false speaks of the whole list before the anchor, and of
// that item after it.
func (n *node) meets(rules []*rule, depth int, anchor *rule) bool {
	for len(rules) > 0 && rules[0] != anchor && rules[0].allowAbsent && !n.has(rules[0].path[depth:]) {
		rules = rules[1:]
	}
	if len(rules) == 0 || n == nil {
		return len(rules) == 0
	}
	anchor = rules[0]
	own := len(anchor.path) == depth
	if own && n.passed.Bit(anchor.bit) == 1 && n.meets(rules[1:], depth, nil) {
		return true
	}
	for _, item := range n.items {
		if item.meets(rules, depth, anchor) {
			return true
		}
	}
	return !own && n.fieldsMeet(rules, depth, anchor)
}

// fieldsMeet gives each field of n the rules that go through it.
func (n *node) fieldsMeet(rules []*rule, depth int, anchor *rule) bool {
	for len(rules) > 0 {
		name := rules[0].path[depth]
		end := sort.Search(len(rules), func(i int) bool { return rules[i].path[depth] != name })
		if !n.child(name).meets(rules[:end], depth+1, anchor) {
			return false
		}
		rules = rules[end:]
	}
	return true
}
