package main

import (
	"context"
	"errors"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/poller/poller"
)

// record calls the traced handler once, and returns its span and its result.
func record(t *testing.T, msg poller.Message, handle poller.Handler) (sdktrace.ReadOnlySpan, error) {
	t.Helper()
	recorder := tracetest.NewSpanRecorder()
	err := traced(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)).Tracer("test"), handle)(t.Context(), msg)
	if n := len(recorder.Ended()); n != 1 {
		t.Fatalf("%d spans, want 1", n)
	}
	return recorder.Ended()[0], err
}

func TestHandlerRunsInTheSendersTrace(t *testing.T) {
	const traceID, senderSpan = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	msg := poller.Message{Queue: "orders", Attributes: map[string]types.MessageAttributeValue{
		"traceparent": {StringValue: new("00-" + traceID + "-" + senderSpan + "-01")},
		"tracestate":  {StringValue: new("shop=1")},
	}}
	var inside trace.SpanContext
	span, err := record(t, msg, func(ctx context.Context, _ poller.Message) error {
		inside = trace.SpanContextFromContext(ctx)
		return nil
	})
	if err != nil || span.Name() != "process orders" || span.Parent().SpanID().String() != senderSpan {
		t.Errorf("span %q under %s: %v", span.Name(), span.Parent().SpanID(), err)
	}
	if !inside.Equal(span.SpanContext()) || inside.TraceID().String() != traceID || inside.TraceState().String() != "shop=1" {
		t.Errorf("the handler ran in %+v", inside)
	}
}

func TestFailureMarksTheSpanAndReachesThePoller(t *testing.T) {
	span, err := record(t, poller.Message{}, func(context.Context, poller.Message) error {
		return poller.Permanent(errors.New("card 4242 was refused"))
	})
	if want := (sdktrace.Status{Code: codes.Error, Description: "permanent"}); !poller.IsPermanent(err) || span.Status() != want || span.Parent().IsValid() {
		t.Errorf("got %v, and the status %v under %v", err, span.Status(), span.Parent())
	}
}
