//go:build unix

package main

import (
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// inShell is the poller's process, started by a script that names it "$@".
func inShell(t *testing.T, script string, args ...string) *exec.Cmd {
	t.Helper()
	poller := process(t, args...)
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-c", script, "sh"}, poller.Args...)...)
	cmd.Env = poller.Env
	return cmd
}

func TestClosedStdoutStopsPrintBeforeItReceives(t *testing.T) {
	server, queue := serveSQS(t, 20)
	args := []string{"run", "--queue", "orders", "--target", "print-and-delete", "--run-max-messages", "20"}
	out, err := inShell(t, `exec "$@" >&-`, args...).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "is closed") || server.Count("ReceiveMessage") > 0 || queue.Len() != 20 {
		t.Errorf("%d left after %d receives: %v\n%s", queue.Len(), server.Count("ReceiveMessage"), err, out)
	}
	if out, err := inShell(t, `exec "$@" >/dev/null`, args...).CombinedOutput(); err != nil || queue.Len() > 0 {
		t.Errorf("%d left of those that were to be discarded: %v\n%s", queue.Len(), err, out)
	}
}

func TestMoreCallsThanDescriptorsFailNoMessage(t *testing.T) {
	_, queue := serveSQS(t, 500)
	// The first calls are held while the others pile up. Those must not connect, so
	// there is no event to wait for.
	pileUp := sync.OnceFunc(func() { time.Sleep(500 * time.Millisecond) })
	var open atomic.Int32
	hook := serveHook(t, func(http.ResponseWriter, *http.Request) {
		defer open.Add(-1)
		// The outcome alone would not tell: a call that cannot connect is made again.
		if open.Add(1) == 64 {
			t.Error("calls took half of the descriptors, and may leave none for SQS")
		}
		pileUp()
	})
	out, err := inShell(t, `ulimit -n 128 && exec "$@"`,
		"run", "--queue", "orders", "--target", hook, "--concurrency", "250", "--run-max-messages", "500", "--json").Output()
	if r := routeReports(t, string(out))[0]; err != nil || r.Received != 500 || r.Succeeded != 500 || queue.Len() > 0 {
		t.Errorf("%v, with %d left: %+v", err, queue.Len(), r)
	}
}

func TestCheckWarnsWhenDescriptorsAreTooFewForTheConcurrency(t *testing.T) {
	serveSQS(t, 0)
	hook := serveHook(t, func(http.ResponseWriter, *http.Request) {})
	writeRoutes(t, "routes:\n- {name: a, queue: orders, concurrency: 500}\n- {name: b, queue: orders, concurrency: 500}\n")
	for target, warns := range map[string]bool{hook: true, "print-and-delete": false} {
		out, err := inShell(t, `ulimit -n 1024 && exec "$@"`, "check", "--config", "routes.yaml", "--target", target).CombinedOutput()
		if err != nil || strings.Contains(string(out), "may open 1024 files, and 1000 calls at once") != warns {
			t.Errorf("%s: %v: %s", target, err, out)
		}
	}
}
