// Package jsonscan reads, in place, text that is known to be JSON. Package json
// would make 60 MB of garbage from a list of 1 MB.
package jsonscan

import (
	"encoding/json"
	"strings"
)

// Space is JSON's white space.
const Space = " \t\r\n"

// A Scanner reads tokens from the front of Rest. It passes over commas and colons.
type Scanner struct{ Rest string }

// More reports whether the object or list that is open has another token.
func (s *Scanner) More() bool {
	s.Rest = strings.TrimLeft(s.Rest, Space+",:")
	return s.Rest[0] != '}' && s.Rest[0] != ']'
}

// Token returns the next one as it is written.
func (s *Scanner) Token() (token string) {
	end := 1
	switch {
	case !s.More(), s.Rest[0] == '{', s.Rest[0] == '[':
	case s.Rest[0] == '"':
		for ; s.Rest[end] != '"'; end++ {
			if s.Rest[end] == '\\' {
				end++
			}
		}
		end++
	default:
		for end < len(s.Rest) && strings.IndexByte(Space+",]}", s.Rest[end]) < 0 {
			end++
		}
	}
	token, s.Rest = s.Rest[:end], s.Rest[end:]
	return token
}

// Value returns the next one as it is written, with all that it holds.
func (s *Scanner) Value() string {
	s.More()
	text := s.Rest
	if first := s.Token(); first == "{" || first == "[" {
		for s.More() {
			s.Value()
		}
		s.Token()
	}
	return text[:len(text)-len(s.Rest)]
}

// Unquote decodes a string's token.
func Unquote(token string) string {
	if !strings.Contains(token, `\`) {
		return token[1 : len(token)-1]
	}
	var text string
	_ = json.Unmarshal([]byte(token), &text) // it is known to be JSON
	return text
}
