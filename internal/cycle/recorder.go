package cycle

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/poller/poller/internal/deleter"
	"github.com/poller/poller/internal/gate"
	"github.com/poller/poller/internal/printable"
)

// maxWarnings a minute keeps an outage from filling the log. The report counts them all.
const maxWarnings = 100

// A fate is how a message resolved.
type fate int

const (
	succeeded fate = iota
	failed
	rejected
	released
	abandoned
)

// A recorder keeps a route's figures and writes its log. The loop only writes
// to it, so it steers nothing, and any goroutine may take the figures.
type recorder struct {
	logger *slog.Logger
	// These are the loop's alone.
	warnings    int
	firstWarned time.Time
	health      Health
	lastRefusal time.Time
	heldBack    gate.Hold
	keysNamedAt time.Time // zero if no key is late

	mu     sync.Mutex
	result Result
}

func newRecorder(logger *slog.Logger) *recorder {
	return &recorder{logger: logger, health: Healthy, result: Result{Health: Healthy}}
}

// take returns the figures since it was last called.
func (r *recorder) take() (result Result) {
	r.update(func(all *Result) {
		result, *all = *all, Result{Health: all.Health, LearnedRate: all.LearnedRate, Status: all.Status}
	})
	return result
}

func (r *recorder) update(change func(*Result)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.result)
}

func (r *recorder) opened(c *cycle) {
	r.update(func(all *Result) {
		all.Cycles++
		all.Received += len(c.messages)
	})
}

func (r *recorder) resumed(c *cycle) {
	r.update(func(all *Result) {
		all.Resumed += len(c.messages)
		all.Received += len(c.messages)
	})
	for i := range c.messages {
		r.logger.Debug("kept message resumed", "messageId", c.messages[i].id)
	}
}

func (r *recorder) kept(messages int) { r.update(func(all *Result) { all.Kept += messages }) }

// refused takes a refused call, and one message of it. It warns of none: the
// call is made again, and a change of health gets its own line.
func (r *recorder) refused(now time.Time, m *message, cause string) {
	r.lastRefusal = now
	r.update(func(all *Result) {
		all.Refusals++
		all.LastError = aboutMessage(m, cause)
	})
	r.logger.Debug("call refused", "messageId", m.id, "error", cause)
}

// noteHealth logs a change in the target's health. A target is throttling until
// a minute after its last refusal, so that the log does not flap.
func (r *recorder) noteHealth(ctx context.Context, now time.Time, down bool, learnedRate float64) {
	health, level := Healthy, slog.LevelInfo
	switch {
	case down:
		health, level = Down, slog.LevelWarn
	case learnedRate > 0, r.health == Throttling && now.Sub(r.lastRefusal) < time.Minute:
		health = Throttling
	}
	if health == Healthy && r.health == Healthy {
		return
	}
	var cause string
	r.update(func(all *Result) { all.Health, all.LearnedRate, cause = health, learnedRate, all.LastError })
	if health != r.health {
		attrs := []slog.Attr{slog.String("health", string(health)), slog.String("was", string(r.health))}
		if health != Healthy && cause != "" {
			attrs = append(attrs, slog.String("error", cause))
		}
		r.logger.LogAttrs(context.WithoutCancel(ctx), level, "the target's health changed", attrs...)
		r.health = health
	}
}

func (r *recorder) noteStatus(s Status) { r.update(func(all *Result) { all.Status = s }) }

// logStatus logs a change in what holds the route back, and the late keys once a minute.
func (r *recorder) logStatus(ctx context.Context, now time.Time, s *Status) {
	switch s.HeldBack {
	case r.heldBack:
	case "":
		r.logger.InfoContext(ctx, "the route is no longer held back")
	default:
		r.logger.InfoContext(ctx, "the route is held back", "by", string(s.HeldBack), "oldestMessage", s.Oldest.Round(time.Second).String())
	}
	switch r.heldBack = s.HeldBack; {
	case s.LateKeys > 0 && now.Sub(r.keysNamedAt) >= time.Minute:
		r.logger.InfoContext(ctx, "keys are late", "keys", s.DescribeKeys())
		r.keysNamedAt = now
	case s.LateKeys == 0 && !r.keysNamedAt.IsZero() && now.Sub(r.keysNamedAt) >= time.Minute:
		r.logger.InfoContext(ctx, "no key is late")
		r.keysNamedAt = time.Time{}
	}
}

