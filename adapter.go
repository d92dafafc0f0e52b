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
	"github.com/poller/poller/internal/redact"
)

const maxCauseLength = 1000

// An adapter calls a route's handler, and turns its error into outcomes.
type adapter struct {
	route Route
	queue string
}

func (a adapter) call(ctx context.Context, queueARN, key string, raws []*types.Message, outcomes []cycle.Outcome) {
	if a.route.Handler != nil {
		msg := a.message(raws[0], queueARN)
		msg.Key = key
		err := guard(func() error { return a.route.Handler(ctx, msg) })
		if outcomes[0].Verdict = cycle.Commit; err != nil {
			outcomes[0] = outcomeOf(ctx, err, secretsOf(msg))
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
	var secrets *redact.Secrets
	if err != nil {
		secrets = secretsOf(msgs...) // an error may quote any message of the batch
	}
	for i, msg := range msgs {
		if ok {
			err = failures[msg.ID]
		}
		outcomes[i] = outcomeOf(ctx, err, secrets)
	}
}

// matcher returns nil for a route with no filter. It matches what the handler would get.
func (a adapter) matcher() func(context.Context, string, *types.Message) (bool, error) {
	if a.route.Filter == "" {
		return nil
	}
	pattern, _ := filter.Parse(a.route.Filter) // it has been checked
	return func(ctx context.Context, queueARN string, raw *types.Message) (bool, error) {
		m := a.message(raw, queueARN)
		return pattern.MatchContext(ctx, filter.Message{ID: m.ID, Body: m.Body, QueueARN: queueARN, Attributes: m.Attributes, System: raw.Attributes})
	}
}

func (a adapter) message(raw *types.Message, queueARN string) Message {
	msg := newMessage(raw, a.queue, queueARN)
	if a.route.UnwrapSNS {
		msg.unwrapSNS()
	}
	return msg
}

func outcomeOf(ctx context.Context, err error, secrets *redact.Secrets) (o cycle.Outcome) {
	if err == nil {
		return cycle.Outcome{Verdict: cycle.Commit}
	}
	// A nil pointer in an error may panic on Unwrap. fmt survives it in Error.
	defer func() { _ = recover() }()
	o = cycle.Outcome{Verdict: cycle.Fail, Cause: shorten(secrets.Text(fmt.Sprint(err)))}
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

func secretsOf(msgs ...Message) *redact.Secrets {
	var texts []string
	for i := range msgs {
		m := &msgs[i]
		texts = append(texts, aws.ToString(m.Raw.Body), m.Body, aws.ToString(m.Raw.ReceiptHandle))
	}
	return redact.New(texts)
}

func shorten(cause string) string {
	if len(cause) > maxCauseLength {
		return strings.ToValidUTF8(cause[:maxCauseLength], "") + "..."
	}
	return cause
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

// panicSite is the innermost frame below the runtime's own, during a panic. Where
// middleware has recovered a panic and raised it again, it is that of the first.
func panicSite() (site string) {
	var pcs [32]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs[:])])
	for wanted, more := true, true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		inRuntime := strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/")
		switch {
		case frame.Function == "runtime.gopanic":
			wanted = true
		case wanted && !inRuntime:
			site, wanted = fmt.Sprintf("%s:%d", frame.File, frame.Line), false
		}
	}
	return site
}
