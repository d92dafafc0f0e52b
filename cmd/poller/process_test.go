//go:build unix

package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func process(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env = append(os.Environ(), asPoller+"=1")
	return cmd
}

func start(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it by then
}

func TestSignalFlushesBeforeTheProcessExits(t *testing.T) {
	hearHangups(t)
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143, syscall.SIGHUP: 129} {
		t.Run(signal.String(), func(t *testing.T) {
			_, queue := serveSQS(t, 7)
			reached := make(chan struct{})
			hook := serveHook(t, func(_ http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); string(body) == "3" {
					close(reached)
					<-r.Context().Done()
				}
			})
			var stdout output
			cmd := process(t, "run", "--queue", "orders", "--target", hook, "--concurrency", "1", "--parallel-cycles", "1", "--linger", "1h", "--json")
			cmd.Stdout = &stdout
			start(t, cmd)
			<-reached
			if err := cmd.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			_ = cmd.Wait()
			r := routeReports(t, stdout.String())[0]
			if got := cmd.ProcessState.ExitCode(); got != code || r.StopReason != "canceled" || r.Deleted != 3 || r.Released != 3 || queue.Len() != 4 {
				t.Errorf("exit code %d with %d left: %+v", got, queue.Len(), r)
			}
		})
	}
}

func TestSecondSignalExitsUnlessItEchoesTheFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		signals, exit := make(chan os.Signal), make(chan int, 1)
		go func() { exit <- awaitSecondSignal(signals, cancel, io.Discard) }()
		signals <- syscall.SIGTERM
		signals <- syscall.SIGTERM
		time.Sleep(signalEcho)
		if len(exit) > 0 || exitCode(context.Cause(ctx)) != 143 {
			t.Fatalf("exited at an echo, or did not cancel: %v", context.Cause(ctx))
		}
		signals <- syscall.SIGHUP // which never counts as a second
		signals <- syscall.SIGINT
		if code := <-exit; code != 130 {
			t.Errorf("exit code %d", code)
		}
	})
}

// invoke starts the bootstrap under a stand-in Runtime API, and returns its
// answers to so many ticks, each as "response" or "error" and the payload.
func invoke(t *testing.T, ticks int, env ...string) []string {
	t.Helper()
	events, answers := make(chan struct{}, 1), make(chan string)
	runtime := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			body, _ := io.ReadAll(r.Body)
			answers <- path.Base(r.URL.Path) + " " + string(body)
			w.WriteHeader(http.StatusAccepted)
			return
		}
		select {
		case <-events:
			w.Header().Set("Lambda-Runtime-Aws-Request-Id", "tick")
			w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(time.Now().Add(time.Minute).UnixMilli(), 10))
			_, _ = io.WriteString(w, `{"source":"aws.events","detail":{}}`)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(runtime.Close)
	cmd := process(t)
	cmd.Env = append(append(cmd.Env, env...), "AWS_LAMBDA_RUNTIME_API="+runtime.Listener.Addr().String())
	start(t, cmd)
	var got []string
	for range ticks {
		events <- struct{}{}
		got = append(got, <-answers)
	}
	return got
}

func TestBootstrapAnswersATickWithTheReport(t *testing.T) {
	server, queue := serveSQS(t, 20)
	answer := invoke(t, 1, `POLLER_CONFIG={"routes":[{"queue":"orders","target":"print-and-delete"}]}`, "POLLER_RUN_MAX_MESSAGES=20")[0]
	if r := routeReports(t, strings.TrimPrefix(answer, "response ")); len(r) != 1 || r[0].Deleted != 20 || queue.Len() != 0 || server.Count("PutMetricData") != 1 {
		t.Errorf("%d left and %d metrics calls after %s", queue.Len(), server.Count("PutMetricData"), answer)
	}
}

func TestBootstrapFailsEachTickWithTheBadSetting(t *testing.T) {
	for _, answer := range invoke(t, 2, "POLLER_QUEUE=orders") {
		if !strings.HasPrefix(answer, `error {"errorMessage":"POLLER_TARGET: not set`) {
			t.Errorf("got %s", answer)
		}
	}
}

func TestBootstrapRefusesRoutesThatWouldDeleteEachOthersMessages(t *testing.T) {
	server, _ := serveSQS(t, 3)
	answer := invoke(t, 1, "POLLER_CONFIG="+routesByType)[0]
	if !strings.HasPrefix(answer, "error ") || !strings.Contains(answer, "share the queue orders") || server.Count("ReceiveMessage") > 0 {
		t.Errorf("after %d receives, got %s", server.Count("ReceiveMessage"), answer)
	}
}
