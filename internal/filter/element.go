package filter

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/poller/poller/internal/jsonscan"
)

// An element is a JSON value in a pattern. Unlike a map it keeps the order of
// keys, and repeated ones.
type element struct {
	value           // for an object or a list, text is its source
	key      string // its name in the object that holds it
	children []element
}

// readElement parses text, which must be one JSON value.
func readElement(text string) (element, error) {
	if !utf8.ValidString(text) {
		return element{}, errors.New("the pattern is not UTF-8 text")
	}
	var syntax *json.SyntaxError
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); errors.As(err, &syntax) {
		before := text[:max(syntax.Offset-1, 0)]
		line := before[strings.LastIndexByte(before, '\n')+1:]
		return element{}, fmt.Errorf("not JSON at line %d, column %d: %w", strings.Count(before, "\n")+1, utf8.RuneCountInString(line)+1, err)
	}
	return nextElement(&jsonscan.Scanner{Rest: text}), nil
}

func nextElement(s *jsonscan.Scanner) element {
	s.More() // up to its first character
	source := s.Rest
	e := element{value: nextValue(s)}
	if e.kind != kindObject && e.kind != kindList {
		return e
	}
	for s.More() {
		var key string
		if e.kind == kindObject {
			key = nextValue(s).text
		}
		child := nextElement(s)
		child.key = key
		e.children = append(e.children, child)
	}
	nextValue(s)
	e.text = source[:len(source)-len(s.Rest)]
	return e
}

// A place says where in a pattern an element is, as in body.total[0].numeric.
type place string

func (p place) field(key string) place {
	if quoted := strconv.Quote(key); key == "" || quoted[1:len(quoted)-1] != key {
		key = quoted
	}
	if p == "" {
		return place(key)
	}
	return p + "." + place(key)
}

func (p place) index(i int) place { return p + "[" + place(strconv.Itoa(i)) + "]" }

func (p place) errorf(format string, args ...any) error {
	if p == "" {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("at %s: %w", p, fmt.Errorf(format, args...))
}
