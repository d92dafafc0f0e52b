package main

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

func serveHook(t *testing.T, handle http.HandlerFunc) string {
	t.Helper()
	hook := httptest.NewServer(handle)
	t.Cleanup(hook.Close)
	return hook.URL
}

func answering(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}

func TestRunDrainsAQueueIntoAHook(t *testing.T) {
	server, queue := serveSQS(t, 30)
	hook := serveHook(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("A") != "1" || r.Header.Get("B") != "2" {
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	got := execute(t, map[string]string{"POLLER_QUEUE": "orders"}, "run", "--target", hook, "--http-headers", "A: 1", "--http-headers", "B: 2", "--json")
	got.expect(t, 0, `"stopReason":"idle"`, "run ended")
	if r := routeReports(t, got.stdout)[0]; r.Deleted != 30 || queue.Len() != 0 || server.Count("DeleteMessageBatch") != 3 {
		t.Errorf("%d left after %d batch deletes: %+v", queue.Len(), server.Count("DeleteMessageBatch"), r)
	}
	if strings.Count(got.stdout, "\n") != 1 || strings.Contains(got.stderr, "\r") {
		t.Errorf("want the report alone on stdout, and no bar off a terminal: %+v", got)
	}
}

func TestExitCodeSaysHowTheRunEnded(t *testing.T) {
	for _, c := range []struct {
		queue        string
		status, code int
		stderr       string
	}{
		{"missing", http.StatusOK, exitFailure, "poller: route missing: "},
		{"orders", http.StatusInternalServerError, exitMessages, "poller: orders: 20 of 20 deliveries failed; last error: "},
	} {
		_, queue := serveSQS(t, 20)
		execute(t, nil, "run", "--json", "--queue", c.queue, "--target", serveHook(t, answering(c.status)), "--run-max-messages", "20").
			expect(t, c.code, `{"routes":[{"name":"`+c.queue, c.stderr)
		if queue.Len() != 20 {
			t.Errorf("status %d: %d of 20 messages are left", c.status, queue.Len())
		}
	}
}

func TestWorstRouteGivesTheExitCode(t *testing.T) {
	for want, routes := range map[int][]poller.RouteReport{
		exitMessages:    {{Succeeded: 1}, {DeleteFailed: 1}},
		exitUnavailable: {{Rejected: 1}, {StopReason: "unavailable"}},
	} {
		if err := judge(poller.Report{Routes: routes}); exitCode(errors.Join(nil, err)) != want {
			t.Errorf("%+v: got %v with code %d, want %d", routes, err, exitCode(err), want)
		}
	}
}

func TestUnmatchedMessagesAreNotCalledFailedDeliveries(t *testing.T) {
	for want, route := range map[string]poller.RouteReport{
		"2 of 3 messages did not match the filter": {Received: 3, Succeeded: 1, Rejected: 2, Unmatched: 2},
		"2 of 4 deliveries failed":                 {Received: 4, Succeeded: 2, Rejected: 2, Unmatched: 2, LastError: "422"},
	} {
		if err := judge(poller.Report{Routes: []poller.RouteReport{route}}); exitCode(err) != exitMessages || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", route, err, want)
		}
	}
}

func TestBrokenRouteLeavesTheOthersWorking(t *testing.T) {
	server, orders := serveSQS(t, 3)
	mail := server.AddQueue(pollertest.QueueConfig{Name: "mail"})
	mail.Send("x")
	writeRoutes(t, "defaults: {target: print-and-delete, run-max-messages: 3}\nroutes:\n- queue: orders\n- queue: gone\n- {name: letters, queue: mail}\n")

	got := execute(t, nil, "run", "--config", "routes.yaml", "--route", "orders,gone", "--json")
	got.expect(t, exitFailure, `"body":"2"`, "route gone: ")
	if reports := routeReports(t, got.stdout); len(reports) != 2 || orders.Len() != 0 || mail.Len() != 1 {
		t.Errorf("left %d orders and %d letters: %+v", orders.Len(), mail.Len(), reports)
	}
}

func TestSettingThatFailsInARunIsNamedAsItWasWritten(t *testing.T) {
	_, queue := serveSQS(t, 1)
	writeRoutes(t, "routes:\n- queue: orders\n  Target: "+queue.ARN()+"\n")
	got := execute(t, nil, "run", "--config", "routes.yaml")
	if got.code == 0 || !strings.Contains(got.stderr, "routes.yaml:3: Target: ") || queue.Messages()[0].ReceiveCount != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestBrokenRouteOutranksAnothersFailedMessages(t *testing.T) {
	serveSQS(t, 1)
	writeRoutes(t, "routes:\n- queue: orders\n- queue: gone\n")
	execute(t, nil, "run", "--config", "routes.yaml", "--target", serveHook(t, answering(http.StatusInternalServerError)), "--run-max-messages", "1").
		expect(t, exitFailure, "", "orders: 1 of 1 deliveries failed")
}
