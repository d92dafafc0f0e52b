package jsonscan

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzTheScannerReadsWhatGoReads(f *testing.F) {
	for _, text := range []string{`5`, `"\\"`, `[[],{},[1]]`, "\r\n{ \"a\\\"]\" :\t[-1.5e+3 ,true,null\n,false], \"\":\"\\ud83d\\ude00 é\\ud800\"} "} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !json.Valid([]byte(text)) || !utf8.ValidString(text) {
			return
		}
		s, d := &Scanner{text}, json.NewDecoder(strings.NewReader(text))
		d.UseNumber()
		for want, err := d.Token(); err == nil; want, err = d.Token() {
			if want == nil {
				want = "null"
			}
			got := s.Token()
			if _, isText := want.(string); isText && got[0] == '"' {
				got = Unquote(got)
			}
			if got != fmt.Sprint(want) {
				t.Fatalf("got %q, want %v", got, want)
			}
		}
		if got := (&Scanner{text}).Value(); got != strings.Trim(text, Space) {
			t.Errorf("the whole value is %q", got)
		}
	})
}
