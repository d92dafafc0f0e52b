package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/poller/poller/pollertest"
)

func TestCheckCountsAndWarnsAndTouchesNothing(t *testing.T) {
	server, _ := serveSQS(t, 0)
	dead := server.AddQueue(pollertest.QueueConfig{Name: "dead", Retention: 14 * 24 * time.Hour})
	mail := server.AddQueue(pollertest.QueueConfig{Name: "mail", Retention: time.Hour, DeadLetter: dead, MaxReceiveCount: 2})
	dead.Send("x")
	for range 3 {
		mail.Send("x")
	}
	hook := serveHook(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the target got a %s", r.Method) })

	got := execute(t, nil, "check", "--queue", "mail", "--target", hook, "--rate-limit", "2/h")
	for _, want := range []string{"ok: 3 waiting, 0 in flight", "1 in dead (maxReceiveCount 2)", "target        ok", "maxReceiveCount is only 2", "at most 2 messages"} {
		got.expect(t, 0, want, "")
	}
	if n := server.Count("ReceiveMessage"); n > 0 {
		t.Errorf("%d receives", n)
	}
}

func TestEmulatorsQueueURLIsTakenForAQueue(t *testing.T) {
	for _, variable := range []string{"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_SQS"} {
		t.Run(variable, func(t *testing.T) {
			others := os.Getenv("AWS_ENDPOINT_URL")
			server, _ := serveSQS(t, 1)
			endpoint := os.Getenv("AWS_ENDPOINT_URL")
			t.Setenv("AWS_ENDPOINT_URL", others)
			t.Setenv(variable, endpoint)
			url := strings.Replace(endpoint, "127.0.0.1", "localhost", 1) + "/123456789012/out"

			execute(t, nil, "check", "--queue", "orders", "--target", url).expect(t, exitFailure, "the queue does not exist", "the target cannot be reached")
			out := server.AddQueue(pollertest.QueueConfig{Name: "out"})
			if got := execute(t, nil, "run", "--queue", "orders", "--target", url, "--run-max-messages", "1"); out.Len() != 1 {
				t.Errorf("nothing was moved: %s", got.stderr)
			}
		})
	}
}

func TestCheckOfADeadLetterQueueDoesNotAskForAnother(t *testing.T) {
	server, dead := serveSQS(t, 0)
	server.AddQueue(pollertest.QueueConfig{Name: "source", DeadLetter: dead, MaxReceiveCount: 5})
	if got := execute(t, nil, "check", "--queue", dead.Name()); got.code != 0 || strings.Contains(got.stdout, "warning") {
		t.Errorf("exit code %d: %s", got.code, got.stdout)
	}
}

func TestCheckNeedsNoTarget(t *testing.T) {
	serveSQS(t, 0)
	execute(t, nil, "check", "--queue", "orders").expect(t, 0, "target        not set\n  warning       no dead-letter queue", "")
}

func TestCheckFailsForWhatCannotBeReached(t *testing.T) {
	serveSQS(t, 2)
	down := httptest.NewServer(nil)
	down.Close()
	writeRoutes(t, "routes:\n- {queue: orders, target: '"+down.URL+"'}\n- {queue: gone, target: print-and-delete}\n")

	got := execute(t, nil, "check", "--config", "routes.yaml", "--json")
	got.expect(t, exitFailure, "", "poller: orders: the target cannot be reached\npoller: gone: the queue cannot be reached\n")
	r := lastLine[map[string][]checkedRoute](t, got.stdout)["routes"]
	if r[0].Queue.Waiting != 2 || r[0].Target.Error == "" || r[1].Queue.Error == "" || !r[1].Target.Reachable {
		t.Errorf("got %s", got.stdout)
	}
}

func TestCheckSaysWhatOutageTheReceivesCover(t *testing.T) {
	server, dead := serveSQS(t, 0)
	server.AddQueue(pollertest.QueueConfig{Name: "mail", DeadLetter: dead, MaxReceiveCount: 3})
	server.AddQueue(pollertest.QueueConfig{Name: "ample", DeadLetter: dead, MaxReceiveCount: 1000})
	const command = "aws sqs set-queue-attributes --queue-url "
	for args, wants := range map[string][]string{
		"--queue mail":                         {"outage        covers 27.5m; a message can then be 25m late", "set POLLER_RETRY_FOR", "  " + command, "/mail --region us-east-1 --endpoint-url http://127.0.0.1:", dead.ARN()},
		"--queue mail --retry-delay 1m":        {"covers 1.83h"},
		"--queue mail --schedule-interval 10m": {"covers 2.75h"},
		"--queue mail --retry-for 2h":          {"covers 2h", "retries       for 2h; rejecting then needs sqs:SendMessage on orders"},
		"--queue mail --json":                  {`"outage":{"coveredSeconds":1650,"lateSeconds":1500,"advice":"`, `"command":"` + command},
		"--queue ample --retry-for 2h --json":  {`"retryForSeconds":7200,`, `"lateSeconds":900}`},
	} {
		got := execute(t, nil, strings.Fields("check "+args)...)
		for _, want := range wants {
			got.expect(t, 0, want, "")
		}
	}
}
