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
)

const (
	maxCauseLength = 1000
	// A shorter body could match any error's own words.
	minRedactedLength = 6
)

// An adapter calls a route's handler, and turns its error into outcomes.
type adapter struct {
	route Route
	queue string
}

func (a adapter) call(ctx context.Context, queueARN string, raws []*types.Message, outcomes []cycle.Outcome) {
	if a.route.Handler != nil {
		msg := a.message(raws[0], queueARN)
		err := guard(func() error { return a.route.Handler(ctx, msg) })
		outcomes[0] = outcomeOf(ctx, err, msg)
		return
	}
	msgs := make([]Message, len(raws))
	for i, raw := range raws {
		msgs[i] = a.message(raw, queueARN)
	}
	// The handler gets a copy, which it may reorder.
	err := guard(func() error { return a.route.BatchHandler(ctx, slices.Clone(msgs)) })
	for i, err := range errorsOf(err, msgs) {
		outcomes[i] = outcomeOf(ctx, err, msgs...)
	}
}

func (a adapter) message(raw *types.Message, queueARN string) Message {
	msg := newMessage(raw, a.queue, queueARN)
	if a.route.UnwrapSNS {
		msg.unwrapSNS()
	}
	return msg
}

// errorsOf spreads a batch handler's error over its messages.
func errorsOf(err error, msgs []Message) []error {
	errs := slices.Repeat([]error{err}, len(msgs))
	// Wrapped or joined, it may come with another failure that covers them all.
	failures, ok := err.(Failures) //nolint:errorlint // only a bare Failures commits the rest
	if !ok {
		return errs
	}
	clear(errs)
	for id, failure := range failures {
		i := slices.IndexFunc(msgs, func(m Message) bool { return m.ID == id })
		if i < 0 {
			return slices.Repeat([]error{errors.New("the handler reported a message id that is not in its batch")}, len(msgs))
		}
		errs[i] = failure
	}
	return errs
}

func outcomeOf(ctx context.Context, err error, private ...Message) (o cycle.Outcome) {
	if err == nil {
		return cycle.Outcome{Verdict: cycle.Commit}
	}
	// A nil pointer in an error may panic on Unwrap. fmt survives it in Error.
	defer func() { _ = recover() }()
	o = cycle.Outcome{Verdict: cycle.Fail, Cause: redact(fmt.Sprint(err), private)}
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

// redact makes a handler's error fit for a log, even if it quotes its message.
func redact(text string, msgs []Message) string {
	for _, m := range msgs {
		for _, secret := range []string{aws.ToString(m.Raw.Body), m.Body, aws.ToString(m.Raw.ReceiptHandle)} {
			if len(secret) < minRedactedLength || len(secret) > len(text) {
				continue
			}
			quoted := fmt.Sprintf("%q", secret)
			text = strings.NewReplacer(secret, "[redacted]", quoted[1:len(quoted)-1], "[redacted]").Replace(text)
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
