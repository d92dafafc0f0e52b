//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
)

func TestServeRefusesMistakesAtOnce(t *testing.T) {
	server, _ := serveSQS(t, 1)
	taken := httptest.NewServer(http.NotFoundHandler())
	defer taken.Close()
	for _, tc := range []struct {
		flags string
		code  int
		want  string
	}{
		{"--queue missing", exitFailure, "does not exist"},
		{"--queue orders --run-max-messages 5", exitUsage, "--run-max-messages: bounds one run"},
		{"--queue orders --listen 9090", exitUsage, `--listen: "9090" is not a host and a port`},
		{"--queue orders --listen 127.0.0.1:99999", exitUsage, "is not a host and a port"},
		{"--queue orders --listen " + taken.Listener.Addr().String(), exitFailure, "--listen: listen tcp"},
		{"--queue orders --grace-period 0", exitUsage, "--grace-period"},
		{"--queue orders --log-format xml", exitUsage, "--log-format"},
	} {
		execute(t, nil, strings.Fields("serve --target print-and-delete "+tc.flags)...).expect(t, tc.code, "", tc.want)
	}
	if n := server.Count("ReceiveMessage"); n > 0 {
		t.Errorf("%d receives", n)
	}
}

func TestServeFinishesItsCallAfterSIGTERMAndLogsOnlyJSON(t *testing.T) {
	_, queue := serveSQS(t, 3)
	reached, stopping := make(chan struct{}), make(chan struct{})
	hook := serveHook(t, func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) == "1" {
			close(reached)
			<-stopping
		}
	})
	var stdout output
	cmd := process(t, "serve", "--queue", "orders", "--target", hook, "--concurrency", "1", "--wait-time", "1s",
		"--listen", "127.0.0.1:0", "--log-format", "json", "--json")
	cmd.Stdout = &stdout
	stderr, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	start(t, cmd)
	for log := bufio.NewScanner(stderr); log.Scan(); {
		var line struct{ Msg, Address string }
		if err := json.Unmarshal(log.Bytes(), &line); err != nil {
			t.Fatalf("%v in %q", err, log.Text())
		}
		if line.Msg == "listening" {
			<-reached
			wantPage(t, line.Address+"/healthz", "ok")
			wantPage(t, line.Address+"/metrics", `poller_messages_total{outcome="succeeded",queue="orders",route="orders"} 1`)
			if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
				t.Fatal(err)
			}
		} else if strings.HasPrefix(line.Msg, "stopping") {
			close(stopping)
		}
	}
	err = cmd.Wait()
	if r := routeReports(t, stdout.String())[0]; err != nil || r.Deleted != 2 || r.Released != 1 || queue.Len() != 1 {
		t.Errorf("%v with %d left: %+v", err, queue.Len(), r)
	}
}

func wantPage(t *testing.T, address, want string) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address, nil)
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	if body, _ := io.ReadAll(answer.Body); answer.StatusCode != http.StatusOK || !strings.Contains(string(body), want) {
		t.Errorf("%s: %s, without %q:\n%s", address, answer.Status, want, body)
	}
}
