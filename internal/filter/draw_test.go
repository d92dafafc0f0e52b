package filter_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A drawer makes patterns and bodies from so few words that they often match.
type drawer struct {
	*rand.Rand
	longestList int  // of a field's items
	faulty      bool // now and then, write something that is not allowed
}

func newDrawer(seed uint64) *drawer {
	return &drawer{Rand: rand.New(rand.NewPCG(seed, 0)), longestList: 2}
}

func (d *drawer) pick(words ...string) string { return words[d.IntN(len(words))] }

// some joins between least and most draws.
func (d *drawer) some(least, most int, draw func() string) string {
	parts := make([]string, least+d.IntN(most-least+1))
	for i := range parts {
		parts[i] = draw()
	}
	return strings.Join(parts, ",")
}

func (d *drawer) text() string {
	return `"` + d.pick("", "a", "a", "A", "ab", "aB", "ba", "aba", "abab", "a*", `a\\b`, "é", "Éa", `\u00e9`, "5", "true", "10.0.0.7", "10.0.1.7", "2001:db8::1") + `"`
}

func (d *drawer) number() string {
	return d.pick("0", "1", "5", "5", "5.0", "0.5e1", "-1", "-1.5", "4.999", "300", "1e10", "123456789012")
}

func (d *drawer) scalar() string {
	return d.pick(d.text(), d.text(), d.text(), d.number(), d.number(), d.pick("true", "false", "null"))
}

func (d *drawer) wildcard() string {
	return `"` + d.pick("*", "a*", "*a", "*b*", "a*a", "a*b*b", "*a*a*", "ab", `a\\*`, `a\\\\*`, "é*", "*0.7") + `"`
}

func (d *drawer) oneOrList(draw func() string) string {
	return d.pick(draw(), "["+d.some(1, 3, draw)+"]")
}

func (d *drawer) numeric() string {
	one := fmt.Sprintf(`[%q,%s]`, d.pick("<", "<=", "=", ">=", ">"), d.number())
	return d.pick(one, fmt.Sprintf(`[%q,%s,%q,%s]`, d.pick(">", ">="), d.pick("-1", "0", "1"), d.pick("<", "<="), d.pick("5", "300")))
}

// exclusion is an operand of anything-but.
func (d *drawer) exclusion() string {
	affix := func() string { return d.pick(`"a"`, `"ab"`, `"A"`, `"é"`, `"5"`) }
	return d.pick(d.oneOrList(d.text), d.oneOrList(d.number),
		`{"prefix":`+d.oneOrList(affix)+`}`, `{"suffix":`+d.oneOrList(affix)+`}`,
		`{"equals-ignore-case":`+d.oneOrList(d.text)+`}`, `{"wildcard":`+d.oneOrList(d.wildcard)+`}`)
}

// item is one item of a field's list.
func (d *drawer) item() string {
	if d.faulty && d.IntN(40) == 0 {
		return d.pick(`[]`, `{}`, `{"prefx":"a"}`, `{"prefix":5}`, `{"prefix":"a","suffix":"b"}`, `{"exists":"true"}`, `{"exists":null}`,
			`{"wildcard":"a**"}`, `{"wildcard":"a\\b"}`, `{"wildcard":"a\\"}`, `{"cidr":"10.0.0.0"}`, `{"anything-but":[]}`, `{"anything-but":null}`,
			`{"anything-but":{"prefix":""}}`, `{"anything-but":{"numeric":[">",1]}}`, `{"suffix":{"prefix":"a"}}`, `{"equals-ignore-case":["a"]}`,
			fmt.Sprintf(`{"numeric":[%q,%s,%q,%s]}`, d.pick("<", ">", ">=", "=", "!="), d.number(), d.pick("<", "<=", ">"), d.scalar()))
	}
	switch d.IntN(10) {
	case 0, 1:
		return d.scalar()
	case 2:
		return fmt.Sprintf(`{%q:%s}`, d.pick("prefix", "suffix", "equals-ignore-case", "exactly"), d.text())
	case 3:
		return fmt.Sprintf(`{%q:{"equals-ignore-case":%s}}`, d.pick("prefix", "suffix"), d.text())
	case 4:
		return `{"numeric":` + d.numeric() + `}`
	case 5, 6:
		return `{"exists":` + d.pick("true", "false") + `}`
	case 7:
		return d.pick(`{"wildcard":`+d.wildcard()+`}`, `{"wildcard":`+d.wildcard()+`}`, `{"cidr":"`+d.pick("10.0.0.0/24", "10.0.0.9/16", "2001:db8::/32")+`"}`)
	}
	return `{"anything-but":` + d.exclusion() + `}`
}

// pattern is an object for the body to match.
func (d *drawer) pattern(depth int) string {
	return "{" + d.some(1, 2, func() string {
		key := d.pick("x", "x", "y", "y", "z", "x.y")
		switch n := d.IntN(10); {
		case depth > 0 && n < 3:
			return fmt.Sprintf(`%q:%s`, key, d.pattern(depth-1))
		case depth > 0 && n < 5:
			return `"$or":[` + d.some(2, 3, func() string { return d.pattern(depth - 1) }) + `]`
		}
		return fmt.Sprintf(`%q:[%s]`, key, d.some(1, d.longestList, d.item))
	}) + "}"
}

func (d *drawer) body(depth int) string {
	var members []string
	for _, key := range []string{d.pick("x", "x", "x", "x", "x.y"), "y", "z"} {
		if d.IntN(4) > 0 {
			members = append(members, fmt.Sprintf("%q:%s", key, d.bodyValue(depth)))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (d *drawer) bodyValue(depth int) string {
	switch n := d.IntN(10); {
	case depth > 0 && n < 2:
		return d.body(depth - 1)
	case depth > 0 && n < 4:
		return "[" + d.some(1, 3, func() string { return d.body(depth - 1) }) + "]"
	case depth > 0 && n < 5:
		return "[" + d.some(0, 3, func() string { return d.bodyValue(depth - 1) }) + "]"
	}
	return d.scalar()
}
