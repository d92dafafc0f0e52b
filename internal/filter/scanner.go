package filter

import (
	"encoding/json"
	"strings"
)

// A scanner reads, in place, the tokens of text that is known to be JSON.
// [json.Decoder.Token] would make 60 MB of garbage from a list of 1 MB.
type scanner struct{ rest string }

// more reports whether the object or list that is open has another token.
func (s *scanner) more() bool {
	s.rest = strings.TrimLeft(s.rest, " \t\r\n,:")
	return s.rest[0] != '}' && s.rest[0] != ']'
}

// token returns the next one as it is written.
func (s *scanner) token() (token string) {
	end := 1
	switch {
	case !s.more(), s.rest[0] == '{', s.rest[0] == '[':
	case s.rest[0] == '"':
		for ; s.rest[end] != '"'; end++ {
			if s.rest[end] == '\\' {
				end++
			}
		}
		end++
	default:
		for end < len(s.rest) && strings.IndexByte(" \t\r\n,]}", s.rest[end]) < 0 {
			end++
		}
	}
	token, s.rest = s.rest[:end], s.rest[end:]
	return token
}

// next returns the zero value for a closing bracket.
func (s *scanner) next() value {
	token := s.token()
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
		return newValue(kindString, unquote(token))
	}
	return newValue(kindNumber, token)
}

// skip passes over a value, with all that it holds.
func (s *scanner) skip() {
	if first := s.token(); first == "{" || first == "[" {
		for s.more() {
			s.skip()
		}
		s.token()
	}
}

func unquote(token string) string {
	if !strings.Contains(token, `\`) {
		return token[1 : len(token)-1]
	}
	var text string
	_ = json.Unmarshal([]byte(token), &text) // it is known to be JSON
	return text
}
