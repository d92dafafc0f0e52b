package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// unbounded as the highest value of a count or a duration leaves it open.
const unbounded = 0

// A kind is a row's parser, range and default.
type kind[T any] struct {
	// parse gets text that is not blank. check, if set, gets values from Go too.
	parse    func(string) (T, error)
	check    func(T) error
	required bool
	fallback T

	value, takes, blank string // for the Setting's fields of those names
	form                Form
}

// or gives the kind a default.
func (k kind[T]) or(fallback T) kind[T] {
	k.fallback, k.blank = fallback, spell(fallback)
	return k
}

// and adds a check, which comes first.
func (k kind[T]) and(check func(T) error) kind[T] {
	then := k.check
	k.check = func(value T) error {
		if err := check(value); err != nil || then == nil {
			return err
		}
		return then(value)
	}
	return k
}

// must makes the check see a blank setting too.
func (k kind[T]) must() kind[T] {
	k.required, k.blank = true, Required
	return k
}

// Required is the [Setting.Blank] of a setting that has no default.
const Required = "required"

// text is any text. Its argument names it in the help.
func text(value string) kind[string] {
	return kind[string]{value: value, parse: func(text string) (string, error) { return text, nil }}
}

// parses is a check for a field that keeps the text that parse accepts.
func parses[T any](parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		_, err := parse(text)
		return err
	}
}

// list is words with commas between.
func list(value string) kind[[]string] {
	return kind[[]string]{value: value, form: List, parse: func(text string) ([]string, error) {
		items := strings.Split(text, ",")
		for i, item := range items {
			if items[i] = strings.TrimSpace(item); items[i] == "" {
				return nil, fmt.Errorf("item %d of the list is blank", i+1)
			}
		}
		return items, nil
	}}
}

// count is a whole number from 1 to highest.
func count(highest int) kind[int] {
	return within(1, highest, kind[int]{value: "n", form: Number, parse: ParseCount})
}

// countOrOff is a count, or off, which is negative in a field.
func countOrOff(highest int) kind[int] {
	k := count(highest)
	inRange := k.check
	k.form, k.takes = Plain, k.takes+", or `off`"
	k.parse = func(text string) (int, error) {
		if strings.EqualFold(text, "off") || text == "0" {
			return -1, nil
		}
		return ParseCount(text)
	}
	k.check = func(n int) error { return inRange(max(n, 1)) }
	return k
}

// duration is a time above zero, from lowest to highest.
func duration(lowest, highest time.Duration) kind[time.Duration] {
	return within(lowest, highest, kind[time.Duration]{value: "duration", parse: func(text string) (time.Duration, error) {
		d, err := ParseDuration(text)
		if err == nil && d == 0 {
			err = errors.New("must be above zero; leave it blank for the default")
		}
		return d, err
	}})
}

// durationOrZero is any time that is not negative.
func durationOrZero() kind[time.Duration] {
	k := duration(0, unbounded)
	k.parse, k.blank = ParseDuration, "0s"
	return k
}

func within[T int | time.Duration](lowest, highest T, k kind[T]) kind[T] {
	switch {
	case highest == unbounded && lowest <= 1:
	case highest == unbounded:
		k.takes = "from " + spell(lowest)
	case lowest == 0:
		k.takes = "up to " + spell(highest)
	default:
		k.takes = spell(lowest) + " to " + spell(highest)
	}
	k.check = func(value T) error {
		switch {
		case lowest <= value && (value <= highest || highest == unbounded):
			return nil
		case highest != unbounded:
			return fmt.Errorf("must be from %v to %v, not %v", lowest, highest, value)
		case value < 0:
			return errors.New("is negative")
		}
		return fmt.Errorf("must be at least %v, not %v", lowest, value)
	}
	return k
}

// keyword is one of the choices. As text, it may be in any letter case.
func keyword(value string, choices ...string) kind[string] {
	last := len(choices) - 1
	return kind[string]{
		value: value, takes: "`" + strings.Join(choices[:last], "`, `") + "` or `" + choices[last] + "`",
		parse: func(text string) (string, error) { return parseKeyword(text, choices) },
	}
}

func parseKeyword(text string, choices []string) (string, error) {
	if word := strings.ToLower(text); slices.Contains(choices, word) {
		return word, nil
	}
	return "", fmt.Errorf("%.40q is not one of %s", text, strings.Join(choices, ", "))
}

// either is one of two keywords, for a field that is true for the second.
func either(value, usual, other string) kind[bool] {
	k := mapped(keyword(value, usual, other), func(word string) bool { return word == other })
	k.blank = usual
	return k
}

// offByDefault is a switch.
func offByDefault() kind[bool] {
	return kind[bool]{value: "bool", form: Switch, takes: "`true` or `false`", blank: "false", parse: parseBool}
}

// onByDefault is a switch for a field that is true when it is off, such as NoWorkerHeaders.
func onByDefault() kind[bool] {
	k := mapped(offByDefault(), func(on bool) bool { return !on })
	k.blank = "true"
	return k
}

// mapped is k with its parsed value put through convert.
func mapped[From, To any](k kind[From], convert func(From) To) kind[To] {
	return kind[To]{value: k.value, takes: k.takes, form: k.form, parse: func(text string) (To, error) {
		value, err := k.parse(text)
		return convert(value), err
	}}
}

var zeroUnits = strings.NewReplacer("h0m0s", "h", "m0s", "m")

// spell writes a value as a user would: 15m for 15m0s.
func spell[T any](value T) string {
	if d, ok := any(value).(time.Duration); ok {
		return zeroUnits.Replace(d.String())
	}
	return fmt.Sprint(value)
}
