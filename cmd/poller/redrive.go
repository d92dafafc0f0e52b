package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/cli/redrive"
	"github.com/poller/poller/internal/cli/sweep"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/target"
)

const redriveUsage = `Usage: poller redrive --queue DLQ [flags]

Moves the messages that are in the queue now back to their source, or to --target.
Those that do not match --filter stay, and are released when it ends.

Examples:
  poller redrive --queue orders-dlq --rate-limit 50/s
  poller redrive --queue orders-dlq --filter '{"failure": {"error": [{"wildcard": "*404*"}]}}' --dry-run
  poller redrive --queue orders-dlq --filter '{"body": {"type": ["refund"]}}' --target refunds

Exit codes: 0 done, 1 an error, 2 a bad flag, 3 some messages could not be moved,
4 the target is unavailable, 129 SIGHUP, 130 Ctrl-C, 143 SIGTERM.
`

// progressInterval is the time between lines of progress, where there is no bar.
const progressInterval = 5 * time.Second

func (t terminal) redrive(ctx context.Context, args []string) error {
	flags := newFlagSet("redrive", redriveUsage, []*settings.Setting{settings.RateLimit.Setting, settings.SQSMaxMoves.Setting})
	shared := newSweepFlags(flags)
	var (
		cfg       redrive.Config
		to        target.QueueConfig
		targetErr error
	)
	flags.Func("target", "the `queue` to move them to, by URL, ARN or name (default: each message's source)", func(text string) error {
		_, targetErr = settings.ParseQueue(text)
		to.Queue = text
		return nil
	})
	flags.BoolVar(&cfg.DryRun, "dry-run", false, "count what would move, and move nothing")
	flags.BoolVar(&cfg.Overtake, "overtake", false, "on a FIFO queue, move a message although an earlier one of its group does not match")
	src, err := flags.parse(t, args)
	if err != nil {
		return err
	}
	opts, err := shared.check()
	r := settings.NewReader(src.getenv)
	cfg.Filter, cfg.Visibility, cfg.Rate, to.MaxMoves = opts.filter, opts.visibility, settings.RateLimit.Read(r), settings.SQSMaxMoves.Read(r)
	if err := errors.Join(err, badFlag("target", targetErr), badSettings(src.explain(r.Err()))); err != nil {
		return err
	}

	from, client, err := openSweep(ctx, opts.queue)
	if err != nil {
		return err
	}
	if err := from.CheckHarmless(); err != nil && !shared.force && (cfg.Filter != nil || cfg.DryRun) {
		return err
	}
	to.SQS = client
	if cfg.Targets, err = redrive.FindTargets(ctx, from, to); err != nil {
		if bad, ok := errors.AsType[*target.ConfigError](err); ok {
			return fmt.Errorf("--target: %w", bad.Err)
		}
		return errors.Join(context.Cause(ctx), err)
	}

	var stopProgress func()
	if bar := newProgress(t.stderr); bar != nil {
		cfg.Progress, stopProgress = bar.showSweep(ctx, from)
	} else {
		cfg.Progress, stopProgress = logProgress(t.stderr, from.Depth)
	}
	result, err := redrive.Run(ctx, from, cfg)
	stopProgress()

	_, printErr := fmt.Fprintln(t.stdout, strings.Join(append(redriveReport(from, result, cfg.DryRun), from.Notes(result.Result)...), "\n"))
	// The exit code is that of the first error.
	if poller.IsUnavailable(err) {
		return errors.Join(failure(printErr), context.Cause(ctx), exitError{exitUnavailable, fmt.Errorf("the target is unavailable: %w", err)})
	}
	return errors.Join(failure(err), failure(printErr), context.Cause(ctx), judgeRedrive(result))
}

func redriveReport(from *sweep.Queue, r redrive.Result, dryRun bool) []string {
	lines := []string{fmt.Sprintf("%s: %s", from.Name, messages(r.Seen))}
	count := func(n int, what string) { lines = append(lines, fmt.Sprintf("%8d  %s", n, what)) }
	moved := "moved"
	if dryRun {
		moved = "would move"
	}
	for _, name := range slices.Sorted(maps.Keys(r.Moved)) {
		count(r.Moved[name], moved+" to "+name)
	}
	if len(r.Moved) == 0 {
		count(0, moved)
	}
	for _, stay := range []struct {
		n   int
		why string
	}{
		{r.Seen - r.Matched, "no match"},
		{r.Behind, "behind one of their FIFO group that stays; --overtake moves them past one that does not match"},
		{r.Failed, "cannot be moved"},
		{r.Matched - r.Handled - r.Behind - r.Failed, "not sent before the stop"},
	} {
		if stay.n > 0 {
			count(stay.n, "stay: "+stay.why)
		}
	}
	return lines
}

func judgeRedrive(r redrive.Result) error {
	switch {
	case r.Undeleted > 0:
		return exitError{exitMessages, fmt.Errorf("%s moved but could not be deleted, and would be moved again; last error: %w", messages(r.Undeleted), r.LastError)}
	case r.Failed > 0:
		return exitError{exitMessages, fmt.Errorf("%s cannot be moved; last error: %w", messages(r.Failed), r.LastError)}
	}
	return nil
}

// logProgress writes a line now and then, from a goroutine of its own.
func logProgress(w io.Writer, total int) (update func(sweep.Result), stop func()) {
	var (
		latest atomic.Pointer[sweep.Result]
		wg     sync.WaitGroup
	)
	latest.Store(&sweep.Result{})
	stopped := make(chan struct{})
	wg.Go(func() {
		for ticks := time.Tick(progressInterval); ; {
			select {
			case <-ticks:
				r := latest.Load()
				fmt.Fprintf(w, "poller: %d of about %d done, %d of them matching\n", r.Done(), total, r.Handled)
			case <-stopped:
				return
			}
		}
	})
	return func(r sweep.Result) { latest.Store(&r) }, func() { close(stopped); wg.Wait() }
}
