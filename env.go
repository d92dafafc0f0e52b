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
	"github.com/poller/poller/internal/share"
)

// ConfigFromEnv reads the POLLER_* variables through getenv, usually
// [os.Getenv], and makes the clients from awsCfg. The result has one route,
// which still needs its handler. The error names each variable that is wrong.
func ConfigFromEnv(awsCfg aws.Config, getenv func(string) string) (Config, error) {
	env := settings.NewReader(getenv)
	logger, errLogger := host.Logger(getenv, os.Stderr)
	cfg := Config{Routes: make([]Route, 1), Logger: logger}
	route := &cfg.Routes[0]
	settings.Fill(env, route)
	for _, conflict := range route.conflicts() {
		env.Fail(conflict)
	}
	settings.Fill(env, &cfg)
	mode := settings.Metrics.Read(env)
	if route.LimitTable != "" && share.NewStore == nil {
		env.Fail(settings.LimitTable.Wrong(errors.New(`the program must import _ "github.com/poller/poller/limittable"`)))
	}
	if ref, err := settings.ParseQueue(route.Queue); err == nil {
		if awsCfg.Region = cmp.Or(awsCfg.Region, ref.Region); awsCfg.Region == "" {
			env.Fail(settings.Queue.Wrong(errors.New("no region is known: set AWS_REGION, or give the queue's URL or ARN")))
		}
	}
	if err := errors.Join(env.Err(), errLogger); err != nil {
		return Config{}, err
	}

	cfg.SQS = sqs.NewFromConfig(awsCfg)
	if cfg.MaxInvocations > 1 {
		cfg.Lambda = lambda.NewFromConfig(awsCfg)
	}
	if route.LimitTable != "" {
		cfg.LimitStore = share.NewStore(awsCfg)
	}
	switch {
	case mode == "emf":
		cfg.Metrics.EMF = os.Stdout
	case mode == "cloudwatch", mode == "" && host.OnLambda():
		cfg.Metrics.CloudWatch = cloudwatch.NewFromConfig(awsCfg)
	}
	return cfg, nil
}
