package settings

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxValue bounds the text of a number, duration, rate or time range.
const maxValue = 128

// A Reader parses settings and collects an [Error] for each bad one. A blank or
// bad setting reads as the zero value, which stands for the default.
type Reader struct {
	getenv func(string) string
	errs   []error
}

// NewReader returns a Reader that looks settings up by variable name.
func NewReader(getenv func(string) string) *Reader { return &Reader{getenv: getenv} }

// Err joins the errors so far.
func (r *Reader) Err() error { return errors.Join(r.errs...) }

// Fail records that s is wrong.
func (r *Reader) Fail(s Setting, err error) { r.errs = append(r.errs, &Error{s, err}) }

// Text returns the setting without surrounding space.
func (r *Reader) Text(s Setting) string { return strings.TrimSpace(r.getenv(s.Name)) }

// Read parses the setting with parse, unless it is blank.
func Read[T any](r *Reader, s Setting, parse func(string) (T, error)) T {
	var zero T
	text := r.Text(s)
	if text == "" {
		return zero
	}
	value, err := parse(text)
	if err != nil {
		r.Fail(s, err)
		return zero
	}
	return value
}

// Count reads a whole number from 1.
func (r *Reader) Count(s Setting) int { return Read(r, s, ParseCount) }

// Duration reads a duration above zero.
func (r *Reader) Duration(s Setting) time.Duration {
	return Read(r, s, func(text string) (time.Duration, error) {
		d, err := ParseDuration(text)
		if err == nil && d == 0 {
			err = errors.New("must be above zero; leave it blank for the default")
		}
		return d, err
	})
}

// Keyword reads one of the choices, in any letter case.
func (r *Reader) Keyword(s Setting, choices ...string) string {
	return Read(r, s, func(text string) (string, error) {
		if word := strings.ToLower(text); slices.Contains(choices, word) {
			return word, nil
		}
		return "", fmt.Errorf("%.40q is not one of %s", text, strings.Join(choices, ", "))
	})
}

// Bool reads a switch, which is fallback when blank.
func (r *Reader) Bool(s Setting, fallback bool) bool {
	switch text := r.Text(s); strings.ToLower(text) {
	case "":
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0":
		return false
	default:
		r.Fail(s, fmt.Errorf("%.40q is neither true nor false", text))
	}
	return fallback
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
