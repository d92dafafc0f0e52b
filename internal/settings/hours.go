package settings

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Lambda's provided runtimes may have no zone files
)

const minutesPerDay = 24 * 60

var hoursForm = regexp.MustCompile(`^(\d\d?):([0-5]\d)\s*[-–]\s*(\d\d?):([0-5]\d)\s+(\S+)$`)

// Hours is a daily range of wall-clock time in a zone. The zero value is always open.
type Hours struct {
	from, to int // minutes after midnight; to is excluded
	zone     *time.Location
}

// ParseHours parses a range such as "22:00-05:00 Europe/Berlin".
func ParseHours(text string) (Hours, error) {
	if len(text) > maxValue {
		return Hours{}, errTooLong(maxValue)
	}
	m := hoursForm.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return Hours{}, fmt.Errorf(`%q is not a range with a time zone, such as "01:00-05:00 Europe/Berlin" or "09:00-17:00 UTC"`, text)
	}
	from, to, name := minutes(m[1], m[2]), minutes(m[3], m[4]), m[5]
	if from >= minutesPerDay || to > minutesPerDay {
		return Hours{}, fmt.Errorf("%q goes past 24:00", text)
	}
	if from == to%minutesPerDay {
		return Hours{}, fmt.Errorf("%q starts when it ends; leave it blank to work at all hours", text)
	}
	if strings.EqualFold(name, "utc") {
		name = "UTC"
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return Hours{}, fmt.Errorf("%q is not a time zone name such as Europe/Berlin or UTC", name)
	}
	return Hours{from, to, zone}, nil
}

// minutes takes digits that hoursForm has matched.
func minutes(hour, minute string) int {
	h, _ := strconv.Atoi(hour)
	m, _ := strconv.Atoi(minute)
	return h*60 + m
}

// Open reports whether t is within the hours.
func (h Hours) Open(t time.Time) bool {
	if h.zone == nil {
		return true
	}
	hour, minute, _ := t.In(h.zone).Clock()
	at := hour*60 + minute
	if h.from < h.to {
		return h.from <= at && at < h.to
	}
	return at >= h.from || at < h.to
}

// Pause is the part of a day that is outside the hours, on a day when the clocks do not change.
func (h Hours) Pause() time.Duration {
	return time.Duration((h.from-h.to+minutesPerDay)%minutesPerDay) * time.Minute
}

// Close returns the first moment from t on that is outside the hours, or the
// zero time if there is none.
func (h Hours) Close(t time.Time) time.Time {
	if h.zone == nil {
		return time.Time{}
	}
	// Stepping, unlike date arithmetic, is right on the nights when clocks change.
	for h.Open(t) {
		t = t.Truncate(time.Minute).Add(time.Minute)
	}
	return t
}
