package main

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/poller/poller"
)

// traced gives each call of next a span, in the trace of the message's sender.
func traced(tracer trace.Tracer, next poller.Handler) poller.Handler {
	return func(ctx context.Context, msg poller.Message) error {
		ctx, span := tracer.Start(senderContext(ctx, msg), "process "+msg.Queue,
			trace.WithSpanKind(trace.SpanKindConsumer),
			trace.WithAttributes(
				attribute.String("messaging.system", "aws_sqs"),
				attribute.String("messaging.operation.type", "process"),
				attribute.String("messaging.destination.name", msg.Queue),
				attribute.String("messaging.message.id", msg.ID),
			))
		defer span.End()

		err := next(ctx, msg)
		if err != nil {
			// Not the error's text, which may quote the body.
			span.SetStatus(codes.Error, failureKind(err))
		}
		return err // as it is: it tells the poller what becomes of the message
	}
}

// senderContext reads the traceparent and tracestate attributes.
func senderContext(ctx context.Context, msg poller.Message) context.Context {
	var w3c propagation.TraceContext
	carrier := propagation.MapCarrier{}
	for _, name := range w3c.Fields() {
		if value := msg.Attributes[name].StringValue; value != nil {
			carrier[name] = *value
		}
	}
	return w3c.Extract(ctx, carrier)
}

func failureKind(err error) string {
	switch {
	case poller.IsUnavailable(err):
		return "unavailable"
	case poller.IsPermanent(err):
		return "permanent"
	}
	return "failed"
}
