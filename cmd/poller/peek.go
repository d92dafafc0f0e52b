package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/poller/poller/internal/cli/peek"
	"github.com/poller/poller/internal/cli/sweep"
	"github.com/poller/poller/internal/descriptors"
)

const peekUsage = `Usage: poller peek --queue QUEUE [flags]

Sums up a queue's messages by reason, source and age. It deletes nothing. The
messages are hidden while it looks, and released when it ends, also on Ctrl-C.

Examples:
  poller peek --queue orders-dlq
  poller peek --queue orders-dlq --filter '{"body": {"total": [{"numeric": [">", 100]}]}}'
  poller peek --queue orders-dlq --json > dead.jsonl

Exit codes: 0 done, 1 an error, 2 a bad flag, 129 SIGHUP, 130 Ctrl-C, 143 SIGTERM.
`

func (t terminal) peek(ctx context.Context, args []string) error {
	flags := newFlagSet("peek", peekUsage, nil)
	shared := newSweepFlags(flags)
	asJSON := flags.Bool("json", false, "print each message as a line of JSON, in place of the summary")
	if _, err := flags.parse(t, args); err != nil {
		return err
	}
	opts, err := shared.check()
	if err != nil {
		return err
	}
	if err := descriptors.CheckStream(t.stdout); err != nil {
		return err
	}
	q, _, err := openSweep(ctx, opts.queue)
	if err != nil {
		return err
	}
	if err := q.CheckHarmless(); err != nil && !shared.force {
		return err
	}

	bar := newProgress(t.stderr)
	summary := &peek.Summary{Now: q.Start, Retention: q.Retention}
	cfg := sweep.Config{Filter: opts.filter, Handle: summary.Add, Overtake: true, Visibility: opts.visibility}
	if *asJSON {
		cfg.Handle = peek.Lines(bar.above(t.stdout))
	}
	var stopBar func()
	cfg.Progress, stopBar = bar.showSweep(ctx, q)
	result, err := q.Run(ctx, cfg)
	stopBar()

	var printErr error
	if notes := q.Notes(result); *asJSON {
		for _, note := range notes {
			fmt.Fprintln(t.stderr, "poller:", note)
		}
	} else {
		heading := fmt.Sprintf("%s: %s", q.Name, messages(result.Seen))
		if opts.filter != nil {
			heading += fmt.Sprintf(", %d matching", result.Matched)
		}
		_, printErr = fmt.Fprint(t.stdout, strings.Join(append([]string{heading}, notes...), "\n"), "\n", summary)
	}
	// The exit code is that of the first error.
	return errors.Join(failure(err), failure(printErr), context.Cause(ctx))
}
