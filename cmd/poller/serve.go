package main

import (
	"context"
	"errors"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/host"
	"github.com/poller/poller/internal/settings"
)

const serveUsage = `Usage: poller serve [flags]

Drains the queues until it is stopped, through any outage of a target or of SQS.
SIGTERM, SIGHUP or Ctrl-C lets running calls finish, settles, and exits with 0.
Credentials, region and endpoints are the AWS SDK's: AWS_PROFILE, AWS_REGION, AWS_ENDPOINT_URL.

Examples:
  poller serve --queue orders --target https://example.com/hook
  poller serve --config routes.yaml --listen :9090 --log-format json

Exit codes: 0 stopped by a signal, 1 an error at the start, 2 a bad setting.
`

func (t terminal) serve(ctx context.Context, args []string) error {
	flags := newFlagSet("serve", serveUsage, settings.All())
	asJSON := flags.Bool("json", false, "at the end, print the report on stdout, as one line of JSON")
	only := flags.list("route", routeHelp)
	src, err := flags.parse(t, args)
	if err != nil {
		return err
	}
	env := settings.NewReader(src.getenv)
	address := settings.Listen.Read(env)
	plan, err := newPlan(ctx, src, planOptions{stdout: t.stdout, log: t.stderr, only: *only})
	if err := errors.Join(err, badSettings(src.explain(env.Err()))); err != nil {
		return err
	}
	logger, err := host.Logger(src.getenv, t.stderr)
	if err != nil {
		return badSettings(src.explain(err))
	}
	plan.config.Logger = logger
	p, err := poller.New(plan.config)
	if err != nil {
		return err
	}
	plan.warnOfIdleFlags(t.stderr)

	if address != "" {
		monitor, handler := newMonitor()
		stop, err := host.Listen(address, handler, logger)
		if err != nil {
			return errors.Join(src.explain(settings.Listen.Wrong(err))...)
		}
		defer stop()
		ctx = monitor.Context(ctx)
	}
	report, err := p.Serve(ctx)
	if err = plan.explain(err); err != nil && report.Routes == nil {
		return exitError{exitUsage, err} // no route was started
	}
	if *asJSON {
		err = errors.Join(err, t.printReport(report))
	}
	return err
}
