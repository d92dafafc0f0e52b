package filter

import (
	"maps"
	"math/big"
	"slices"
	"strings"
)

// A rule is what a pattern asks of one field: that it be a listed value, or pass one of the tests.
type rule struct {
	path        []string
	listed      []value // their keys
	tests       []test
	allowAbsent bool
	spelling    string // for [Same]
	bit         int    // its place among the rules of its field
}

// An alternative is one way through a pattern's $or lists. All its rules must
// hold. They are sorted by path.
type alternative []*rule

// A compiler gathers the rules of a pattern, in the order they are written.
type compiler struct{ rules []*rule }

// A choice is an alternative in the making: a bit for each of the compiler's rules.
type choice = *big.Int

// compile returns the rules of a pattern, and its alternatives.
func compile(pattern element) ([]*rule, []alternative, error) {
	var c compiler
	choices, err := c.addObject([]choice{new(big.Int)}, pattern, nil, "")
	if err != nil {
		return nil, nil, err
	}
	return c.rules, c.alternatives(choices), nil
}

// addObject adds the rules of object, which stands at path, to each choice.
func (c *compiler) addObject(choices []choice, object element, path []string, at place) (_ []choice, err error) {
	if len(object.children) == 0 {
		return nil, at.errorf("{} names no field")
	}
	for _, child := range object.children {
		at := at.field(child.key)
		// As on AWS, "a.b" is the field b inside a.
		childPath := slices.Concat(path, strings.Split(child.key, "."))
		switch {
		case child.key == "$or":
			choices, err = c.addOr(choices, child, path, at)
		case child.kind == kindObject:
			choices, err = c.addObject(choices, child, childPath, at)
		case child.kind == kindList:
			err = c.addRule(choices, child, childPath, at)
		default:
			err = at.errorf(`put the value in a list, as in ["a"] or [1]`)
		}
		if err != nil {
			return nil, err
		}
	}
	return choices, nil
}

func (c *compiler) addOr(choices []choice, list element, path []string, at place) ([]choice, error) {
	if list.kind != kindList || len(list.children) < 2 {
		return nil, at.errorf("want a list of two or more objects")
	}
	var all []choice
	for i, branch := range list.children {
		if branch.kind != kindObject {
			return nil, at.index(i).errorf("want an object")
		}
		copies := make([]choice, len(choices))
		for j, chosen := range choices {
			copies[j] = new(big.Int).Set(chosen)
		}
		some, err := c.addObject(copies, branch, path, at.index(i))
		if err != nil {
			return nil, err
		}
		if all = append(all, some...); len(all) > maxAlternatives {
			return nil, at.errorf("the $or lists make more than %d combinations", maxAlternatives)
		}
	}
	return all, nil
}

func (c *compiler) addRule(choices []choice, list element, path []string, at place) error {
	if err := checkField(path); err != nil {
		return at.errorf("%w", err)
	}
	if len(list.children) == 0 {
		return at.errorf("[] would match nothing")
	}
	r := &rule{path: path, spelling: spell(path, list.text)}
	for i, item := range list.children {
		if err := r.add(item, at.index(i)); err != nil {
			return err
		}
	}
	for _, chosen := range choices {
		chosen.SetBit(chosen, len(c.rules), 1)
	}
	c.rules = append(c.rules, r)
	return nil
}

// alternatives gives each choice its rules. As on AWS, the last for a field wins.
func (c *compiler) alternatives(choices []choice) []alternative {
	byField := map[string][]int{} // the rules' places, the last first
	for i, r := range slices.Backward(c.rules) {
		name := strings.Join(r.path, ".")
		byField[name] = append(byField[name], i)
	}
	fields := slices.SortedFunc(maps.Values(byField), func(a, b []int) int { return slices.Compare(c.rules[a[0]].path, c.rules[b[0]].path) })
	alternatives := make([]alternative, len(choices))
	var a alternative
	for i, chosen := range choices {
		a = a[:0]
		for _, places := range fields {
			if j := slices.IndexFunc(places, func(place int) bool { return chosen.Bit(place) == 1 }); j >= 0 {
				a = append(a, c.rules[places[j]])
			}
		}
		alternatives[i] = slices.Clone(a)
	}
	return alternatives
}
