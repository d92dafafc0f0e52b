package target_test

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/harness/seeded"
	"github.com/poller/poller/target"
)

type failer interface{ Fatalf(string, ...any) }

// checkHeaders sends a configured header with a message's value in it, and gets a Retry-After.
func checkHeaders(ctx context.Context, t failer, name, template, value, retryAfter string) {
	transport := inMemory(0, func(w http.ResponseWriter, r *http.Request) {
		for name, values := range r.Header {
			if strings.ContainsAny(name, " :\r\n") || strings.ContainsFunc(strings.Join(values, ""), func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
				t.Fatalf("sent %q: %q", name, values)
			}
		}
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(http.StatusTooManyRequests)
	})
	h, err := target.NewHTTP(target.HTTPConfig{URL: "http://127.0.0.1", Transport: transport, Headers: map[string]string{name: template}})
	if err != nil {
		return
	}
	attrs := attributes{"v": text(value), value: text(value), "traceparent": text(value)}
	if err = h.Handle(ctx, poller.Message{ID: value, Group: value, Body: value, Attributes: attrs}); err == nil {
		t.Fatalf("a 429 was committed")
	}
	if found := delayText.FindStringSubmatch(err.Error()); found != nil {
		if delay := must(time.ParseDuration(found[1])); delay < time.Second || delay > 12*time.Hour {
			t.Fatalf("Retry-After %q gave %v", retryAfter, delay)
		}
	}
}

var delayText = regexp.MustCompile(`; retry after (\S+)$`)

func TestHTTPSendsOnlyWellFormedHeadersAndWaitsWithinSQSsRange(t *testing.T) {
	of := func(pieces ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 4), func(p []string) string { return strings.Join(p, "") })
	}
	seeded.Check(t, func(t *rapid.T) {
		checkHeaders(t.Context(), t, of("X", "-", "a").Draw(t, "name"),
			of("{attr.v}", "{message.id}", `["`, `"]`, " ", "x").Draw(t, "template"),
			of("\r\n", "X: 1", " ", "\x00", "\x7f", "é", `"`).Draw(t, "value"),
			of("0", "1", "999999", ".", "e", "-", "Inf").Draw(t, "Retry-After"))
	})
}

func FuzzHTTPHeaders(f *testing.F) {
	f.Add("X-Key", "a {attr.v}", "\r\nX: 1", "120.0")
	f.Add("host", `{"a": "{body.v}"}`, `{"v": "\n"}`, "Mon, 02 Jan 2006 15:05:30 GMT")
	f.Fuzz(func(t *testing.T, name, template, value, retryAfter string) {
		checkHeaders(t.Context(), t, name, template, value, retryAfter)
	})
}
