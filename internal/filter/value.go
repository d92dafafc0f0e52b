package filter

import "github.com/poller/poller/internal/jsonscan"

// A kind is a set of JSON types. An attribute that SQS gives as digits is both
// a string, as Lambda has it, and a number, so that "numeric" works on it.
type kind uint8

const (
	kindString kind = 1 << iota
	kindNumber
	kindLiteral // true, false or null
	kindObject
	kindList
)

// A value is a string without its quotes, or a number or literal as written.
type value struct {
	kind   kind
	text   string
	number number
}

func newValue(k kind, text string) value {
	v := value{kind: k, text: text}
	if v.is(kindNumber) {
		v.number = parseNumber(text)
	}
	return v
}

// nextValue reads one token. It is the zero value for a closing bracket.
func nextValue(s *jsonscan.Scanner) value {
	token := s.Token()
	switch token[0] {
	case '}', ']':
		return value{}
	case '{':
		return value{kind: kindObject}
	case '[':
		return value{kind: kindList}
	case 't', 'f', 'n':
		return newValue(kindLiteral, token)
	case '"':
		return newValue(kindString, jsonscan.Unquote(token))
	}
	return newValue(kindNumber, token)
}

func (v value) is(k kind) bool { return v.kind&k != 0 }

// keys returns v in each form by which a pattern may list it. They ignore how a
// number is written: 5 is 5.0, but is not "5".
func (v value) keys() []value {
	switch asNumber := (value{kind: kindNumber, number: v.number}); v.kind {
	case kindNumber:
		return []value{asNumber}
	case kindString | kindNumber:
		return []value{asNumber, {kind: kindString, text: v.text}}
	}
	return []value{v}
}
