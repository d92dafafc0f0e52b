package filter

import (
	"errors"
	"strings"
)

// A Document is a filter over bare JSON, whose patterns are written as they would
// be under "body". A nil Document matches nothing.
type Document struct{ filter *Filter }

// ParseDocument reads one pattern, or a list of them.
func ParseDocument(text string) (*Document, error) {
	patterns, err := readPatterns(text)
	if err != nil {
		return nil, err
	}
	texts := make([]string, len(patterns))
	for i, pattern := range patterns {
		if pattern.kind != kindObject {
			return nil, errors.New(`a pattern is a JSON object, such as {"ok": [true]}`)
		}
		texts[i] = `{"body":` + pattern.text + `}`
	}
	f, err := Parse(texts...)
	if err != nil {
		return nil, errors.New(strings.NewReplacer("at body.", "at ", "at body: ", "").Replace(err.Error()))
	}
	return &Document{f}, nil
}

// Match reports whether text is a JSON object or list that matches one of the patterns.
func (d *Document) Match(text string) bool { return d != nil && d.filter.Match(Message{Body: text}) }
