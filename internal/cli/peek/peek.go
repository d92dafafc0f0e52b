// Package peek shows what a queue holds, and deletes nothing.
package peek

import (
	"context"
	"io"

	"github.com/poller/poller"
	"github.com/poller/poller/target"
)

// Lines returns a sweep's handler that writes each message as the print target does.
func Lines(w io.Writer) func(context.Context, []poller.Message) poller.Failures {
	printLine := target.Print(w)
	return func(ctx context.Context, messages []poller.Message) poller.Failures {
		// A pager that has stopped reading must not keep Ctrl-C from releasing the
		// messages. Such a write cannot be called off: it ends with the process.
		written := make(chan error, 1)
		go func() {
			var err error
			for i := 0; i < len(messages) && err == nil; i++ {
				err = printLine(ctx, messages[i])
			}
			written <- err
		}()
		var err error
		select {
		case err = <-written:
		case <-ctx.Done():
			err = ctx.Err()
		}
		failures := poller.Failures{}
		for _, m := range messages {
			failures[m.ID] = err
		}
		return failures
	}
}
