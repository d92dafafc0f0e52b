// Package host fits the process to where it runs: Lambda, a terminal or a container.
package host

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/lmittmann/tint"

	"github.com/poller/poller/internal/host/collector"
	"github.com/poller/poller/internal/settings"
)

// idleConnections is above the SDK's 10 for each host, with which overlapping
// cycles would keep opening new ones.
const idleConnections = 256

// OnLambda reports whether Lambda, or its emulator, started the process.
func OnLambda() bool { return os.Getenv("AWS_LAMBDA_RUNTIME_API") != "" }

// LoadAWS loads the SDK's usual configuration, and follows keys that rotate in its
// files. In a function it also fits the garbage collector to the function's memory.
func LoadAWS(ctx context.Context) (aws.Config, error) {
	collector.Fit()
	client := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConns, t.MaxIdleConnsPerHost = idleConnections, idleConnections
	})
	load := func(ctx context.Context) (aws.Config, error) {
		return config.LoadDefaultConfig(ctx, config.WithHTTPClient(client))
	}
	version := filesVersion() // first, so that no change is missed
	cfg, err := load(ctx)
	if err != nil {
		return aws.Config{}, fmt.Errorf("load the AWS configuration: %w", err)
	}
	if fromFileKeys(cfg) {
		cfg.Credentials = &fileKeys{load: load, current: cfg.Credentials, version: version}
	}
	return cfg, nil
}

// Logger returns a logger that by default writes JSON on Lambda and readable lines
// elsewhere. It is usable even if a setting is wrong.
func Logger(getenv func(string) string, w io.Writer) (*slog.Logger, error) {
	env := settings.NewReader(getenv)
	level := slog.LevelInfo
	switch settings.LogLevel.Read(env) {
	case "debug":
		level = slog.LevelDebug
	case "warn":
		level = slog.LevelWarn
	case "error":
		level = slog.LevelError
	}
	if format := settings.LogFormat.Read(env); format == "json" || format == "" && OnLambda() {
		return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level})), env.Err()
	}
	return slog.New(tint.NewTextHandler(w, &tint.Options{Level: level, TimeFormat: time.TimeOnly, NoColor: true})), env.Err()
}

// Serve answers Lambda's invocations for ever. If setting up failed, each one
// fails with that error: a process that exits shows the caller no cause.
func Serve[Report any](invoke func(context.Context, json.RawMessage) (Report, error), initErr error) {
	if initErr != nil {
		lambda.Start(func() error { return initErr })
		return
	}
	lambda.Start(invoke)
}
