package poller

import (
	"cmp"
	"errors"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller/internal/host"
	"github.com/poller/poller/internal/settings"
)

// ConfigFromEnv reads the POLLER_* variables through getenv, usually
// [os.Getenv], and makes the clients from awsCfg. The result has one route,
// which still needs its handler. The error names each variable that is wrong.
func ConfigFromEnv(awsCfg aws.Config, getenv func(string) string) (Config, error) {
	env := settings.NewReader(getenv)
	route := routeFromEnv(env)
	logger, errLogger := host.Logger(getenv, os.Stderr)
	cfg := Config{
		Routes:           []Route{route},
		FlushMargin:      env.Duration(settings.FlushMargin),
		ScheduleInterval: env.Duration(settings.ScheduleInterval),
		MaxInvocations:   env.Count(settings.MaxInvocations),
		Metrics:          Metrics{Namespace: env.Text(settings.MetricsNamespace), Detailed: env.Bool(settings.MetricsDetailed, false)},
		Logger:           logger,
	}
	mode := env.Keyword(settings.Metrics, "cloudwatch", "emf", "off")
	if ref, err := settings.ParseQueue(route.Queue); err == nil {
		if awsCfg.Region = cmp.Or(awsCfg.Region, ref.Region); awsCfg.Region == "" {
			env.Fail(settings.Queue, errors.New("no region is known: set AWS_REGION, or give the queue's URL or ARN"))
		}
	}
	bounds := checker{fromEnv: true, errs: []error{env.Err()}}
	bounds.route(route)
	bounds.run(cfg)
	if err := errors.Join(append(bounds.errs, errLogger)...); err != nil {
		return Config{}, err
	}

	cfg.SQS = sqs.NewFromConfig(awsCfg)
	if cfg.MaxInvocations > 1 {
		cfg.Lambda = lambda.NewFromConfig(awsCfg)
	}
	switch {
	case mode == "emf":
		cfg.Metrics.EMF = os.Stdout
	case mode == "cloudwatch", mode == "" && host.OnLambda():
		cfg.Metrics.CloudWatch = cloudwatch.NewFromConfig(awsCfg)
	}
	return cfg, nil
}

func routeFromEnv(env *settings.Reader) Route {
	return Route{
		Queue:          env.Text(settings.Queue),
		Concurrency:    env.Count(settings.Concurrency),
		RateLimit:      Rate(settings.Read(env, settings.RateLimit, settings.ParseRate)),
		ActiveHours:    env.Text(settings.ActiveHours),
		MaxMessages:    env.Count(settings.RunMaxMessages),
		MaxDuration:    env.Duration(settings.RunMaxDuration),
		HandlerTimeout: env.Duration(settings.HandlerTimeout),
		RetryDelay:     env.Duration(settings.RetryDelay),
		UnwrapSNS:      env.Bool(settings.UnwrapSNS, false),
		BatchSize:      env.Count(settings.BatchSize),
		ParallelCycles: env.Count(settings.ParallelCycles),
		SingleDeletes:  env.Keyword(settings.DeleteMode, "batch", "single") == "single",
		Linger:         env.Duration(settings.Linger),
		WaitTime:       env.Duration(settings.WaitTime),
		IdleTimeout:    settings.Read(env, settings.IdleTimeout, settings.ParseDuration),
	}
}
