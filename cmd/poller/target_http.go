package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/target"
)

// readHTTPSettings parses the text. What it means is for [target.NewHTTP] to check.
func readHTTPSettings(r *settings.Reader) target.HTTPConfig {
	cfg := target.HTTPConfig{
		Method:          r.Text(settings.HTTPMethod),
		ContentType:     r.Text(settings.HTTPContentType),
		Headers:         settings.Read(r, settings.HTTPHeaders, parseHeaders),
		Secret:          r.Text(settings.HTTPSecret),
		SigV4:           r.Keyword(settings.HTTPSigV4, "lambda", "execute-api", "off"),
		NoWorkerHeaders: !r.Bool(settings.HTTPWorkerHeaders, true),
	}
	if cfg.SigV4 == "off" {
		cfg.SigV4 = ""
	}
	if cfg.Headers == nil && r.Text(settings.HTTPHeaders) != "" {
		cfg.Secret = "" // the headers are bad, so it would be blamed for being unused
	}

	cfg.SuccessStatuses = readStatuses(r, settings.HTTPSuccessStatuses, nil)
	if cfg.SuccessStatuses != nil && len(cfg.SuccessStatuses) == 0 {
		r.Fail(settings.HTTPSuccessStatuses, errors.New("no message could succeed; give at least one status"))
	}
	cfg.UnavailableStatuses = readStatuses(r, settings.HTTPUnavailableStatuses, cfg.SuccessStatuses)
	// Whoever calls 400-499 permanent does not mean to reject messages over a 429.
	unavailable := cfg.UnavailableStatuses
	if unavailable == nil {
		unavailable, _ = parseStatuses(settings.HTTPUnavailableStatuses.Default, nil)
	}
	cfg.PermanentStatuses = readStatuses(r, settings.HTTPPermanentStatuses, slices.Concat(cfg.SuccessStatuses, unavailable))
	return cfg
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

func readStatuses(r *settings.Reader, s settings.Setting, taken []int) []int {
	return settings.Read(r, s, func(text string) ([]int, error) { return parseStatuses(text, taken) })
}

// parseStatuses parses "none", or a list such as "404, 410-415, 5xx". A range
// leaves out the statuses that are taken.
func parseStatuses(text string, taken []int) ([]int, error) {
	statuses := []int{}
	if strings.EqualFold(text, "none") {
		return statuses, nil
	}
	for item := range strings.SplitSeq(strings.ToLower(text), ",") {
		item = strings.TrimSpace(item)
		from, to, isRange := strings.Cut(item, "-")
		if class, ok := strings.CutSuffix(item, "xx"); ok {
			from, to = class+"00", class+"99"
		} else if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(strings.TrimSpace(from))
		last, lastErr := strconv.Atoi(strings.TrimSpace(to))
		if cmp.Or(firstErr, lastErr) != nil || first < 200 || first > last || last > 599 {
			return nil, fmt.Errorf("%.40q is not a status from 200 to 599, or a range such as 400-404 or 4xx; put commas between them", item)
		}
		for status := first; status <= last; status++ {
			if first == last || !slices.Contains(taken, status) {
				statuses = append(statuses, status)
			}
		}
	}
	return statuses, nil
}
