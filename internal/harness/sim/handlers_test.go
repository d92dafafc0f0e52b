package sim

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/poller/poller"
)

var errHandler = errors.New("the handler failed")

// A wholeCall error is about no one message.
type wholeCall struct{ error }

func (e wholeCall) Unwrap() error { return e.error }

func (c client) handle(ctx context.Context, msg poller.Message) error {
	return c.work(ctx, []poller.Message{msg})[msg.ID]
}

func (c client) keyOf(msg poller.Message) (key string) {
	c.locked(func() { key = fmt.Sprint("t", c.byBody[msg.Body].tenant) })
	return key
}

func (c client) handleBatch(ctx context.Context, msgs []poller.Message) error {
	failures := c.work(ctx, msgs)
	for _, err := range failures {
		if c.process.Atomic || errors.As(err, new(wholeCall)) {
			return err // the only one
		}
	}
	return failures
}

// work takes a call's messages in turn, and stops a FIFO group at its first failure.
func (c client) work(ctx context.Context, msgs []poller.Message) poller.Failures {
	c.turns.Await(c.process.name + *msgs[0].Raw.ReceiptHandle)
	call := c.enter(ctx, msgs)
	if call == nil {
		panic(errDead)
	}
	failures, stopped := poller.Failures{}, map[string]bool{}
	returned := false
	defer func() { c.leave(ctx, call, returned) }()
	for i, d := range call.deliveries {
		if d.queue.FIFO && stopped[d.group] {
			if !c.process.Terse {
				failures[msgs[i].ID] = errHandler
			}
			continue
		}
		a := c.attempt(ctx, call, d)
		if err := a.result(ctx); err != nil {
			failures[msgs[i].ID], stopped[d.group] = err, true
			if call.turnedAway {
				failures[msgs[i].ID] = wholeCall{err}
			}
			if c.process.Atomic || call.turnedAway {
				c.failAll(call, a)
				break
			}
		}
	}
	returned = true
	return failures
}

// failAll gives every message of a call the outcome of the one that failed.
func (c client) failAll(call *call, failed *attempt) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process.died != never {
		return
	}
	for _, d := range call.deliveries[len(call.attempts):] {
		(&attempt{call: call, delivery: d, start: c.now(), end: c.now()}).record()
	}
	for _, a := range call.attempts {
		a.outcome, a.retryAfter, a.end = failed.outcome, failed.retryAfter, failed.end
	}
}

func (a *attempt) record() {
	d := a.delivery
	a.call.attempts, d.attempts, d.message.attempts = append(a.call.attempts, a), append(d.attempts, a), append(d.message.attempts, a)
}

func (c client) enter(ctx context.Context, msgs []poller.Message) *call {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process.died != never {
		return nil
	}
	call := &call{start: c.now(), end: never, limit: forever}
	if deadline, ok := ctx.Deadline(); ok {
		call.limit = deadline.Sub(c.epoch)
	}
	for _, msg := range msgs {
		d := c.byHandle[*msg.Raw.ReceiptHandle]
		call.route, call.deliveries, d.calls = d.cycle.route, append(call.deliveries, d), append(d.calls, call)
	}
	call.route.calls, c.process.calls = append(call.route.calls, call), append(c.process.calls, call)
	call.turnedAway = !c.healed && !call.deliveries[0].target().admit(call.start.at)
	c.handlers.Add(1)
	return call
}

func (c client) leave(ctx context.Context, call *call, returned bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.handlers.Done()
	call.end, call.panicked = c.now(), !returned
	if !call.turnedAway {
		call.deliveries[0].target().done()
	}
	call.late = ctx.Err() != nil
	for _, a := range call.attempts {
		a.committed = returned && a.outcome == succeeds
	}
}

func (c client) attempt(ctx context.Context, call *call, d *delivery) *attempt {
	a := &attempt{call: call, delivery: d, end: never, outcome: interrupted}
	var script trouble
	var dead bool
	c.locked(func() {
		if dead = c.process.died != never; !dead {
			script, a.start = c.script(call, d.message), c.now()
			a.record()
		}
	})
	if dead {
		return a
	}
	done := ctx.Done()
	if script.Deaf {
		done = nil
	}
	if script.Takes > 0 {
		select {
		case <-time.After(script.Takes):
		case <-done:
		}
		if c.turns.Await(fmt.Sprint("attempt ", a.start.order)); !script.Deaf && ctx.Err() != nil {
			script.Outcome = interrupted
		}
	}
	c.locked(func() {
		if a.end = c.now(); c.process.died == never {
			a.outcome, a.retryAfter = script.Outcome, script.RetryAfter
		}
	})
	return a
}

// script says how the next attempt at a message goes.
func (w *world) script(c *call, m *message) trouble {
	if c.turnedAway {
		return m.target().answer(c.start.at)
	}
	script := trouble{Takes: m.takes}
	if m.bad {
		script = trouble{Outcome: m.queue.Bad.Outcome, Takes: m.queue.Bad.Takes}
		if tenants := m.queue.Tenants; len(tenants) > 0 {
			script.Outcome = tenants[m.tenant].Bad
		}
	}
	if w.healed { // within any handler timeout
		script.Takes = min(script.Takes, 20*ms, 200*ms/time.Duration(len(c.deliveries)))
	}
	if m.bad || w.healed {
		return script
	}
	for _, t := range m.queue.Troubles {
		if t.covers(m) && len(filter(m.attempts, func(a *attempt) bool { return !a.call.turnedAway })) < t.Attempts {
			return t
		}
	}
	return script
}

func (a *attempt) result(ctx context.Context) error {
	switch a.outcome {
	case succeeds:
		return nil
	case asksToWait:
		return poller.RetryAfter(a.retryAfter)
	case unavailable:
		if a.retryAfter > 0 {
			return poller.Unavailable(poller.RetryAfter(a.retryAfter))
		}
		return poller.Unavailable(errHandler)
	case permanent:
		return poller.Permanent(errHandler)
	case interrupted:
		return errors.Join(errHandler, ctx.Err())
	case panics:
		panic(errHandler)
	}
	return errHandler
}

// logs keeps a run's warnings, hears what is resumed, and looks through every line for secrets.
type logs struct{ client client }

func (l logs) Enabled(context.Context, slog.Level) bool { return true }
func (l logs) WithAttrs([]slog.Attr) slog.Handler       { return l }
func (l logs) WithGroup(string) slog.Handler            { return l }

func (l logs) Handle(_ context.Context, record slog.Record) error {
	var line strings.Builder
	line.WriteString(record.Message)
	for attr := range record.Attrs {
		fmt.Fprint(&line, " ", attr.Value.Resolve())
	}
	l.client.locked(func() {
		const handleMark = "AQEB"
		if strings.Contains(line.String(), bodyMark) || strings.Contains(line.String(), handleMark) {
			l.client.violate("discreet logs", "a body or a receipt handle was logged: %s", &line)
		}
		if id, ok := strings.CutPrefix(line.String(), "kept message resumed "); ok && l.client.process.died == never {
			l.client.resume(l.client.byID[id])
		}
		if r := l.client.process.current; r != nil && record.Level >= slog.LevelWarn {
			r.warnings = append(r.warnings, record.Message)
		}
	})
	return nil
}
