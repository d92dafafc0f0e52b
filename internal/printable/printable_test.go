package printable

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestTextEscapesWhatSteersATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"Zürich 東京 👩\u200d🔧 'a' \\": "Zürich 東京 👩\u200d🔧 'a' \\",
		"\x1b[2J\r\n\t":             `\x1b[2J\r\n\t`,
		"\x7f\u009b\u0085":          `\x7f\u009b\u0085`,
		"a\u202eb\u2066\u2028":      `a\u202eb\u2066\u2028`,
		"\x9b":                      "\ufffd",
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestJSONOfEveryCharacterIsHarmlessAndDecodesAsBefore(t *testing.T) {
	var all strings.Builder
	for r := range unicode.MaxRune + 1 {
		if utf8.ValidRune(r) {
			all.WriteRune(r)
		}
	}
	encoded, _ := json.Marshal(all.String())
	escaped := JSON(encoded)
	var decoded string
	if err := json.Unmarshal(escaped, &decoded); err != nil || decoded != all.String() {
		t.Errorf("decodes to other text (%v)", err)
	}
	if strings.ContainsFunc(string(escaped), steers) {
		t.Error("a character is left raw")
	}
}
