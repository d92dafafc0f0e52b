package redrive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/cli/sweep"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/target"
)

// Targets is where messages go: to one queue, or each to its source.
type Targets struct {
	byName map[string]*target.Queue
	// given is the name of the queue that gets every message, if the user gave one.
	given string
	// arnPrefix starts the ARN of each source, which shares its dead-letter queue's account and region.
	arnPrefix string
}

// FindTargets checks the queue that cfg names or, if it names none, finds the
// queues whose redrive policy names from. It receives nothing.
func FindTargets(ctx context.Context, from *sweep.Queue, cfg target.QueueConfig) (*Targets, error) {
	t := &Targets{byName: map[string]*target.Queue{}, arnPrefix: strings.TrimSuffix(from.ARN, from.Name)}
	queues, given := []string{cfg.Queue}, cfg.Queue != ""
	if !given {
		var err error
		if queues, err = from.Sources(ctx); err != nil {
			return nil, fmt.Errorf("cannot find the source queue, so give --target: %w", err)
		}
		if len(queues) == 0 {
			return nil, fmt.Errorf("no queue sends its dead letters to %s; say where they go with --target", from.Name)
		}
	}
	cfg.Source = from.ARN
	for _, text := range queues {
		ref, err := settings.ParseQueue(text)
		if err != nil {
			return nil, err
		}
		if cfg.Queue = text; given {
			t.given = ref.Name
		} else {
			cfg.Queue = t.arnPrefix + ref.Name // an emulator's URL names no region
		}
		if t.byName[ref.Name], err = target.NewQueue(cfg); err != nil {
			return nil, err
		}
	}
	if only := t.only(); only != "" {
		return t, t.byName[only].Ready(ctx)
	}
	return t, nil
}

func (t *Targets) only() string {
	if len(t.byName) > 1 {
		return ""
	}
	return slices.Collect(maps.Keys(t.byName))[0]
}

// of returns the name of m's target. A sender can write any source into a
// message, so that counts only if it is one of the queue's sources.
func (t *Targets) of(m *poller.Message) (string, error) {
	source := queue.SourceOf(&m.Raw)
	name, local := strings.CutPrefix(source, t.arnPrefix)
	switch {
	case t.given != "":
		return t.given, nil
	case source == "" && len(t.byName) == 1:
		return t.only(), nil
	case source == "":
		return "", errors.New("it does not say which of several queues it came from; say where it goes with --target")
	case !local || t.byName[name] == nil:
		return "", errors.New("its source is not a queue that sends its dead letters here; say where it goes with --target")
	}
	return name, nil
}
