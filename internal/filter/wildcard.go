package filter

import "strings"

// A wildcard is the texts before, between and after its stars.
type wildcard []string

func parseWildcard(text string, at place) (wildcard, error) {
	var w wildcard
	var part []byte
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case strings.HasPrefix(rest, "**"):
			return nil, at.errorf("two stars in a row: one matches any text")
		case rest[0] == '*':
			w, part = append(w, string(part)), nil
		case strings.HasPrefix(rest, `\*`), strings.HasPrefix(rest, `\\`):
			i++
			part = append(part, text[i])
		case rest[0] == '\\':
			return nil, at.errorf("a backslash may stand only before a star or a backslash")
		default:
			part = append(part, text[i])
		}
	}
	return append(w, string(part)), nil
}

// match never backtracks: a part's first place leaves the most room for the rest.
func (w wildcard) match(s string) bool {
	if len(w) == 1 {
		return s == w[0]
	}
	s, ok := strings.CutPrefix(s, w[0])
	for _, part := range w[1 : len(w)-1] {
		if !ok {
			break
		}
		_, s, ok = strings.Cut(s, part)
	}
	return ok && strings.HasSuffix(s, w[len(w)-1])
}
