package target_test

import (
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/harness/seeded"
	"github.com/poller/poller/target"
)

type request struct {
	Line, Host, Body string
	Header           http.Header
}

// capture returns a target for cfg, whose URL is a path, and the requests that arrive.
func capture(t *testing.T, cfg target.HTTPConfig) (*target.HTTP, chan request) {
	requests := make(chan request, 10)
	cfg.URL = serve(t, func(_ http.ResponseWriter, r *http.Request) {
		requests <- request{r.Method + " " + r.RequestURI, r.Host, string(must(io.ReadAll(r.Body))), r.Header}
	}) + cfg.URL
	return must(target.NewHTTP(cfg)), requests
}

var described = poller.Message{
	ID: "m1", Body: "é\r\n<b> ", Queue: "orders.fifo", Group: "g", ReceiveCount: 2,
	FirstReceivedAt: time.Date(2026, 1, 2, 4, 4, 5, 6e8, time.FixedZone("", 3600)),
	Attributes: attributes{
		"city": text("Zürich"), "City": text("Bern"), "a b:": text("from SNS"),
		"total": {DataType: new("Number"), StringValue: new("1.5")},
		"photo": {DataType: new("Binary"), BinaryValue: []byte{0}},
	},
	Raw: types.Message{Attributes: map[string]string{"AWSTraceHeader": "Root=1-2-3"}},
}

func TestHTTPSendsTheBodyWithWorkerHeaders(t *testing.T) {
	h, requests := capture(t, target.HTTPConfig{URL: "/hook?b=1&a=2"})
	wantOutcome(t, h.Handle(t.Context(), described), committed)
	got := <-requests
	want := request{"POST /hook?b=1&a=2", got.Host, described.Body, http.Header{
		"Content-Length":               {"8"},
		"Content-Type":                 {"application/json"},
		"User-Agent":                   {"aws-sqsd/1.1"},
		"X-Amzn-Trace-Id":              {"Root=1-2-3"},
		"X-Aws-Sqsd-Attr-A+b%3a":       {"from SNS"},
		"X-Aws-Sqsd-Attr-City":         {"Bern", "Zürich"},
		"X-Aws-Sqsd-Attr-Total":        {"1.5"},
		"X-Aws-Sqsd-First-Received-At": {"2026-01-02T03:04:05Z"},
		"X-Aws-Sqsd-Msgid":             {"m1"},
		"X-Aws-Sqsd-Queue":             {"orders.fifo"},
		"X-Aws-Sqsd-Receive-Count":     {"2"},
		"X-Poller-Group-Id":            {"g"},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestHTTPSendsTheConfiguredRequest(t *testing.T) {
	h, requests := capture(t, target.HTTPConfig{
		Method: "put", ContentType: "text/plain", NoWorkerHeaders: true,
		Headers: map[string]string{"host": "inner.test", "user-agent": "mine", "X-Key": "k"},
	})
	wantOutcome(t, h.Handle(t.Context(), described), committed)
	want := request{"PUT /", "inner.test", described.Body, http.Header{
		"Content-Length": {"8"}, "Content-Type": {"text/plain"}, "User-Agent": {"mine"}, "X-Key": {"k"},
		"X-Amzn-Trace-Id": {"Root=1-2-3"}, "X-Poller-Group-Id": {"g"},
	}}
	if diff := cmp.Diff(want, <-requests); diff != "" {
		t.Error(diff)
	}
}

func TestHTTPTurnsUserinfoIntoBasicAuthentication(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ann" || password != "p@ss" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	h := must(target.NewHTTP(target.HTTPConfig{URL: strings.Replace(url, "//", "//ann:p%40ss@", 1)}))
	wantOutcome(t, h.Handle(t.Context(), order), committed)
}

func TestHTTPDeliversAnyAttributeAsOneHeader(t *testing.T) {
	h, requests := capture(t, target.HTTPConfig{})
	awkward := rapid.OneOf(rapid.StringN(1, -1, -1), rapid.SampledFrom([]string{
		"a\r\nX-Other: 1\r\n\r\nbody", " padded ", "\t", "\x7f", "\u0085", "=?utf-8?q?x?=",
	}))
	check := func(t *rapid.T) {
		name, value := awkward.Draw(t, "name"), awkward.Draw(t, "value")
		if err := h.Handle(t.Context(), poller.Message{Body: "body", Attributes: attributes{name: text(value)}}); err != nil {
			t.Fatal(err)
		}
		got := <-requests
		for _, key := range []string{"Content-Length", "Content-Type", "User-Agent", "X-Aws-Sqsd-Receive-Count"} {
			delete(got.Header, key)
		}
		if len(got.Header) != 1 || got.Body != "body" {
			t.Fatalf("got %q", got)
		}
		for key, values := range got.Header {
			arrived := values[0]
			if strings.HasPrefix(arrived, "=?") {
				arrived = must(new(mime.WordDecoder).Decode(arrived))
			}
			if !strings.HasPrefix(key, "X-Aws-Sqsd-Attr-") || len(values) != 1 || arrived != value {
				t.Fatalf("got %s: %q", key, values)
			}
		}
	}
	seeded.Check(t, check)
}

func TestHTTPOmitsALargeAttributeOnlyIfTheServerRefusesIt(t *testing.T) {
	msg := poller.Message{Body: "body", Attributes: attributes{"big": text(strings.Repeat("x", 20_000)), "small": text("s")}}
	for limit, want := range map[int]struct {
		big     int
		omitted string
	}{64 << 10: {20_000, ""}, 8 << 10: {0, "1"}} {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			big, omitted := len(r.Header.Get("X-Aws-Sqsd-Attr-big")), r.Header.Get("X-Poller-Omitted-Attrs")
			if big != want.big || omitted != want.omitted || r.Header.Get("X-Aws-Sqsd-Attr-small") != "s" {
				t.Errorf("limit %d: the large attribute has %d bytes and %q are omitted", limit, big, omitted)
			}
		}))
		server.Config.MaxHeaderBytes = limit
		server.Start()
		wantOutcome(t, must(target.NewHTTP(target.HTTPConfig{URL: server.URL})).Handle(t.Context(), msg), committed)
		server.Close()
	}
}

func TestHTTPConfiguredHeaderWinsOverAnAttributeInAnyCase(t *testing.T) {
	for _, value := range []string{"m1", "{message.id}"} {
		h, requests := capture(t, target.HTTPConfig{Headers: map[string]string{"X-Aws-Sqsd-Attr-tenant": value}})
		for _, name := range []string{"Tenant", "tenant", "TENANT"} {
			wantOutcome(t, h.Handle(t.Context(), poller.Message{ID: "m1", Attributes: attributes{name: text("the sender's")}}), committed)
			if got := (<-requests).Header.Values("X-Aws-Sqsd-Attr-Tenant"); len(got) != 1 || got[0] != "m1" {
				t.Errorf("with the attribute %s, the header is %q", name, got)
			}
		}
	}
}
