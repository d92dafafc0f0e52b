package settings

import (
	"strings"
	"testing"
	"time"
)

// Each case gives a moment, and when the hours next close; they are open if that is later.
var hoursCases = []struct{ name, hours, at, closes string }{
	{"the start is included", "09:00-17:00 UTC", "2026-06-01T09:00:00Z", "2026-06-01T17:00:00Z"},
	{"the end is excluded", "09:00-17:00 UTC", "2026-06-01T17:00:00Z", "2026-06-01T17:00:00Z"},
	{"just before the start", "9:00 – 17:00  utc", "2026-06-01T08:59:59Z", "2026-06-01T08:59:59Z"},
	{"the last second", "09:00-17:00 UTC", "2026-06-01T16:59:59Z", "2026-06-01T17:00:00Z"},
	{"across midnight, before it", "22:00-05:00 UTC", "2026-06-01T23:00:00Z", "2026-06-02T05:00:00Z"},
	{"across midnight, by day", "22:00-05:00 UTC", "2026-06-01T12:00:00Z", "2026-06-01T12:00:00Z"},
	{"until 24:00", "18:00-24:00 UTC", "2026-06-01T23:59:30Z", "2026-06-02T00:00:00Z"},
	{"until 00:00", "18:00-00:00 UTC", "2026-06-01T18:00:00Z", "2026-06-02T00:00:00Z"},
	{"a zone off the hour", "09:00-10:00 Asia/Kathmandu", "2026-06-01T03:15:00Z", "2026-06-01T04:15:00Z"},
	{"the short night has three hours", "01:00-05:00 Europe/Berlin", "2026-03-29T01:00:00+01:00", "2026-03-29T05:00:00+02:00"},
	{"the long night has five hours", "01:00-05:00 Europe/Berlin", "2026-10-25T01:00:00+02:00", "2026-10-25T05:00:00+01:00"},
	{"an end that is skipped comes at the jump", "01:00-02:30 Europe/Berlin", "2026-03-29T01:30:00+01:00", "2026-03-29T03:00:00+02:00"},
	{"a start that is skipped comes at the jump", "02:30-04:00 Europe/Berlin", "2026-03-29T03:00:00+02:00", "2026-03-29T04:00:00+02:00"},
	{"a repeated hour closes the first time", "01:00-02:30 Europe/Berlin", "2026-10-25T02:15:00+02:00", "2026-10-25T02:30:00+02:00"},
	{"and opens again", "01:00-02:30 Europe/Berlin", "2026-10-25T02:15:00+01:00", "2026-10-25T02:30:00+01:00"},
	{"a pause that is skipped waits a day", "03:00-02:00 Europe/Berlin", "2026-03-28T12:00:00+01:00", "2026-03-30T02:00:00+02:00"},
}

var badHours = map[string]string{
	"01:00-05:00":              "with a time zone",
	"1am-5am UTC":              "with a time zone",
	"01:60-05:00 UTC":          "with a time zone",
	"24:00-05:00 UTC":          "past 24:00",
	"01:00-24:01 UTC":          "past 24:00",
	"05:00-05:00 UTC":          "starts when it ends",
	"00:00-24:00 UTC":          "starts when it ends",
	"01:00-05:00 Berlin":       "not a time zone",
	"01:00-05:00 ../../passwd": "not a time zone",
	strings.Repeat(" ", 200):   "limit of 128",
}

func TestHoursFollowTheWallClock(t *testing.T) {
	for _, c := range hoursCases {
		t.Run(c.name, func(t *testing.T) {
			hours, err := ParseHours(c.hours)
			if err != nil {
				t.Fatal(err)
			}
			at, want := moment(t, c.at), moment(t, c.closes)
			if open, closes := hours.Open(at), hours.Close(at); open != want.After(at) || !closes.Equal(want) {
				t.Errorf("open = %v and closes at %v; want it to close at %v", open, closes, want)
			}
		})
	}
}

func TestNoHoursAreAlwaysOpen(t *testing.T) {
	if at := moment(t, "2026-06-01T03:00:00Z"); !(Hours{}).Open(at) || !(Hours{}).Close(at).IsZero() {
		t.Error("the zero Hours close")
	}
}

func TestBadHoursAreRefused(t *testing.T) {
	for text, want := range badHours {
		_, err := ParseHours(text)
		wantError(t, text, err, want)
	}
}

func FuzzParseHours(f *testing.F) {
	for _, c := range hoursCases {
		f.Add(c.hours, uint32(moment(f, c.at).Unix()))
	}
	for text := range badHours {
		f.Add(text, uint32(0))
	}
	f.Fuzz(func(t *testing.T, text string, unix uint32) {
		hours, err := ParseHours(text)
		if err != nil {
			wantShort(t, err)
			return
		}
		at := time.Unix(int64(unix), 0)
		closes := hours.Close(at)
		if hours.Open(closes) || closes.Before(at) || closes.Sub(at) > 50*time.Hour {
			t.Fatalf("from %v it closes at %v", at, closes)
		}
		if hours.Open(at) != closes.After(at) {
			t.Fatalf("open = %v at %v, yet it closes at %v", hours.Open(at), at, closes)
		}
	})
}

func moment(tb testing.TB, text string) time.Time {
	tb.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		tb.Fatal(err)
	}
	return at
}
