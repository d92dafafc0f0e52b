package placeholder

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// A Header is a header's value that has placeholders.
type Header struct {
	template
	// quoted says of each field whether it stands inside a JSON string. It is
	// nil unless the header is a JSON object or array.
	quoted []bool
}

// ParseHeader returns nil for a value without placeholders.
func ParseHeader(text string) (*Header, error) {
	t, err := parse(text)
	if err != nil || len(t.fields) == 0 {
		return nil, err
	}
	h := &Header{template: t}
	h.findQuotes()
	return h, nil
}

// findQuotes sets quoted if the header is a JSON object or array.
func (h *Header) findQuotes() {
	if quoted, sample := h.inStrings(); isObjectOrArray(sample) {
		h.quoted = quoted
	}
}

// Sample returns the value with text in place of each placeholder.
func (h *Header) Sample(text string) string { return strings.Join(h.texts, text) }

// WithText returns a copy in which edit has changed the text around the
// placeholders. What edit adds is never read as a placeholder.
func (h *Header) WithText(edit func(string) string) *Header {
	edited := *h
	edited.texts = nil
	for _, text := range h.texts {
		edited.texts = append(edited.texts, edit(text))
	}
	edited.findQuotes() // {"id": {secret}} is JSON only now
	return &edited
}

// Fill returns the value for msg. In JSON each field is escaped as JSON, and
// anywhere else by encode.
func (h *Header) Fill(msg *Message, encode func(string) string) (string, error) {
	return h.fillShort(msg, func(i int, v value) (string, error) {
		switch {
		case h.quoted == nil:
			return encode(v.text), nil
		case h.quoted[i] || v.bare():
			return escapeJSON(v.text), nil
		}
		return `"` + escapeJSON(v.text) + `"`, nil
	})
}

// escapeJSON gives printable ASCII, unlike encoding/json, so that any header can hold it.
func escapeJSON(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit == '"' || unit == '\\':
			out = append(out, '\\', byte(unit))
		case unit < ' ' || unit >= unicode.MaxASCII:
			out = fmt.Appendf(out, `\u%04x`, unit)
		default:
			out = append(out, byte(unit))
		}
	}
	return string(out)
}
