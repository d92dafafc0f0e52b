package target_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/poller/poller"
	"github.com/poller/poller/target"
)

func wantHeaders(t *testing.T, got http.Header, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if got.Get(name) != value {
			t.Errorf("%s is %q, want %q", name, got.Get(name), value)
		}
	}
}

func TestHTTPFillsPlaceholdersFromEachMessage(t *testing.T) {
	h, requests := capture(t, target.HTTPConfig{
		URL:     "/orders/{body.order.id}?tenant={attr.tenant}",
		Headers: map[string]string{"Idempotency-Key": "{message.id}", "X-Note": "by {attr.tenant}", "X-Json": `{"a.b": {"id": 1}}`},
	})
	for _, c := range []struct{ id, body, tenant, line, note string }{
		{"m1", `{"order":{"id":7}}`, "acme", "POST /orders/7?tenant=acme", "by acme"},
		{"m2", `{"order":{"id":"a/b"}}`, "&\r\nX: 1", "POST /orders/a%2Fb?tenant=%26%0D%0AX%3A%201", "by =?utf-8?b?Jg0KWDogMQ==?="},
	} {
		wantOutcome(t, h.Handle(t.Context(), poller.Message{ID: c.id, Body: c.body, Attributes: attributes{"tenant": text(c.tenant)}}), committed)
		got := <-requests
		if got.Line != c.line || got.Body != c.body {
			t.Errorf("got %s with %s, want %s", got.Line, got.Body, c.line)
		}
		wantHeaders(t, got.Header, map[string]string{"Idempotency-Key": c.id, "X-Note": c.note, "X-Json": `{"a.b": {"id": 1}}`})
	}
}

func TestHTTPRejectsAMessageThatLacksAField(t *testing.T) {
	for _, cfg := range []target.HTTPConfig{{URL: "/{body.card}/{body.id}"}, {Headers: map[string]string{"X-Id": "{body.card}{body.id}"}}} {
		h, requests := capture(t, cfg)
		wantOutcome(t, h.Handle(t.Context(), order), rejected, "{body.id}")
		if len(requests) > 0 {
			t.Error("a request went out")
		}
	}
}

func TestHTTPKeepsTheSecretAndTheMessageFromFillingEachOther(t *testing.T) {
	_, awsCfg := newVault(t, "{message.id}")
	h, requests := capture(t, target.HTTPConfig{Secret: "token", AWS: awsCfg, Headers: map[string]string{"X-Key": "{secret} {attr.a}"}})
	wantOutcome(t, h.Handle(t.Context(), poller.Message{ID: "m1", Attributes: attributes{"a": text("{secret}")}}), committed)
	wantHeaders(t, (<-requests).Header, map[string]string{"X-Key": "{message.id} {secret}"})
}

func TestHTTPPassesOnTheTraceContext(t *testing.T) {
	const parent, state = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01", "a=1, b=2"
	h, requests := capture(t, target.HTTPConfig{NoWorkerHeaders: true})
	for sent, want := range map[string]string{state: state, "a=1\r\nX: 1": "", strings.Repeat("a", 2000): ""} {
		wantOutcome(t, h.Handle(t.Context(), poller.Message{Attributes: attributes{"traceparent": text(parent), "tracestate": text(sent)}}), committed)
		wantHeaders(t, (<-requests).Header, map[string]string{"traceparent": parent, "tracestate": want})
	}
}

func periodicTask(path string) poller.Message {
	return poller.Message{Body: "elasticbeanstalk scheduled job", Attributes: attributes{
		"beanstalk.sqsd.path": text(path), "beanstalk.sqsd.task_name": text("backup"), "beanstalk.sqsd.scheduled_time": text("2026-01-02 03:04:00 UTC"),
	}}
}

func TestHTTPSendsAPeriodicTaskOnlyToAListedPath(t *testing.T) {
	unasked, requests := capture(t, target.HTTPConfig{URL: "/work"})
	wantOutcome(t, unasked.Handle(t.Context(), periodicTask("/backup")), rejected, "POLLER_HTTP_TASK_PATHS")
	if len(requests) > 0 {
		t.Fatal("a request went out")
	}

	h, requests := capture(t, target.HTTPConfig{URL: "/work/{body.id}?a=1", TaskPaths: []string{"/backup"}})
	for _, path := range []string{"/" + private, "/backup/../admin", "/backup?all=1", "backup"} {
		wantOutcome(t, h.Handle(t.Context(), periodicTask(path)), rejected, "POLLER_HTTP_TASK_PATHS")
	}
	wantOutcome(t, h.Handle(t.Context(), periodicTask("/backup")), committed)
	got := <-requests
	if got.Line != "POST /backup" || len(requests) > 0 {
		t.Errorf("got %s and %d more", got.Line, len(requests))
	}
	wantHeaders(t, got.Header, map[string]string{"X-Aws-Sqsd-Taskname": "backup", "X-Aws-Sqsd-Scheduled-At": "2026-01-02T03:04:00Z"})
}

func TestHTTPWithoutWorkerHeadersKnowsNoPeriodicTasks(t *testing.T) {
	h, requests := capture(t, target.HTTPConfig{URL: "/archive", NoWorkerHeaders: true})
	wantOutcome(t, h.Handle(t.Context(), periodicTask("/backup")), committed)
	if got := <-requests; got.Line != "POST /archive" {
		t.Errorf("got %s", got.Line)
	}
}

func TestHTTPEscapesFieldsInAHeaderThatOnlyItsSecretMakesJSON(t *testing.T) {
	_, awsCfg := newVault(t, `{"account": 42}`)
	h, requests := capture(t, target.HTTPConfig{
		Secret: "api", AWS: awsCfg, Headers: map[string]string{"X-Arg": `{"account": {secret:account}, "note": "{attr.note}"}`},
	})
	wantOutcome(t, h.Handle(t.Context(), poller.Message{Attributes: attributes{"note": text(`", "account": "7`)}}), committed)
	if got := (<-requests).Header.Get("X-Arg"); got != `{"account": 42, "note": "\", \"account\": \"7"}` {
		t.Errorf("the header is %s", got)
	}
}
