package poller

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/cycle"
	"github.com/poller/poller/internal/filter"
	"github.com/poller/poller/internal/printable"
)

const maxCauseLength = 1000

// An adapter calls a route's handler, and turns its error into outcomes.
type adapter struct {
	route Route
	queue string
}

func (a adapter) call(ctx context.Context, queueARN string, raws []*types.Message, outcomes []cycle.Outcome) {
	if a.route.Handler != nil {
		msg := a.message(raws[0], queueARN)
		err := guard(func() error { return a.route.Handler(ctx, msg) })
		if outcomes[0].Verdict = cycle.Commit; err != nil {
			outcomes[0] = outcomeOf(ctx, err, newRedactor(msg))
		}
		return
	}
	msgs := make([]Message, len(raws))
	for i, raw := range raws {
		msgs[i] = a.message(raw, queueARN)
	}
	// The handler gets a copy, which it may reorder.
	err := guard(func() error { return a.route.BatchHandler(ctx, slices.Clone(msgs)) })
	// Wrapped or joined, a Failures may come with another failure that covers them all.
	failures, ok := err.(Failures) //nolint:errorlint // only a bare Failures commits the rest
	if ok && !failures.within(msgs) {
		ok, err = false, errors.New("the handler reported a message id that is not in its batch")
	}
	// An error may quote any message of the batch, and thousands may share its text.
	secrets := newRedactor(msgs...)
	for i, msg := range msgs {
		if ok {
			err = failures[msg.ID]
		}
		outcomes[i] = outcomeOf(ctx, err, secrets)
	}
}

// matcher returns nil for a route with no filter. It matches what the handler would get.
func (a adapter) matcher() func(string, *types.Message) bool {
	if a.route.Filter == "" {
		return nil
	}
	pattern, _ := filter.Parse(a.route.Filter) // it has been checked
	return func(queueARN string, raw *types.Message) bool {
		m := a.message(raw, queueARN)
		return pattern.Match(filter.Message{ID: m.ID, Body: m.Body, QueueARN: queueARN, Attributes: m.Attributes, System: raw.Attributes})
	}
}

func (a adapter) message(raw *types.Message, queueARN string) Message {
	msg := newMessage(raw, a.queue, queueARN)
	if a.route.UnwrapSNS {
		msg.unwrapSNS()
	}
	return msg
}

func outcomeOf(ctx context.Context, err error, secrets *redactor) (o cycle.Outcome) {
	if err == nil {
		return cycle.Outcome{Verdict: cycle.Commit}
	}
	// A nil pointer in an error may panic on Unwrap. fmt survives it in Error.
	defer func() { _ = recover() }()
	o = cycle.Outcome{Verdict: cycle.Fail, Cause: secrets.redact(fmt.Sprint(err))}
	if delay, ok := DelayOf(err); ok {
		o.Delay = max(delay, time.Second)
	}
	switch {
	case IsUnavailable(err):
		o.Verdict = cycle.Unavailable
	case is[panicError](err), ctx.Err() != nil:
		o.Verdict = cycle.Interrupted
	case IsPermanent(err):
		o.Verdict = cycle.Reject
	}
	return o
}

// A redactor makes a handler's errors fit for a log, even if they quote its messages.
type redactor struct {
	msgs []Message
	done map[string]string
}

func newRedactor(msgs ...Message) *redactor { return &redactor{msgs: msgs} }

func (r *redactor) redact(text string) string {
	if r.done == nil {
		r.done = map[string]string{}
	}
	if _, ok := r.done[text]; !ok {
		r.done[text] = redact(text, r.msgs)
	}
	return r.done[text]
}

func redact(text string, msgs []Message) string {
	for i := range msgs {
		m := &msgs[i]
		for _, secret := range [...]string{aws.ToString(m.Raw.Body), m.Body, aws.ToString(m.Raw.ReceiptHandle)} {
			text = printable.Redact(text, secret)
		}
	}
	if len(text) > maxCauseLength {
		text = strings.ToValidUTF8(text[:maxCauseLength], "") + "..."
	}
	return text
}

type panicError struct{ text string }

func (e panicError) Error() string { return e.text }

// guard turns a panic into an error that says where it was raised.
func guard(handle func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = panicError{fmt.Sprintf("panic at %s: %v", panicSite(), value)}
		}
	}()
	return handle()
}

// panicSite is the innermost frame below the runtime's own, during a panic.
func panicSite() string {
	var pcs [16]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs[:])])
	for {
		frame, more := frames.Next()
		inRuntime := strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/")
		if !inRuntime || !more {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}
