package filter

import (
	"math/big"
	"strings"
)

// A field is a place in a message that a filter names, with the rules for it.
// Each of its rules has a bit, so that a value is judged once for all of them.
type field struct {
	name   string
	fields map[string]*field
	rules  int
	listed map[value]*big.Int // by a value's key, the rules that list it
	tested []*rule            // the rules with operators
}

// add files r at the end of its path, and gives it its bit.
func (f *field) add(r *rule) {
	for _, name := range r.path {
		if f.fields == nil {
			f.fields = map[string]*field{}
		}
		if f.fields[name] == nil {
			f.fields[name] = &field{name: name, listed: map[value]*big.Int{}}
		}
		f = f.fields[name]
	}
	r.bit = f.rules
	f.rules++
	for _, key := range r.listed {
		if f.listed[key] == nil {
			f.listed[key] = new(big.Int)
		}
		f.listed[key].SetBit(f.listed[key], r.bit, 1)
	}
	if len(r.tests) > 0 {
		f.tested = append(f.tested, r)
	}
}

// find follows a key, dots and all. It returns nil if no path goes that way.
func (f *field) find(key string) *field {
	for name := range strings.SplitSeq(key, ".") {
		if f = f.fields[name]; f == nil {
			break
		}
	}
	return f
}

// judge adds to passed the bits of the rules that v passes.
func (f *field) judge(v value, passed *big.Int) {
	for _, key := range v.keys() {
		if rules := f.listed[key]; rules != nil {
			passed.Or(passed, rules)
		}
	}
	for _, r := range f.tested {
		if passed.Bit(r.bit) == 0 && passesAny(r.tests, v) {
			passed.SetBit(passed, r.bit, 1)
		}
	}
}
