//go:build unix

package main

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/poller/poller"
)

// hearHangups undoes any nohup that the tests run under, for their children too.
func hearHangups(t *testing.T) {
	t.Helper()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	t.Cleanup(func() { signal.Stop(hangups) })
}

func TestUnderNohupAHangupIsIgnored(t *testing.T) {
	_, queue := serveSQS(t, 5)
	started := make(chan *os.Process, 1)
	hook := serveHook(t, func(http.ResponseWriter, *http.Request) {
		process := <-started
		_ = process.Signal(syscall.SIGHUP)
		started <- process
	})
	direct := process(t, "run", "--queue", "orders", "--target", hook, "--concurrency", "1", "--run-max-messages", "5")
	cmd := exec.CommandContext(t.Context(), "nohup", direct.Args...)
	cmd.Env = direct.Env
	start(t, cmd)
	started <- cmd.Process
	if err := cmd.Wait(); err != nil || queue.Len() != 0 {
		t.Errorf("%v with %d left", err, queue.Len())
	}
}

func TestTheLibraryFlushesAfterAHangup(t *testing.T) {
	hearHangups(t)
	_, queue := serveSQS(t, 3)
	for name, value := range map[string]string{"QUEUE": "orders", "CONCURRENCY": "1", "PARALLEL_CYCLES": "1", "LINGER": "1h", "LOG_LEVEL": "error"} {
		t.Setenv("POLLER_"+name, value)
	}
	poller.Start(func(ctx context.Context, m poller.Message) error {
		if m.Body == "1" {
			_ = syscall.Kill(os.Getpid(), syscall.SIGHUP)
			select {
			case <-ctx.Done():
			case <-time.After(10 * time.Second):
			}
		}
		return ctx.Err()
	})
	if queue.Len() != 2 {
		t.Errorf("%d left, want all but the first", queue.Len())
	}
}
