package settings

import (
	"strings"
	"testing"
	"time"
)

var goodDurations = map[string]time.Duration{
	"0":       0,
	"0s":      0,
	"500ms":   500 * time.Millisecond,
	" 30 S ":  30 * time.Second,
	"1.5h":    90 * time.Minute,
	"1m 30s":  90 * time.Second,
	"1 m 5 s": 65 * time.Second,
}

var badDurations = map[string]string{
	"":                             "not a duration",
	"30":                           "needs a unit, as in 30s",
	"1m30":                         "needs a unit, as in 1m30s",
	"-5s":                          "negative",
	"1 5s":                         "not a duration",
	"1 .5s":                        "not a duration",
	"1. 5s":                        "not a duration",
	"5m s":                         "not a duration",
	"1,5s":                         "not a duration",
	"5 minutes":                    "not a duration",
	"9999999999h":                  "not a duration",
	strings.Repeat("0", 200) + "s": "limit of 128",
}

func TestDurationNeedsItsUnit(t *testing.T) {
	for text, want := range goodDurations {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("ParseDuration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range badDurations {
		_, err := ParseDuration(text)
		wantError(t, text, err, want)
	}
}

func FuzzParseDuration(f *testing.F) {
	seed(f, goodDurations)
	seed(f, badDurations)
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseDuration(text)
		if std, stdErr := time.ParseDuration(text); stdErr == nil && std >= 0 && len(text) <= maxValue && (d != std || err != nil) {
			t.Fatalf("got %v, %v; package time reads %v", d, err, std)
		}
		if err != nil {
			wantShort(t, err)
			return
		}
		if again, err := ParseDuration(d.String()); d < 0 || again != d {
			t.Fatalf("%v reads back as %v, %v", d, again, err)
		}
	})
}

func wantError(t *testing.T, text string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.60q: got error %v, want one with %q", text, err, want)
	}
}

// wantShort holds an error to one short line, whatever the input.
func wantShort(t *testing.T, err error) {
	t.Helper()
	if text := err.Error(); len(text) > 2500 || strings.ContainsAny(text, "\r\n") {
		t.Fatalf("the error is not one short line: %q", text)
	}
}

func seed[T any](f *testing.F, cases map[string]T) {
	for text := range cases {
		f.Add(text)
	}
}
