package settings

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	minSpacing = 10 * time.Microsecond
	day        = 24 * time.Hour
)

// A Rate is a number of messages in a period.
type Rate struct {
	Messages int
	Per      time.Duration
}

var periods = map[string]time.Duration{
	"s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
	"d": day, "day": day,
}

// ParseRate parses a rate such as 20/s, 600/min or 1/10s.
func ParseRate(text string) (Rate, error) {
	if len(text) > maxValue {
		return Rate{}, errTooLong(maxValue)
	}
	count, period, _ := strings.Cut(text, "/")
	messages, err := ParseCount(count)
	per, named := periods[strings.ToLower(strings.TrimSpace(period))]
	if err == nil && !named {
		per, err = ParseDuration(period)
	}
	if err != nil || per == 0 {
		return Rate{}, fmt.Errorf("%q is not a rate: write a whole number and a period, as in 20/s, 600/m, 1000/h or 1/10s", text)
	}
	return Rate{messages, per}, nil
}

// Spacing is the time from one start to the next, rounded up; zero for no limit.
func (r Rate) Spacing() time.Duration {
	if r.Messages < 1 || r.Per < 1 {
		return 0
	}
	return (r.Per-1)/time.Duration(r.Messages) + 1
}

func rate() kind[Rate] {
	return kind[Rate]{value: "rate", takes: "`20/s`, `600/m`, `1000/h`, `1/10s`", parse: ParseRate, check: func(r Rate) error {
		if spacing := r.Spacing(); spacing < minSpacing || spacing > day {
			return errors.New("cannot be kept: it must be from one message a day to 100,000 a second")
		}
		return nil
	}}
}
