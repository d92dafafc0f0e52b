package filter

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// Same reports whether two texts are one filter, whatever their whitespace and
// their order of fields and patterns. Filters that reach the same verdicts by
// other rules do not count.
func Same(a, b string) bool {
	if a == b {
		return true
	}
	first, errFirst := Parse(a)
	second, errSecond := Parse(b)
	return errFirst == nil && errSecond == nil &&
		slices.CompareFunc(first.sorted(), second.sorted(), compareAlternatives) == 0
}

func (f *Filter) sorted() []alternative {
	return slices.SortedFunc(slices.Values(f.alternatives), compareAlternatives)
}

func compareAlternatives(a, b alternative) int {
	return slices.CompareFunc(a, b, func(x, y *rule) int { return strings.Compare(x.spelling, y.spelling) })
}

// spell writes a rule in one fixed way.
func spell(path []string, list string) string {
	text := bytes.NewBufferString(strconv.Quote(strings.Join(path, ".")))
	_ = json.Compact(text, []byte(list)) // it has been parsed
	return text.String()
}
