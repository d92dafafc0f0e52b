package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller/internal/cli/sweep"
	"github.com/poller/poller/internal/filter"
	"github.com/poller/poller/internal/host"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
)

// sweepFlags is the flags that peek and redrive share. They have no variables:
// a POLLER_QUEUE or a filter that was set for a route means something else.
type sweepFlags struct {
	queues, filters []string
	visibility      string
	force           bool
}

// sweepOptions is what the flags say, once checked.
type sweepOptions struct {
	queue      settings.QueueRef
	filter     *filter.Filter
	visibility time.Duration
}

func newSweepFlags(flags *flagSet) *sweepFlags {
	f := &sweepFlags{}
	flags.Func("queue", "the `queue`, by URL, ARN or name", func(text string) error {
		f.queues = append(f.queues, text)
		return nil
	})
	flags.Func("filter", "only messages that match this `pattern`, as Lambda's event filters are written; repeat it for \"or\"", func(text string) error {
		f.filters = append(f.filters, text)
		return nil
	})
	flags.StringVar(&f.visibility, "visibility-timeout", "5m", "the `duration` for which a message is hidden at a time, and stays so if the command is killed")
	flags.BoolVar(&f.force, "force", false, "go on although the queue has a redrive policy, which counts each look")
	return f
}

func (f *sweepFlags) check() (opts sweepOptions, _ error) {
	var queueErr, filterErr, visibilityErr error
	switch len(f.queues) {
	case 0:
		_, queueErr = settings.ParseQueue("")
	case 1:
		opts.queue, queueErr = settings.ParseQueue(f.queues[0])
	default:
		queueErr = errors.New("takes one queue; run the command once for each")
	}
	if len(f.filters) > 0 {
		opts.filter, filterErr = filter.Parse(f.filters...)
	}
	opts.visibility, visibilityErr = settings.ParseDuration(f.visibility)
	if visibilityErr == nil && (opts.visibility < time.Second || opts.visibility > queue.MaxVisibility) {
		visibilityErr = errors.New("must be from 1s to 12h")
	}
	return opts, errors.Join(badFlag("queue", queueErr), badFlag("filter", filterErr), badFlag("visibility-timeout", visibilityErr))
}

func badFlag(name string, err error) error {
	if err == nil {
		return nil
	}
	return usageErrorf("--%s: %w", name, err)
}

func openSweep(ctx context.Context, ref settings.QueueRef) (*sweep.Queue, *sqs.Client, error) {
	awsCfg, err := host.LoadAWS(ctx)
	if err != nil {
		return nil, nil, exitError{exitUsage, err}
	}
	if awsCfg.Region == "" {
		awsCfg.Region = ref.Region
	}
	if awsCfg.Region == "" {
		return nil, nil, badFlag("queue", errors.New("its region is not known; give its URL or ARN, or set AWS_REGION"))
	}
	client := sqs.NewFromConfig(awsCfg)
	q, err := sweep.Open(ctx, client, ref)
	return q, client, errors.Join(context.Cause(ctx), err)
}

// showSweep starts a bar of the messages that are dealt with, if there is a terminal.
func (p *progress) showSweep(ctx context.Context, q *sweep.Queue) (update func(sweep.Result), stop func()) {
	if p == nil {
		return func(sweep.Result) {}, func() {}
	}
	update = func(r sweep.Result) { p.handled.Store(int64(r.Done())) }
	return update, p.showToward(ctx, func(context.Context) int64 { return int64(q.Depth) })
}

func messages(n int) string {
	if n == 1 {
		return "1 message"
	}
	return fmt.Sprintf("%d messages", n)
}
