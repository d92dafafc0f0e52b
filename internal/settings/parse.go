package settings

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// maxValue bounds the text of a number, duration, rate or time range.
const maxValue = 128

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%.40q is neither true nor false", text)
}

// ParseCount parses a whole number from 1.
func ParseCount(text string) (int, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%.40q is out of range", text)
	case err != nil || n < 1:
		return 0, fmt.Errorf("%.40q is not a whole number from 1", text)
	}
	return int(n), nil
}

// ParseDuration parses a duration that is not negative, such as 30s or 1m 30s.
func ParseDuration(text string) (time.Duration, error) {
	if len(text) > maxValue {
		return 0, errTooLong(maxValue)
	}
	// Spaces stand only between a number and a unit: "1 5s" is not 15s, nor "5m s" 5ms.
	fields := strings.Fields(strings.ToLower(text))
	for i := 1; i < len(fields); i++ {
		if inNumber(fields[i][0]) == inNumber(fields[i-1][len(fields[i-1])-1]) {
			return 0, errNotDuration(text)
		}
	}
	compact := strings.Join(fields, "")
	d, err := time.ParseDuration(compact)
	if err != nil {
		if _, err := time.ParseDuration(compact + "s"); err == nil && inNumber(compact[len(compact)-1]) {
			return 0, fmt.Errorf("%q needs a unit, as in %ss", text, compact)
		}
		return 0, errNotDuration(text)
	}
	if d < 0 {
		return 0, fmt.Errorf("%q is negative", text)
	}
	return d, nil
}

func inNumber(c byte) bool { return '0' <= c && c <= '9' || c == '.' }

func errNotDuration(text string) error {
	return fmt.Errorf("%q is not a duration such as 500ms, 30s or 5m", text)
}

func errTooLong(limit int) error { return fmt.Errorf("longer than the limit of %d bytes", limit) }
