package poller

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/aws/aws-lambda-go/lambda/messages"

	"github.com/poller/poller/internal/cycle"
	"github.com/poller/poller/internal/runner"
)

// A Poller drains its routes each time that it is run. Keep one for the life of
// the process: it remembers queue attributes, handler times and outages. Runs
// take turns.
type Poller struct {
	runner *runner.Runner
	logger *slog.Logger
}

// New checks cfg and returns a Poller. It makes no request.
func New(cfg Config) (*Poller, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	cfg = cfg.withDefaults()
	return &Poller{runner: runner.New(cfg.forRunner()), logger: cfg.Logger}, nil
}

// Run drains every route, side by side, until it is idle or reaches a bound. It
// returns before ctx's deadline, and makes no request afterwards. Cancelling ctx
// cancels the handlers; Run then flushes, and returns no error.
//
// Handler failures are in the report. An error means that a route could not
// work, say for a missing queue or permission; the report is valid then too.
func (p *Poller) Run(ctx context.Context) (Report, error) { return p.report(p.runner.Run(ctx)) }

// Invoke is [Poller.Run] as a Lambda handler: pass it to lambda.Start. Any
// EventBridge envelope, {} or null starts a run, and an event such as
//
//	{"routes": ["orders"], "maxMessages": 500, "maxDuration": "30s"}
//
// narrows it. An event never raises a limit.
//
// If calls that ignore their context hold every slot of a route, the error makes
// lambda.Start end the process, so that the next tick gets a fresh one.
func (p *Poller) Invoke(ctx context.Context, payload json.RawMessage) (Report, error) {
	report, err := p.report(p.runner.Invoke(ctx, payload))
	if errors.Is(err, cycle.ErrStuck) {
		err = messages.InvokeResponse_Error{Message: err.Error(), Type: "HandlersStuck", ShouldExit: true}
	}
	return report, err
}

// Serve runs every route until ctx ends, through idleness and any outage of a
// target or of SQS. It then receives no more, gives running calls
// [Config.GracePeriod], settles, and returns the totals with no error.
//
// An error is a mistake that showed at the start, such as a missing queue, or a
// bound that only a run can keep: [Route.MaxMessages] or [Route.MaxDuration].
func (p *Poller) Serve(ctx context.Context) (Report, error) { return p.report(p.runner.Serve(ctx)) }

// report logs the run's one summary line, which is all that is left of the
// report when an error fails the invocation.
func (p *Poller) report(results []runner.Result, err error) (Report, error) {
	if err != nil {
		return Report{}, err
	}
	var report Report
	var errs []error
	for _, r := range results {
		report.Routes = append(report.Routes, newRouteReport(&r))
		if r.Err != nil {
			errs = append(errs, &runner.RouteError{Route: r.Route, Err: r.Err})
		}
	}
	level := slog.LevelInfo
	if len(errs) > 0 {
		level = slog.LevelError
	}
	p.logger.LogAttrs(context.Background(), level, "run ended", slog.Any("routes", summary(report.Routes)))
	return report, errors.Join(errs...)
}
