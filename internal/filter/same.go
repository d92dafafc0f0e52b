package filter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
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
	return errFirst == nil && errSecond == nil && slices.Equal(first.spelling(), second.spelling())
}

// spelling writes each alternative in one fixed way.
func (f *Filter) spelling() []string {
	var texts []string
	for _, a := range f.alternatives {
		var text bytes.Buffer
		for _, r := range a {
			fmt.Fprintf(&text, "%q", r.path)
			_ = json.Compact(&text, []byte(r.source)) // it has been parsed
		}
		texts = append(texts, text.String())
	}
	slices.Sort(texts)
	return texts
}
