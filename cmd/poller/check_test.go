package main

import (
	"net/http"
	"net/http/httptest"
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