func (r *recorder) resolved(f fate) {
	r.update(func(all *Result) {
		*[...]*int{
			succeeded: &all.Succeeded, failed: &all.Failed, rejected: &all.Rejected,
			released: &all.Released, abandoned: &all.Abandoned,
		}[f]++
	})
}

func (r *recorder) deleted(ok bool) {
	r.update(func(all *Result) {
		if ok {
			all.Deleted++
		} else {
			all.DeleteFailed++
		}
	})
}

// batched takes each entry's error, of a delete or a visibility batch.
func (r *recorder) batched(errs []error) {
	r.update(func(all *Result) {
		all.batchCalls++
		for _, err := range errs {
			if err == nil {
				all.batchEntries++
			}
		}
	})
}

func (r *recorder) flushed(reason deleter.Reason, entries int, waited time.Duration) {
	r.update(func(all *Result) {
		all.BatchFill.add(float64(entries))
		all.BufferTime.addMillis(waited)
		*[...]*int{
			deleter.CycleEnd: &all.Flushes.CycleEnd, deleter.Linger: &all.Flushes.Linger,
			deleter.Final: &all.Flushes.Final, deleter.Retry: &all.Flushes.Retry,
		}[reason]++
	})
}

func (r *recorder) groupSettled(after time.Duration) {
	r.update(func(all *Result) { all.GroupLatency.addMillis(after) })
}

func (r *recorder) unmatched() { r.update(func(all *Result) { all.Unmatched++ }) }

// timed takes a call that has returned, before its messages are resolved.
func (r *recorder) timed(now time.Time, c *call) {
	r.update(func(all *Result) {
		all.CallTime.addMillis(now.Sub(c.started))
		for i, m := range c.messages {
			if sent, ok := timestamp(m.raw, "SentTimestamp"); ok && c.outcomes[i].Verdict == Commit {
				all.MessageAge.addMillis(max(now.Sub(sent), 0))
			}
		}
	})
}

func (r *recorder) helperStarted() { r.update(func(all *Result) { all.Helpers++ }) }

func (r *recorder) setLastError(text string) { r.update(func(all *Result) { all.LastError = text }) }

// warn logs something about a message, or about the route if m is nil.
func (r *recorder) warn(ctx context.Context, text string, m *message, attrs ...slog.Attr) {
	now := time.Now()
	if r.renewWarnings(now); r.warnings == 0 {
		r.firstWarned = now
	}
	if r.warnings++; r.warnings > maxWarnings {
		return
	}
	var about []slog.Attr
	if m != nil {
		about = append(about, slog.String("messageId", m.id), slog.Int("receiveCount", m.receives))
		if m.lane.group != "" {
			about = append(about, slog.String("group", m.lane.group))
		}
		if m.key != "" {
			about = append(about, slog.String("key", printable.Text(m.key)))
		}
	}
	r.logger.LogAttrs(context.WithoutCancel(ctx), slog.LevelWarn, text, append(about, attrs...)...)
}

func (r *recorder) messageFailed(ctx context.Context, m *message, cause, nextAttempt string, more ...slog.Attr) {
	r.setLastError(aboutMessage(m, cause))
	r.warn(ctx, "message failed", m, append([]slog.Attr{slog.String("error", cause), slog.String("nextAttempt", nextAttempt)}, more...)...)
}

func aboutMessage(m *message, cause string) string { return "message " + m.id + ": " + cause }

func (r *recorder) renewWarnings(now time.Time) {
	if now.Sub(r.firstWarned) >= time.Minute {
		r.endWarnings()
	}
}

// endWarnings says how many were left out, and lets as many through again.
func (r *recorder) endWarnings() {
	if r.warnings > maxWarnings {
		r.logger.Warn("further warnings were not logged", "count", r.warnings-maxWarnings)
	}
	r.warnings = 0
}
