package target_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/target"
)

var order = poller.Message{ID: "m1", Body: `{"card":"` + private + `"}`, Queue: "orders", ReceiveCount: 1}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestHTTPStatusDecidesTheOutcome(t *testing.T) {
	custom := target.HTTPConfig{SuccessStatuses: []int{200, 409}, PermanentStatuses: []int{403, 422}}
	for _, c := range []struct {
		cfg      target.HTTPConfig
		want     string
		statuses []int
	}{
		{want: committed, statuses: []int{200, 202, 204, 299}},
		{want: backsOff, statuses: []int{301, 302, 303, 307, 308, 400, 404, 422, 431, 500}},
		{want: unavailable, statuses: []int{401, 403, 429, 502, 503, 504}},
		{custom, committed, []int{200, 409}},
		{custom, backsOff, []int{202}},
		{custom, rejected, []int{403, 422}},
		{custom, unavailable, []int{401, 503}},
		{target.HTTPConfig{UnavailableStatuses: []int{}}, backsOff, []int{503}},
	} {
		for _, status := range c.statuses {
			t.Run(fmt.Sprint(status, " ", c.want), func(t *testing.T) {
				var requests atomic.Int32
				url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
					requests.Add(1)
					w.Header().Set("Location", "/"+private)
					http.Error(w, private, status)
				})
				c.cfg.URL = strings.Replace(url, "//", "//user:"+private+"@", 1) + "/" + private + "?key=" + private
				wantOutcome(t, must(target.NewHTTP(c.cfg)).Handle(t.Context(), order), c.want, fmt.Sprint(status))
				if n := requests.Load(); n != 1 {
					t.Errorf("%d requests, want 1", n)
				}
			})
		}
	}
}

func TestHTTPHonoursRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"120":                           2 * time.Minute,
		"120.0":                         2 * time.Minute,
		"1.5":                           1500 * time.Millisecond,
		"NaN":                           0,
		"0":                             time.Second,
		"86400":                         12 * time.Hour,
		"99999999999999999999":          0,
		"2592000":                       0,
		"1136214330":                    90 * time.Second,
		"1136214330500":                 90500 * time.Millisecond,
		"1136214000":                    time.Second,
		"1000000000":                    0,
		"4102444800":                    0,
		"Fri, 01 Jan 2100 00:00:00 GMT": 0,
		"Mon, 02 Jan 2006 15:05:30 GMT": 90 * time.Second,
		"Mon, 02 Jan 2006 15:00:00 GMT": time.Second,
		"-5":                            0,
		private:                         0,
	} {
		for status, class := range map[int]string{429: unavailable, 500: backsOff} {
			url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Date", "Mon, 02 Jan 2006 15:04:00 GMT")
				w.Header().Set("Retry-After", value)
				w.WriteHeader(status)
			})
			err := must(target.NewHTTP(target.HTTPConfig{URL: url})).Handle(t.Context(), order)
			wantOutcome(t, err, class)
			if want > 0 && !errors.Is(err, poller.RetryAfter(want)) || want == 0 && strings.Contains(err.Error(), "retry after") {
				t.Errorf("Retry-After %q gave %v, want a delay of %v", value, err, want)
			}
		}
	}
}

func TestHTTPBrokenAnswerIsUnavailableAndNotReplayed(t *testing.T) {
	for name, cfg := range map[string]target.HTTPConfig{
		"POST":            {},
		"GET":             {Method: "get"},
		"idempotency key": {Headers: map[string]string{"idempotency-key": "k"}},
	} {
		for _, answer := range []string{private + " is not HTTP\r\n\r\n", "HTTP/1.1 200 OK\r\n" + private + "\r\n\r\n"} {
			t.Run(name, func(t *testing.T) {
				var requests atomic.Int32
				cfg.URL = serve(t, func(w http.ResponseWriter, r *http.Request) {
					_, _ = io.Copy(io.Discard, r.Body)
					if requests.Add(1) == 2 { // on a kept connection, where net/http replays
						conn, _, _ := http.NewResponseController(w).Hijack()
						_, _ = io.WriteString(conn, answer)
						conn.Close()
					}
				}) + "/" + private
				h := must(target.NewHTTP(cfg))
				wantOutcome(t, h.Handle(t.Context(), order), committed)
				wantOutcome(t, h.Handle(t.Context(), order), unavailable)
				if n := requests.Load(); n != 2 {
					t.Errorf("%d requests for 2 calls", n)
				}
			})
		}
	}
}

func TestHTTPCanceledCallDoesNotBlameTheEndpoint(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		<-r.Context().Done()
	})
	wantOutcome(t, must(target.NewHTTP(target.HTTPConfig{URL: url})).Handle(ctx, order), backsOff, "canceled")
}

func TestHTTPKeepsAConnectionForEachConcurrentCall(t *testing.T) {
	const calls = 150
	var arrived sync.WaitGroup
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		arrived.Done()
		arrived.Wait()
		_, _ = w.Write(make([]byte, 10_000))
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	h := must(target.NewHTTP(target.HTTPConfig{URL: server.URL}))
	for range 2 {
		arrived.Add(calls)
		var done sync.WaitGroup
		for range calls {
			done.Go(func() { wantOutcome(t, h.Handle(t.Context(), order), committed) })
		}
		done.Wait()
	}
	if n := connections.Load(); n != calls {
		t.Errorf("%d connections for two rounds of %d calls", n, calls)
	}
}

