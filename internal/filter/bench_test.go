package filter_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/poller/poller/internal/filter"
)

// join writes format n times, with commas between, and with a count for each #.
func join(n int, format string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i+1))
	}
	return strings.Join(parts, ",")
}

// thousandWays is the fields of a pattern with 1,000 combinations.
var thousandWays = `"$or":[` + join(10, `{"x":[#]}`) + `],"$or":[` + join(10, `{"y":[#]}`) + `],"$or":[` + join(10, `{"z":[#]}`) + `]`

// largest has 10 patterns, each of 1,000 combinations and 333 fields.
var largest = "[" + join(10, `{"body":{`+thousandWays+`,`+join(330, `"#":[1]`)+`}}`) + "]"

// differing returns a body of 1 MB, with objects that each have other fields.
func differing() string {
	var items []string
	for i := range 13_000 {
		item := `{"x":1`
		for bit := range 15 {
			if i>>bit&1 == 1 {
				item += fmt.Sprintf(`,"z%d":1`, bit+1)
			}
		}
		items = append(items, fmt.Sprintf(`%s,"id":%20d}`, item, i))
	}
	return `{"a":[` + strings.Join(items, ",") + `]}`
}

func BenchmarkMatch(b *testing.B) {
	zeros, objects := `{"a":[`+join(500_000, "0")+`]}`, `{"a":[`+join(75_000, `{"x":-#}`)+`]}`
	for _, c := range []struct{ name, filter, body string }{
		{"small", `{"body":{"type":["refund"],"total":[{"numeric":[">",100]}]}}`, `{"id":"a1","type":"refund","total":120.5}`},
		{"one number", `{"body":{"a":[1]}}`, zeros},
		{"800 numbers", `{"body":{"a":[` + join(800, "#") + `]}}`, zeros},
		{"anything but 800 numbers", `{"body":{"a":[{"anything-but":[` + join(800, "#") + `,0]}]}}`, zeros},
		{"180 comparisons", `{"body":{"a":[` + join(180, `{"numeric":["=",#]}`) + `]}}`, zeros},
		{"objects", `{"body":{"a":{"x":[1]}}}`, objects},
		{"objects and 1,000 combinations", `{"body":{"a":{` + thousandWays + `}}}`, objects},
		{"objects that all differ, and 1,000 combinations", `{"body":{"a":{` + thousandWays + `,` + join(15, `"z#":[1]`) + `}}}`, differing()},
		{"largest filter", largest, `{"x":1}`},
	} {
		b.Run(c.name, func(b *testing.B) {
			f := parse(b, c.filter)
			b.ReportAllocs()
			for b.Loop() {
				f.Match(filter.Message{Body: c.body})
			}
		})
	}
}

func BenchmarkParseTheLargestFilter(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		parse(b, largest)
	}
}

func BenchmarkCompareTheLargestFilter(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		filter.Same(largest, " "+largest)
	}
}
