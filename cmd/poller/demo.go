package main

import (
	"context"
	"fmt"

	"github.com/poller/poller/internal/cli/demo"
)

const demoUsage = `Usage: poller demo

Drains a standard and a FIFO queue of an in-memory SQS, with single and with batch
deletes, and prints what the server counted. It needs no account or network, and
reads no AWS_* or POLLER_* variable.
`

func (t terminal) demo(ctx context.Context, args []string) error {
	if _, err := newFlagSet("demo", demoUsage, nil).parse(t, args); err != nil {
		return err
	}
	fmt.Fprint(t.stdout, demo.Intro())
	comparisons, err := demo.Run(ctx)
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(t.stdout, demo.Describe(comparisons))
	return err
}
