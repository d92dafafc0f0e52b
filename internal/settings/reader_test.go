package settings

import (
	"errors"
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

func reading(values map[Setting]string) *Reader {
	byName := map[string]string{}
	for s, text := range values {
		byName[s.Name] = text
	}
	return NewReader(func(name string) string { return byName[name] })
}

func TestBlankMeansTheDefault(t *testing.T) {
	r := reading(map[Setting]string{Concurrency: " ", Linger: "\t", UnwrapSNS: " "})
	if r.Count(Concurrency) != 0 || r.Duration(Linger) != 0 || r.Keyword(Metrics, "off") != "" || !r.Bool(UnwrapSNS, true) || r.Err() != nil {
		t.Errorf("a blank setting was not the default; error: %v", r.Err())
	}
}

func TestSpaceAndLetterCaseDoNotMatter(t *testing.T) {
	r := reading(map[Setting]string{Concurrency: " 010 ", Metrics: "EMF\r", UnwrapSNS: " Yes", HTTPWorkerHeaders: "OFF"})
	if r.Count(Concurrency) != 10 || r.Keyword(Metrics, "emf") != "emf" || !r.Bool(UnwrapSNS, false) || r.Bool(HTTPWorkerHeaders, true) || r.Err() != nil {
		t.Errorf("a setting was misread; error: %v", r.Err())
	}
}

func TestEachBadSettingGetsOneErrorThatNamesIt(t *testing.T) {
	r := reading(map[Setting]string{Concurrency: "0", BatchSize: "99999999999", Linger: "0s", Metrics: "loud", UnwrapSNS: "maybe"})
	r.Count(Concurrency)
	r.Count(BatchSize)
	r.Duration(Linger)
	r.Keyword(Metrics, "emf", "off")
	r.Bool(UnwrapSNS, false)
	const want = `POLLER_CONCURRENCY: "0" is not a whole number from 1
POLLER_BATCH_SIZE: "99999999999" is out of range
POLLER_LINGER: must be above zero; leave it blank for the default
POLLER_METRICS: "loud" is not one of emf, off
POLLER_UNWRAP_SNS: "maybe" is neither true nor false`
	if first, ok := errors.AsType[*Error](r.Err()); !ok || first.Setting != Concurrency || r.Err().Error() != want {
		t.Errorf("got:\n%v\nwant:\n%s", r.Err(), want)
	}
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
