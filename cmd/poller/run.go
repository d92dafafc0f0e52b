package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/host"
	"github.com/poller/poller/internal/settings"
)

const runUsage = `Usage: poller run [flags]

Drains the queues once, until they are idle. Ctrl-C flushes, then stops.
Credentials, region and endpoints are the AWS SDK's: AWS_PROFILE, AWS_REGION, AWS_ENDPOINT_URL.

Examples:
  poller run --queue orders --target https://example.com/hook --rate-limit 600/m
  poller run --queue orders-dlq --target arn:aws:sqs:us-east-1:123456789012:orders
  poller run --queue orders --target print-and-delete --run-max-messages 5 > taken.jsonl
  poller run --config routes.yaml --route orders --json

Exit codes: 0 done, 1 an error, 2 a bad setting, 3 some messages failed,
4 a target is unavailable, 129 SIGHUP, 130 Ctrl-C, 143 SIGTERM.
`

const routeHelp = "only the route of this `name`; may be repeated"

func (t terminal) run(ctx context.Context, args []string) error {
	flags := newFlagSet("run", runUsage, slices.DeleteFunc(settings.All(), func(s *settings.Setting) bool { return s.ServeOnly }))
	asJSON := flags.Bool("json", false, "print the report on stdout, as one line of JSON")
	only := flags.list("route", routeHelp)
	src, err := flags.parse(t, args)
	if err != nil {
		return err
	}
	bar := newProgress(t.stderr)
	plan, err := newPlan(ctx, src, planOptions{stdout: bar.above(t.stdout), log: bar.above(t.stderr), only: *only})
	if err != nil {
		return err
	}
	if plan.config.Logger, err = host.Logger(src.getenv, bar.above(t.stderr)); err != nil {
		return badSettings(src.explain(err))
	}
	bar.count(plan.config.Routes)
	p, err := poller.New(plan.config)
	if err != nil {
		return err
	}
	plan.warnOfIdleFlags(t.stderr)

	stopBar := bar.show(ctx, plan)
	report, err := p.Run(ctx)
	stopBar()

	err = plan.explain(err)
	if *asJSON {
		err = errors.Join(err, t.printReport(report))
	}
	// The exit code is that of the first error.
	return errors.Join(failure(err), context.Cause(ctx), judge(report))
}

func (t terminal) printReport(report poller.Report) error {
	if err := json.NewEncoder(t.stdout).Encode(report); err != nil {
		return fmt.Errorf("print the report: %w", err)
	}
	return nil
}

// judge returns an error if the run left messages undelivered.
func judge(report poller.Report) error {
	var unavailable, failed []error
	for _, r := range report.Routes {
		details := ""
		if r.Kept > 0 {
			// Otherwise a second run, which finds none of them, looks like a loss.
			details = fmt.Sprintf("; %d of its messages will stay hidden for a few minutes", r.Kept)
		}
		if r.LastError != "" {
			details += "; last error: " + r.LastError
		}
		switch n := r.Failed + r.Rejected + r.Abandoned; {
		case r.StopReason == poller.StopUnavailable:
			unavailable = append(unavailable, exitError{exitUnavailable, fmt.Errorf("%s: the target is unavailable%s", r.Name, details)})
		case n > 0 && n == r.Unmatched && n == r.Rejected && r.LastError == "":
			failed = append(failed, exitError{exitMessages, fmt.Errorf("%s: %d of %d messages did not match the filter, and were rejected", r.Name, n, r.Received)})
		case n > 0 && r.StopReason == poller.StopCanceled:
			failed = append(failed, exitError{exitMessages, fmt.Errorf("%s: %d of %d deliveries failed or were cut short, and will be made again", r.Name, n, r.Received)})
		case n > 0:
			failed = append(failed, exitError{exitMessages, fmt.Errorf("%s: %d of %d deliveries failed%s", r.Name, n, r.Received, details)})
		case r.DeleteFailed > 0:
			failed = append(failed, exitError{exitMessages, fmt.Errorf("%s: %d deletes failed, so those messages may come again%s", r.Name, r.DeleteFailed, details)})
		}
	}
	return errors.Join(append(unavailable, failed...)...)
}
