// Package redrive moves the dead letters that a filter chooses to another queue.
package redrive

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/cli/sweep"
	"github.com/poller/poller/internal/filter"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
)

// maxSends bounds the tries of an entry. With the pauses between them they take under two seconds.
const maxSends = 7

// Config describes a redrive. Its last three fields are those of [sweep.Config].
type Config struct {
	Targets *Targets
	Filter  *filter.Filter
	Rate    settings.Rate
	// DryRun sends and deletes nothing.
	DryRun bool

	Overtake   bool
	Visibility time.Duration
	Progress   func(sweep.Result)
}

// A Result is the sweep's, in which a handled message is a moved one.
type Result struct {
	sweep.Result
	// Moved counts them by the name of their target.
	Moved map[string]int
}

// Run moves the messages. Each is deleted only after its target has accepted it.
func Run(ctx context.Context, from *sweep.Queue, cfg Config) (Result, error) {
	if cfg.DryRun {
		cfg.Rate = settings.Rate{}
	}
	p := paceOf(cfg.Rate)
	m := &mover{Config: cfg, fifo: from.FIFO(), size: p.size, turns: rate.NewLimiter(rate.Every(p.gap), 1), moved: map[string]int{}}
	result, err := from.Run(ctx, sweep.Config{
		Filter: cfg.Filter, Handle: m.move, Delete: !cfg.DryRun, Overtake: cfg.Overtake,
		Lanes: p.lanes, Concurrency: p.concurrency, Visibility: cfg.Visibility, Progress: cfg.Progress,
	})
	return Result{result, m.moved}, err
}

type mover struct {
	Config
	fifo  bool
	size  int
	turns *rate.Limiter

	mu    sync.Mutex
	moved map[string]int
}

// move sends the messages in order.
func (m *mover) move(ctx context.Context, messages []poller.Message) poller.Failures {
	o := &outcome{fifo: m.fifo, failures: poller.Failures{}, stopped: map[string]error{}}
	for turn := range slices.Chunk(messages, m.size) {
		byTarget, targetOfGroup := map[string][]poller.Message{}, map[string]string{}
		for _, msg := range turn {
			name, err := m.Targets.of(&msg)
			// Only one target's send can keep a group in order.
			if earlier, ok := targetOfGroup[msg.Group]; m.fifo && ok && earlier != name {
				m.sendAll(ctx, byTarget, o)
				clear(byTarget)
				clear(targetOfGroup)
			}
			if err = cmp.Or(o.outage, o.stopped[msg.Group], err); err != nil {
				o.fail(&msg, err)
			} else {
				byTarget[name], targetOfGroup[msg.Group] = append(byTarget[name], msg), name
			}
		}
		m.sendAll(ctx, byTarget, o)
	}
	return o.failures
}

// An outcome is the failures of one call of move. On a FIFO queue a failure is
// also that of the rest of its group.
type outcome struct {
	fifo     bool
	failures poller.Failures
	stopped  map[string]error // by group
	outage   error
}

func (o *outcome) fail(msg *poller.Message, err error) {
	o.failures[msg.ID] = err
	if o.fifo && o.stopped[msg.Group] == nil {
		o.stopped[msg.Group] = err
	}
	if poller.IsUnavailable(err) {
		o.outage = err
	}
}

func (m *mover) sendAll(ctx context.Context, byTarget map[string][]poller.Message, o *outcome) {
	for _, name := range slices.Sorted(maps.Keys(byTarget)) {
		refused := m.send(ctx, name, byTarget[name])
		for _, msg := range byTarget[name] {
			if err := refused[msg.ID]; err != nil {
				o.fail(&msg, cmp.Or(o.stopped[msg.Group], err))
			} else {
				m.count(name)
			}
		}
	}
}

// send waits for its turn, and repeats the entries that SQS failed by its own fault.
func (m *mover) send(ctx context.Context, name string, messages []poller.Message) poller.Failures {
	if m.DryRun {
		return nil
	}
	if err := m.turns.Wait(ctx); err != nil {
		return failuresOf(messages, err)
	}
	// From here a stop must wait: a send that was cut off may have arrived, and
	// the next redrive would repeat it.
	ctx = context.WithoutCancel(ctx)
	for sends := 1; ; sends++ {
		failures := failuresOf(messages, m.Targets.byName[name].Handle(ctx, messages))
		if sends == maxSends || !slices.ContainsFunc(slices.Collect(maps.Values(failures)), mayPassLater) {
			return failures
		}
		messages = slices.DeleteFunc(slices.Clone(messages), func(msg poller.Message) bool { return failures[msg.ID] == nil })
		at, _ := queue.RetryAt(time.Now(), sends, time.Time{})
		time.Sleep(time.Until(at))
	}
}

// mayPassLater is false for the error of a whole call, which has had its retries.
func mayPassLater(err error) bool {
	e, ok := errors.AsType[*queue.Error](err)
	return ok && e.Entry && queue.Retryable(e)
}

// failuresOf gives each message its part of a batch handler's error.
func failuresOf(messages []poller.Message, err error) poller.Failures {
	failures, each := errors.AsType[poller.Failures](err)
	if each || err == nil {
		return failures
	}
	failures = poller.Failures{}
	for _, msg := range messages {
		failures[msg.ID] = err
	}
	return failures
}

func (m *mover) count(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.moved[name]++
}
