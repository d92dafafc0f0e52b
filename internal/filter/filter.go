// Package filter matches messages against patterns in the language of Lambda's
// event filters and EventBridge. docs/filters.md describes the language.
package filter

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// The first two limits are Lambda's, and the third is EventBridge's.
const (
	maxPatterns     = 10
	maxPatternChars = 4096
	maxAlternatives = 1000
	// maxBytes refuses a text unread. Patterns within their limits stay far below it.
	maxBytes = 256 << 10
)

// A Filter is a set of patterns, of which a message must match one. It is safe
// for concurrent use. A nil Filter matches every message.
type Filter struct {
	alternatives []alternative
	wanted       *field // every field that an alternative names
}

// Parse reads each text as one pattern, a list of patterns, or Lambda's
// {"Filters": [{"Pattern": "..."}]}. An error names the place of the fault.
func Parse(texts ...string) (*Filter, error) {
	var patterns []element
	for _, text := range texts {
		found, err := readPatterns(text)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, found...)
	}
	if len(patterns) == 0 {
		return nil, errors.New("there is no pattern")
	}
	if len(patterns) > maxPatterns {
		return nil, fmt.Errorf("there are %d patterns, and the limit is %d", len(patterns), maxPatterns)
	}
	f := &Filter{wanted: &field{}}
	for i, pattern := range patterns {
		if err := f.add(pattern); err != nil {
			if len(patterns) > 1 {
				err = fmt.Errorf("pattern %d: %w", i+1, err)
			}
			return nil, err
		}
	}
	return f, nil
}

// Match reports whether m matches one of the patterns.
func (f *Filter) Match(m Message) bool {
	matches, _ := f.MatchContext(context.Background(), m)
	return matches
}

// MatchContext is [Filter.Match], but gives up with an error once ctx has ended.
// A large filter can take seconds over a body that was made to be slow.
func (f *Filter) MatchContext(ctx context.Context, m Message) (bool, error) {
	if f == nil {
		return true, nil
	}
	record, format := m.record(ctx, f.wanted)
	for _, a := range f.alternatives {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		if a.match(record, format) {
			return true, nil
		}
	}
	return false, nil
}

// readPatterns takes the patterns out of whatever holds them.
func readPatterns(text string) ([]element, error) {
	if len(text) > maxBytes {
		return nil, fmt.Errorf("the filter has %d bytes, and the limit is %d", len(text), maxBytes)
	}
	top, err := readElement(strings.TrimPrefix(text, "\ufeff"))
	if err != nil {
		return nil, err
	}
	if top.kind == kindObject && len(top.children) == 1 && top.children[0].key == "Filters" {
		top = top.children[0]
	}
	if top.kind != kindList {
		return []element{top}, nil
	}
	patterns := top.children
	for i, p := range patterns {
		if p.kind == kindObject && len(p.children) == 1 && p.children[0].key == "Pattern" {
			patterns[i] = p.children[0]
		}
	}
	return patterns, nil
}

// add takes a pattern as an object or, as Lambda does, as JSON in a string.
func (f *Filter) add(pattern element) (err error) {
	if pattern.kind == kindString {
		if pattern, err = readElement(pattern.text); err != nil {
			return err
		}
	}
	if pattern.kind != kindObject {
		return errors.New(`a pattern is a JSON object, such as {"body": {"type": ["order"]}}`)
	}
	if chars := utf8.RuneCountInString(pattern.text); chars > maxPatternChars {
		return fmt.Errorf("the pattern has %d characters, and the limit is %d", chars, maxPatternChars)
	}
	rules, alternatives, err := compile(pattern)
	if err != nil {
		return err
	}
	for _, r := range rules {
		f.wanted.add(r)
	}
	f.alternatives = append(f.alternatives, alternatives...)
	return nil
}
