package filter

import (
	"slices"
	"strings"
)

// A rule is what a pattern asks of one field: that it be a listed value, or pass one of the tests.
type rule struct {
	path        []string
	listed      []value // their keys
	tests       []test
	allowAbsent bool
	source      string // the list of tests, as written
	bit         int    // its place among the rules of its field
}

// An alternative is one way through a pattern's $or lists. All its rules must
// hold. They are sorted by path.
type alternative []*rule

// compile returns the alternatives of a pattern.
func compile(pattern element) ([]alternative, error) {
	return addObject([]alternative{nil}, pattern, nil, "")
}

// addObject adds the rules of object, which stands at path, to each alternative.
func addObject(alternatives []alternative, object element, path []string, at place) (_ []alternative, err error) {
	if len(object.children) == 0 {
		return nil, at.errorf("{} names no field")
	}
	for _, child := range object.children {
		at := at.field(child.key)
		// As on AWS, "a.b" is the field b inside a.
		childPath := slices.Concat(path, strings.Split(child.key, "."))
		switch {
		case child.key == "$or":
			alternatives, err = addOr(alternatives, child, path, at)
		case child.kind == kindObject:
			alternatives, err = addObject(alternatives, child, childPath, at)
		case child.kind == kindList:
			alternatives, err = addRule(alternatives, child, childPath, at)
		default:
			err = at.errorf(`put the value in a list, as in ["a"] or [1]`)
		}
		if err != nil {
			return nil, err
		}
	}
	return alternatives, nil
}

func addOr(alternatives []alternative, list element, path []string, at place) ([]alternative, error) {
	if list.kind != kindList || len(list.children) < 2 {
		return nil, at.errorf("want a list of two or more objects")
	}
	var all []alternative
	for i, branch := range list.children {
		if branch.kind != kindObject {
			return nil, at.index(i).errorf("want an object")
		}
		some, err := addObject(alternatives, branch, path, at.index(i))
		if err != nil {
			return nil, err
		}
		if all = append(all, some...); len(all) > maxAlternatives {
			return nil, at.errorf("the $or lists make more than %d combinations", maxAlternatives)
		}
	}
	return all, nil
}

func addRule(alternatives []alternative, list element, path []string, at place) ([]alternative, error) {
	if err := checkField(path); err != nil {
		return nil, at.errorf("%w", err)
	}
	if len(list.children) == 0 {
		return nil, at.errorf("[] would match nothing")
	}
	r := &rule{path: path, source: list.text}
	for i, item := range list.children {
		if err := r.add(item, at.index(i)); err != nil {
			return nil, err
		}
	}
	extended := make([]alternative, len(alternatives))
	for i, a := range alternatives {
		extended[i] = a.with(r)
	}
	return extended, nil
}

// with returns a copy that has r. As on AWS, the last rule for a field wins.
func (a alternative) with(r *rule) alternative {
	i, found := slices.BinarySearchFunc(a, r, func(x, y *rule) int { return slices.Compare(x.path, y.path) })
	rest := a[i:]
	if found {
		rest = rest[1:]
	}
	return slices.Concat(a[:i], alternative{r}, rest)
}
