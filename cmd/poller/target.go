package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"net/http"
	"strings"

	"github.com/aws/aws-lambda-go/lambdacontext"
	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/cli/endpoints"
	"github.com/poller/poller/internal/descriptors"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/target"
)

// An endpoint is a route's target. It has one of the two handlers.
type endpoint struct {
	handler      poller.Handler
	batchHandler poller.BatchHandler
	// probe says whether the target is reachable and permitted, and delivers nothing.
	probe func(context.Context) error
	// prepare is nil where there is nothing to check before a run.
	prepare func(context.Context) error
	toQueue bool
	table   *endpoints.Table   // nil unless each key has its own endpoint
	http    *target.HTTPConfig // nil unless it is HTTP; for a table, the entries' defaults
}

// ready fails for what would fail every message. After a success it makes no request.
func (e endpoint) ready(ctx context.Context) error {
	if e.prepare == nil {
		return nil
	}
	return e.prepare(ctx)
}

// newEndpoint builds the target that the settings describe. It makes no request.
func newEndpoint(awsCfg aws.Config, getenv func(string) string, stdout io.Writer, logger *slog.Logger) (endpoint, error) {
	r := settings.NewReader(getenv)
	text := settings.Target.Text(getenv)
	httpCfg, httpBatch := readHTTPSettings(r, getenv), settings.HTTPBatch.Read(r)
	payloadCfg := readPayloadSettings(r)
	var queueCfg target.QueueConfig
	settings.Fill(r, &queueCfg)
	// A bad queue is the route's error to report.
	source, _ := settings.ParseQueue(settings.Queue.Text(getenv))
	awsCfg.Region = cmp.Or(awsCfg.Region, source.Region)
	// Only a client knows all the ways to set it.
	sqsEndpoint := func() string { return aws.ToString(sqs.NewFromConfig(awsCfg).Options().BaseEndpoint) }

	var e endpoint
	var err error
	switch lower := strings.ToLower(text); {
	case lower == "print-and-delete":
		open := func(context.Context) error { return descriptors.CheckStream(stdout) }
		e = endpoint{handler: target.Print(stdout), probe: open, prepare: open}
	case arnOf(text, "lambda"):
		e, err = lambdaEndpoint(awsCfg, text)
	case arnOf(text, "sqs"), settings.IsQueueURL(text, source, sqsEndpoint):
		queueCfg.SQS, queueCfg.Queue = sqs.NewFromConfig(withWidePool(awsCfg)), text
		if source.Name != "" {
			queueCfg.Source = settings.Queue.Text(getenv)
		}
		e, err = queueEndpoint(queueCfg)
	case strings.HasPrefix(lower, "http://"), strings.HasPrefix(lower, "https://"):
		httpCfg.URL, httpCfg.AWS, httpCfg.Logger = text, awsCfg, logger
		e, err = httpEndpoint(httpCfg, httpBatch)
		e.http = &httpCfg
	case text == "":
		err = settings.Target.Wrong(errors.New("not set; give an " + settings.Target.Takes))
	default:
		// Not quoted: a mistyped URL may hold a secret.
		err = settings.Target.Wrong(errors.New("not an " + settings.Target.Takes))
	}
	if err := errors.Join(r.Err(), err); err != nil {
		return endpoint{}, err
	}
	return e.withPayloads(awsCfg, payloadCfg)
}

func queueEndpoint(cfg target.QueueConfig) (endpoint, error) {
	t, err := target.NewQueue(cfg)
	if err != nil {
		return endpoint{}, blameSettings[target.QueueConfig](err)
	}
	prepare := func(ctx context.Context) error { return blameSettings[target.QueueConfig](t.Ready(ctx)) }
	return endpoint{batchHandler: t.Handle, probe: t.Probe, prepare: prepare, toQueue: true}, nil
}

func lambdaEndpoint(awsCfg aws.Config, function string) (endpoint, error) {
	client := lambda.NewFromConfig(withWidePool(awsCfg))
	cfg := target.LambdaConfig{Client: client, Function: function}
	// AWS's Runtime Interface Emulator knows one name and no ARN. AWS itself is never plain HTTP.
	if strings.HasSuffix(function, ":function:function") && strings.HasPrefix(aws.ToString(client.Options().BaseEndpoint), "http://") {
		cfg.Function = "function"
	}
	t, err := target.NewLambda(cfg)
	if err != nil {
		return endpoint{}, blameSettings[target.LambdaConfig](err)
	}
	// The poller would take the event for a tick, and its report would commit the messages.
	notItself := func(ctx context.Context) error {
		if own, ok := lambdacontext.FromContext(ctx); ok && unqualified(own.InvokedFunctionArn) == unqualified(function) {
			return settings.Target.Wrong(errors.New("is the poller's own function"))
		}
		return nil
	}
	return endpoint{batchHandler: t.Handle, probe: t.Probe, prepare: notItself}, nil
}

// unqualified is a function's ARN without its version or alias.
func unqualified(arn string) string {
	const parts = 7
	fields := strings.Split(arn, ":")
	return strings.Join(fields[:min(len(fields), parts)], ":")
}

func arnOf(text, service string) bool {
	fields := strings.Split(text, ":")
	return len(fields) > 2 && fields[0] == "arn" && fields[2] == service
}

// withWidePool keeps a connection for each concurrent call, where the SDK keeps ten.
func withWidePool(cfg aws.Config) aws.Config {
	if cfg.HTTPClient == nil {
		cfg.HTTPClient = awshttp.NewBuildableClient()
	}
	if client, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		cfg.HTTPClient = client.WithTransportOptions(func(t *http.Transport) {
			t.MaxIdleConns, t.MaxIdleConnsPerHost = 0, math.MaxInt
			t.MaxConnsPerHost = descriptors.ForTargets() // further calls wait for a connection
		})
	}
	return cfg
}

// blameSettings turns a target's errors about its config, a C, into errors about
// the settings that filled it. A field that no row fills came from POLLER_TARGET.
func blameSettings[C any](err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && is[*target.ConfigError](err) {
		var errs []error
		for _, err := range joined.Unwrap() {
			errs = append(errs, blameSettings[C](err))
		}
		return errors.Join(errs...)
	}
	if bad, ok := errors.AsType[*target.ConfigError](err); ok {
		return cmp.Or(settings.OfField[C](bad.Field), settings.Target.Setting).Wrong(bad.Err)
	}
	return err
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