func TestHTTPCommitsDespiteAnEndlessAnswer(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for chunk := make([]byte, 4096); ; {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	})
	wantOutcome(t, must(target.NewHTTP(target.HTTPConfig{URL: url})).Handle(t.Context(), order), committed)
}

func TestHTTPProbeConnectsAndSendsNothing(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("got a request") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	url := server.URL + "/" + private
	trusting := must(target.NewHTTP(target.HTTPConfig{URL: url, Transport: server.Client().Transport}))
	wary := must(target.NewHTTP(target.HTTPConfig{URL: url}))

	wantOutcome(t, trusting.Probe(t.Context()), committed)
	wantOutcome(t, wary.Probe(t.Context()), backsOff, "certificate")
	wantOutcome(t, wary.Handle(t.Context(), order), unavailable, "certificate")
	server.Close()
	wantOutcome(t, trusting.Probe(t.Context()), backsOff, "refused")
	wantOutcome(t, trusting.Handle(t.Context(), order), unavailable, "refused")
}

func TestNewHTTPNamesEachBadField(t *testing.T) {
	const url = "http://127.0.0.1"
	type headers = map[string]string
	for field, configs := range map[string][]target.HTTPConfig{
		"URL":       {{}, {URL: "ftp://" + private}, {URL: "http://a b/" + private}, {URL: url + ":99999"}, {URL: url + "?a=b " + private}, {URL: url + "/" + private + "/{bdy.id}"}, {URL: url + "{attr.a}"}},
		"TaskPaths": {{URL: url, TaskPaths: []string{"backup"}}, {URL: url, TaskPaths: []string{"/tasks/*"}}, {URL: url, TaskPaths: []string{"/a"}, NoWorkerHeaders: true}},
		"SigningKey": {
			{URL: url, SigningKey: "whsec_"},
			{URL: url, SigningKey: ","},
			{URL: url, SigningKey: signingKey("a") + " " + private},
			{URL: url, SigningKey: "{secret.key}", Secret: "keys"},
			{URL: url, SigningKey: signingKey("a"), Headers: headers{"webhook-signature": private}},
		},
		"OAuthTokenURL": {
			{URL: url, OAuthScopes: []string{"read"}},
			{URL: url, OAuthTokenURL: private, OAuthClientID: "a", OAuthClientSecret: private},
			{URL: url, OAuthTokenURL: "http://a:" + private + "@127.0.0.1", OAuthClientID: "a", OAuthClientSecret: private},
			{URL: url, OAuthTokenURL: url, OAuthClientID: "a", OAuthClientSecret: private, Headers: headers{"authorization": private}},
		},
		"OAuthClientID":     {{URL: url, OAuthTokenURL: url, OAuthClientSecret: private}},
		"OAuthClientSecret": {{URL: url, OAuthTokenURL: url, OAuthClientID: "a"}, {URL: url, OAuthTokenURL: url, OAuthClientID: "a", OAuthClientSecret: "{Secret:b}"}},
		"Method":            {{URL: url, Method: "HEAD"}},
		"ContentType":       {{URL: url, ContentType: "json"}},
		"Headers": {
			{URL: url, Headers: headers{"Bearer " + private: ""}},
			{URL: url, Headers: headers{"A": private + "\r\nB: c"}},
			{URL: url, Headers: headers{"A": private + " {msg.id}"}},
			{URL: url, Headers: headers{"host": "{attr.host}"}},
			{URL: url, Headers: headers{"content-length": "1"}},
			{URL: url, Headers: headers{"a": "1", "A": "2"}},
			{URL: url, Headers: headers{"A": "{secret.key}"}, Secret: "token"},
		},
		"Secret": {
			{URL: url, Headers: headers{"A": "{secret}"}},
			{URL: url, Headers: headers{"A": "{secret}"}, Secret: "Bearer " + private},
			{URL: url, Headers: headers{"A": "{secret}"}, Secret: "no-region"},
			{URL: url, Secret: "unused"},
			{URL: url, SigningKey: "{secret:key}"},
			{URL: url, OAuthTokenURL: url, OAuthClientID: "a", OAuthClientSecret: "{secret}"},
		},
		"SigV4":             {{URL: url, SigV4: "s3"}, {URL: url, SigV4: "lambda"}, {URL: "http://a:" + private + "@127.0.0.1", SigV4: "lambda"}},
		"SuccessStatuses":   {{URL: url, SuccessStatuses: []int{99}}},
		"PermanentStatuses": {{URL: url, SuccessStatuses: []int{404}, PermanentStatuses: []int{404}}},
	} {
		for _, cfg := range configs {
			_, err := target.NewHTTP(cfg)
			wantBadFields(t, err, field)
		}
	}
	_, err := target.NewHTTP(target.HTTPConfig{Method: "?"})
	wantBadFields(t, err, "URL", "Method")
}

// BenchmarkHTTP sets the target beside a bare POST to the same server.
func BenchmarkHTTP(b *testing.B) {
	url := serve(b, func(http.ResponseWriter, *http.Request) {})
	msg := order
	msg.FirstReceivedAt = time.Now()
	b.Run("target", func(b *testing.B) {
		h := must(target.NewHTTP(target.HTTPConfig{URL: url}))
		b.ReportAllocs()
		for b.Loop() {
			if err := h.Handle(b.Context(), msg); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("bare", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			req := must(http.NewRequestWithContext(b.Context(), http.MethodPost, url, strings.NewReader(msg.Body)))
			req.Header.Set("Content-Type", "application/json")
			resp, err := http.DefaultClient.Do(req)
			if err != nil {
				b.Fatal(err)
			}
			resp.Body.Close()
		}
	})
}
