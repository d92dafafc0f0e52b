// Command tracing wraps a handler in OpenTelemetry middleware, and prints its
// spans. It is a module of its own, so that the poller does not depend on
// OpenTelemetry. Run it with POLLER_QUEUE set.
package main

import (
	"context"
	"log"
	"log/slog"

	"go.opentelemetry.io/otel/exporters/stdout/stdouttrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/poller/poller"
)

func ship(ctx context.Context, msg poller.Message) error {
	// Any instrumented client that is given ctx continues the trace.
	slog.InfoContext(ctx, "shipped", "message", msg, "trace", trace.SpanContextFromContext(ctx).TraceID())
	return nil
}

func main() {
	exporter, err := stdouttrace.New()
	if err != nil {
		log.Fatal(err)
	}
	// Lambda freezes the process when a run ends, with whatever a batcher still holds.
	provider := sdktrace.NewTracerProvider(sdktrace.WithSyncer(exporter))
	poller.Start(traced(provider.Tracer("orders"), ship))
}
