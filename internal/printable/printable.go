// Package printable escapes the characters with which a message could steer a
// terminal or disguise its own text: controls, line breaks, and the marks that
// turn the direction of writing.
package printable

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text returns s as one line, with Go's escapes, such as \n and \x1b. It is for
// reading, not for parsing: a backslash stays as it is.
func Text(s string) string {
	var out strings.Builder
	for _, r := range s { // an invalid byte becomes U+FFFD
		if steers(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// JSON escapes what encoding/json left raw in encoded, which decodes as before.
func JSON(encoded []byte) []byte {
	// The encoder has escaped those below DEL, so any that remain are its own layout.
	raw := func(r rune) bool { return r >= unicode.MaxASCII && steers(r) }
	var out []byte
	for {
		i := bytes.IndexFunc(encoded, raw)
		if i < 0 && out == nil {
			return encoded
		}
		if i < 0 {
			return append(out, encoded...)
		}
		r, size := utf8.DecodeRune(encoded[i:])
		out = fmt.Appendf(append(out, encoded[:i]...), `\u%04x`, r)
		encoded = encoded[i+size:]
	}
}

func steers(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
