//go:build unix

package main

// A target counts as down only after 12 s of refusals, on the real clock. So these
// tests start a process, and call t.Parallel only then: it runs while the other
// tests do. The file's name puts them near the start.

import (
	"bufio"
	"net/http"
	"strings"
	"testing"
)

func TestExitCodeSaysThatTheTargetIsUnavailable(t *testing.T) {
	endpoint, _, queue := listenSQS(t, 20)
	var stdout, stderr output
	cmd := process(t, "run", "--json", "--queue", "orders", "--target", serveHook(t, answering(http.StatusServiceUnavailable)), "--run-max-messages", "20")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, "AWS_ENDPOINT_URL="+endpoint), &stdout, &stderr
	start(t, cmd)
	t.Parallel()
	_ = cmd.Wait()
	result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}.expect(t, exitUnavailable, `{"routes":[{"name":"orders`,
		"poller: orders: the target is unavailable; 20 of its messages will stay hidden for a few minutes; last error: ")
	if queue.Len() != 20 {
		t.Errorf("%d of 20 messages are left", queue.Len())
	}
}

func TestClosedPipeDeletesOnlyWhatWasPrinted(t *testing.T) {
	endpoint, _, queue := listenSQS(t, 1)
	cmd := process(t, "run", "--queue", "orders", "--target", "print-and-delete", "--idle-timeout", "1m")
	cmd.Env = append(cmd.Env, "AWS_ENDPOINT_URL="+endpoint)
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	start(t, cmd)
	if line, err := bufio.NewReader(pipe).ReadString('\n'); !strings.Contains(line, `"body":"0"`) {
		t.Fatalf("read %q, %v", line, err)
	}
	pipe.Close()
	for range 50 {
		queue.Send("unprinted")
	}
	t.Parallel()
	_ = cmd.Wait()
	if code := cmd.ProcessState.ExitCode(); code != exitUnavailable || queue.Len() != 50 || queue.Messages()[0].Body != "unprinted" {
		t.Errorf("exit code %d with %d left, want %d with the 50 unprinted", code, queue.Len(), exitUnavailable)
	}
}
