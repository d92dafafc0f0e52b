package runner

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/poller/poller/internal/settings"
)

// maxEventBytes is Lambda's own limit for an asynchronous invocation.
const maxEventBytes = 1 << 20

// An event is what an invocation's payload asks for. It can only narrow a run.
type event struct {
	routes      []string // nil for all
	maxMessages int
	maxDuration time.Duration
	// tick is when the invocation was due. It is zero outside Invoke.
	tick   time.Time
	helper *helperTerms
}

func parseEvent(payload []byte, now time.Time) (event, error) {
	ev := event{tick: now}
	if len(payload) > maxEventBytes {
		return ev, fmt.Errorf("larger than the limit of %d bytes", maxEventBytes)
	}
	var fields map[string]json.RawMessage
	if len(bytes.TrimSpace(payload)) > 0 && json.Unmarshal(payload, &fields) != nil {
		return ev, errors.New("must be a JSON object or null")
	}
	envelope := fields["source"] != nil || fields["detail-type"] != nil
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if err := ev.set(key, fields[key], envelope); err != nil {
			return ev, err
		}
	}
	return ev, nil
}

func (ev *event) set(key string, value json.RawMessage, envelope bool) (err error) {
	switch {
	case string(value) == "null":
	case key == "routes":
		if json.Unmarshal(value, &ev.routes) != nil || len(ev.routes) == 0 {
			err = errors.New("must list one or more route names")
		}
	case key == "maxMessages":
		ev.maxMessages, err = settings.ParseCount(unquote(value))
	case key == "maxDuration":
		if ev.maxDuration, err = settings.ParseDuration(unquote(value)); err == nil && ev.maxDuration == 0 {
			err = errors.New("must be above zero")
		}
	case key == "helper":
		if json.Unmarshal(value, &ev.helper) != nil || ev.helper.Sharers < 2 || settings.MaxInvocations.Check(ev.helper.Sharers) != nil {
			err = errors.New("is not what a poller sends to its helpers")
		}
	case key == "time" && envelope:
		var due time.Time
		if json.Unmarshal(value, &due) == nil && !due.IsZero() {
			ev.tick = due
		}
	case !envelope:
		// Ignoring a misspelt bound would drain the whole queue.
		return fmt.Errorf("unknown key %.40q; the keys are routes, maxMessages and maxDuration", key)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// unquote lets a value be written with or without quotes.
func unquote(value json.RawMessage) string {
	text := string(value)
	_ = json.Unmarshal(value, &text) // anything but a string stays as written
	return text
}
