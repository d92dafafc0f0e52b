package settings

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func headers() kind[map[string]string] {
	return kind[map[string]string]{value: "headers", form: Headers, takes: "`Name: value` on a line each, or a JSON object", parse: parseHeaders}
}

// parseHeaders takes a JSON object, or "Name: value" on a line each. Its errors
// quote nothing, since a value may be secret.
func parseHeaders(text string) (map[string]string, error) {
	headers := map[string]string{}
	if strings.HasPrefix(text, "{") {
		var values map[string]json.RawMessage
		if json.Unmarshal([]byte(text), &values) != nil {
			return nil, errors.New(`not a JSON object such as {"Name": "value"}`)
		}
		for name, raw := range values {
			value := string(raw) // a number or a boolean stays as written
			if strings.ContainsAny(value[:1], "{[n") {
				return nil, errors.New("each value of the JSON object must be a string")
			}
			_ = json.Unmarshal(raw, &value)
			headers[name] = value
		}
		return headers, nil
	}
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			return nil, fmt.Errorf(`line %d is not "Name: value"`, i+1)
		}
		name = strings.TrimSpace(name)
		if _, ok := headers[name]; ok {
			return nil, fmt.Errorf("line %d repeats a header", i+1)
		}
		headers[name] = strings.TrimSpace(value)
	}
	return headers, nil
}

// statuses is a list of HTTP statuses, in which "default" stands for those in fallback.
func statuses(fallback string) kind[[]int] {
	k := kind[[]int]{value: "statuses", form: Numbers, blank: fallback}
	k.fallback, _ = ParseStatuses(fallback, nil, nil)
	k.parse = func(text string) ([]int, error) { return ParseStatuses(text, k.fallback, nil) }
	return k
}

// ParseStatuses parses "none", or a list such as "default, 404, 410-415, 5xx". A range
// leaves out the statuses that are taken.
func ParseStatuses(text string, defaults, taken []int) ([]int, error) {
	statuses := []int{}
	if strings.EqualFold(text, "none") {
		return statuses, nil
	}
	for item := range strings.SplitSeq(strings.ToLower(text), ",") {
		if item = strings.TrimSpace(item); item == "default" {
			statuses = append(statuses, defaults...)
			continue
		}
		from, to, isRange := strings.Cut(item, "-")
		if class, ok := strings.CutSuffix(item, "xx"); ok {
			from, to = class+"00", class+"99"
		} else if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(strings.TrimSpace(from))
		last, lastErr := strconv.Atoi(strings.TrimSpace(to))
		if cmp.Or(firstErr, lastErr) != nil || first < 200 || first > last || last > 599 {
			return nil, fmt.Errorf("%.40q is not a status from 200 to 599, a range such as 400-404 or 4xx, or \"default\"; put commas between them", item)
		}
		for status := first; status <= last; status++ {
			if first == last || !slices.Contains(taken, status) {
				statuses = append(statuses, status)
			}
		}
	}
	return statuses, nil
}
