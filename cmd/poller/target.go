package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"regexp"
	"strings"

	"github.com/aws/aws-lambda-go/lambdacontext"
	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller"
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
}

// ready fails for what would fail every message. After a success it makes no request.
func (e endpoint) ready(ctx context.Context) error {
	if e.prepare == nil {
		return nil
	}
	err := e.prepare(ctx)
	if bad, ok := errors.AsType[*target.ConfigError](err); ok {
		return &settings.Error{Setting: settingOfField(bad.Field), Err: bad.Err}
	}
	return err
}

// newEndpoint builds the target that the settings describe. It makes no request.
func newEndpoint(awsCfg aws.Config, getenv func(string) string, stdout io.Writer) (endpoint, error) {
	r := settings.NewReader(getenv)
	text := r.Text(settings.Target)
	httpCfg := readHTTPSettings(r)
	maxMoves := r.Count(settings.SQSMaxMoves)
	// A bad queue is the route's error to report.
	source, _ := settings.ParseQueue(r.Text(settings.Queue))
	awsCfg.Region = cmp.Or(awsCfg.Region, source.Region)

	var e endpoint
	var err error
	switch lower := strings.ToLower(text); {
	case lower == "print-and-delete":
		e = endpoint{handler: target.Print(stdout), probe: func(context.Context) error { return nil }}
	case arnOf(text, "lambda"):
		e, err = lambdaEndpoint(awsCfg, text)
	case arnOf(text, "sqs"), isQueueURL(text, source, aws.ToString(awsCfg.BaseEndpoint)):
		cfg := target.QueueConfig{SQS: sqs.NewFromConfig(withWidePool(awsCfg)), Queue: text, MaxMoves: maxMoves}
		if source.Name != "" {
			cfg.Source = r.Text(settings.Queue)
		}
		e, err = queueEndpoint(cfg)
	case strings.HasPrefix(lower, "http://"), strings.HasPrefix(lower, "https://"):
		httpCfg.URL, httpCfg.AWS = text, awsCfg
		e, err = httpEndpoint(httpCfg)
	case text == "":
		r.Fail(settings.Target, errors.New("not set; give an "+settings.Target.Help))
	default:
		// Not quoted: a mistyped URL may hold a secret.
		r.Fail(settings.Target, errors.New("not an "+settings.Target.Help))
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			bad, _ := errors.AsType[*target.ConfigError](err)
			r.Fail(settingOfField(bad.Field), bad.Err)
		}
	}
	if err := cmp.Or(r.Err(), err); err != nil {
		return endpoint{}, err
	}
	return e, nil
}

func httpEndpoint(cfg target.HTTPConfig) (endpoint, error) {
	t, err := target.NewHTTP(cfg)
	if err != nil {
		return endpoint{}, err
	}
	return endpoint{handler: t.Handle, probe: t.Probe, prepare: t.Ready}, nil
}

func queueEndpoint(cfg target.QueueConfig) (endpoint, error) {
	t, err := target.NewQueue(cfg)
	if err != nil {
		return endpoint{}, err
	}
	return endpoint{batchHandler: t.Handle, probe: t.Probe, prepare: t.Ready}, nil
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
		return endpoint{}, err
	}
	// The poller would take the event for a tick, and its report would commit the messages.
	notItself := func(ctx context.Context) error {
		if own, ok := lambdacontext.FromContext(ctx); ok && unqualified(own.InvokedFunctionArn) == unqualified(function) {
			return &settings.Error{Setting: settings.Target, Err: errors.New("is the poller's own function")}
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

var accountID = regexp.MustCompile(`^\d{12}$`)

// isQueueURL tells a queue's URL, at AWS or at an emulator, from a web hook's.
func isQueueURL(text string, source settings.QueueRef, emulator string) bool {
	ref, err := settings.ParseQueue(text)
	if err != nil || ref.URL == "" || !accountID.MatchString(ref.Account) {
		return false
	}
	return ref.Region != "" || ref.URL == source.URL ||
		emulator != "" && strings.HasPrefix(ref.URL, strings.TrimSuffix(emulator, "/")+"/")
}

// withWidePool keeps a connection for each concurrent call, where the SDK keeps ten.
func withWidePool(cfg aws.Config) aws.Config {
	if cfg.HTTPClient == nil {
		cfg.HTTPClient = awshttp.NewBuildableClient()
	}
	if client, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		cfg.HTTPClient = client.WithTransportOptions(func(t *http.Transport) {
			t.MaxIdleConns, t.MaxIdleConnsPerHost = 0, math.MaxInt
		})
	}
	return cfg
}

// settingOfField maps a field of the targets' configs to its setting.
func settingOfField(field string) settings.Setting {
	return cmp.Or(map[string]settings.Setting{
		"Method":              settings.HTTPMethod,
		"ContentType":         settings.HTTPContentType,
		"Headers":             settings.HTTPHeaders,
		"Secret":              settings.HTTPSecret,
		"SigV4":               settings.HTTPSigV4,
		"SuccessStatuses":     settings.HTTPSuccessStatuses,
		"UnavailableStatuses": settings.HTTPUnavailableStatuses,
		"PermanentStatuses":   settings.HTTPPermanentStatuses,
	}[field], settings.Target)
}
