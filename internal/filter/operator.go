package filter

import (
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/poller/poller/internal/suggest"
)

// A test reports whether a field's value is one that the pattern asks for.
type test func(value) bool

var operators = []string{"anything-but", "cidr", "equals-ignore-case", "exactly", "exists", "numeric", "prefix", "suffix", "wildcard"}

// add takes one item of a field's list: a value, or an operator in an object.
func (r *rule) add(item element, at place) error {
	if item.kind == kindList {
		return at.errorf("want a value or an operator, not a list")
	}
	if item.kind != kindObject {
		r.listed = append(r.listed, item.keys()...)
		return nil
	}
	op, at, err := operator(item, at, operators...)
	if err != nil {
		return err
	}
	var t test
	switch op.key {
	case "exists":
		if op.value == newValue(kindLiteral, "false") {
			r.allowAbsent = true
			return nil
		}
		if op.value != newValue(kindLiteral, "true") {
			return at.errorf("want true or false")
		}
		t = func(value) bool { return true }
	case "numeric":
		t, err = numericTest(op, at)
	case "anything-but":
		t, err = anythingButTest(op, at)
	case "prefix", "suffix":
		t, err = affixTest(op, at)
	default:
		t, err = stringTest(op.key, op, at)
	}
	r.tests = append(r.tests, t)
	return err
}

// operator returns the one member of object, whose key must be a known one.
func operator(object element, at place, known ...string) (element, place, error) {
	if len(object.children) != 1 {
		return element{}, at, at.errorf("want one operator in the object, not %d", len(object.children))
	}
	op := object.children[0]
	if !slices.Contains(known, op.key) {
		return op, at, at.errorf("%q is not an operator here; did you mean %q?", op.key, suggest.Nearest(op.key, known))
	}
	return op, at.field(op.key), nil
}

// affixTest reads a prefix or suffix, which may ignore case.
func affixTest(op element, at place) (test, error) {
	if op.kind != kindObject {
		return stringTest(op.key, op, at)
	}
	operand, at, err := operator(op, at, "equals-ignore-case")
	if err != nil {
		return nil, err
	}
	return stringTest(op.key+"-ignore-case", operand, at)
}

func stringTest(name string, operand element, at place) (test, error) {
	if operand.kind != kindString {
		return nil, at.errorf("want a string")
	}
	match, err := stringMatcher(name, operand.text, at)
	return func(v value) bool { return v.is(kindString) && match(v.text) }, err
}

func stringMatcher(name, want string, at place) (func(string) bool, error) {
	runes := utf8.RuneCountInString(want) // another case may take more bytes, but no more runes
	switch name {
	case "prefix":
		return func(s string) bool { return strings.HasPrefix(s, want) }, nil
	case "suffix":
		return func(s string) bool { return strings.HasSuffix(s, want) }, nil
	case "equals-ignore-case":
		return func(s string) bool { return strings.EqualFold(s, want) }, nil
	case "prefix-ignore-case":
		return func(s string) bool { return strings.EqualFold(firstRunes(s, runes), want) }, nil
	case "suffix-ignore-case":
		return func(s string) bool { return strings.EqualFold(lastRunes(s, runes), want) }, nil
	case "wildcard":
		w, err := parseWildcard(want, at)
		return w.match, err
	case "cidr":
		network, err := netip.ParsePrefix(want)
		if err != nil {
			return nil, at.errorf(`want a network, such as "10.0.0.0/24"`)
		}
		return func(s string) bool {
			address, err := netip.ParseAddr(s)
			return err == nil && network.Contains(address)
		}, nil
	}
	return func(s string) bool { return s == want }, nil
}

func firstRunes(s string, n int) string {
	for i := range s {
		if n--; n < 0 {
			return s[:i]
		}
	}
	return s
}

func lastRunes(s string, n int) string {
	start := len(s)
	for range n {
		_, size := utf8.DecodeLastRuneInString(s[:start])
		start -= size
	}
	return s[start:]
}

// anythingButTest passes any value, of any type, that its operand would not.
func anythingButTest(op element, at place) (_ test, err error) {
	var name string
	if op.kind == kindObject {
		if op, at, err = operator(op, at, "equals-ignore-case", "prefix", "suffix", "wildcard"); err != nil {
			return nil, err
		}
		name = op.key
	}
	operands := []element{op}
	if op.kind == kindList {
		operands = op.children
	}
	if len(operands) == 0 {
		return nil, at.errorf("[] leaves nothing out")
	}
	listed, tests := map[value]bool{}, []test{}
	for i, operand := range operands {
		at := at
		if op.kind == kindList {
			at = at.index(i)
		}
		switch {
		case name == "" && operand.is(kindString|kindNumber):
			listed[operand.keys()[0]] = true
		case name == "":
			return nil, at.errorf("want a string or a number")
		case (name == "prefix" || name == "suffix") && operand.text == "":
			return nil, at.errorf("an empty %s would leave every string out", name)
		default:
			t, err := stringTest(name, operand, at)
			if err != nil {
				return nil, err
			}
			tests = append(tests, t)
		}
	}
	isListed := func(key value) bool { return listed[key] }
	return func(v value) bool { return !slices.ContainsFunc(v.keys(), isListed) && !passesAny(tests, v) }, nil
}

func passesAny(tests []test, v value) bool {
	return slices.ContainsFunc(tests, func(t test) bool { return t(v) })
}

// numericTest reads one comparison, or a lower bound and then an upper one.
func numericTest(op element, at place) (test, error) {
	terms := op.children
	if op.kind != kindList || len(terms) != 2 && len(terms) != 4 {
		return nil, at.errorf(`want a comparison, as in [">", 0], or a range, as in [">", 0, "<=", 5]`)
	}
	for i := 0; i < len(terms); i += 2 {
		if !slices.Contains([]string{"<", "<=", "=", ">=", ">"}, terms[i].text) {
			return nil, at.index(i).errorf(`want "<", "<=", "=", ">=" or ">"`)
		}
		if terms[i+1].kind != kindNumber {
			return nil, at.index(i + 1).errorf("want a number")
		}
	}
	first := comparison(terms[0].text, terms[1].number)
	if len(terms) == 2 {
		return first, nil
	}
	if terms[0].text[0] != '>' || terms[2].text[0] != '<' || terms[1].number.compare(terms[3].number) >= 0 {
		return nil, at.errorf(`a range goes from a lower bound to a higher one, as in [">", 0, "<=", 5]`)
	}
	second := comparison(terms[2].text, terms[3].number)
	return func(v value) bool { return first(v) && second(v) }, nil
}

func comparison(signs string, bound number) test {
	return func(v value) bool {
		return v.is(kindNumber) && strings.IndexByte(signs, "<=>"[v.number.compare(bound)+1]) >= 0
	}
}
