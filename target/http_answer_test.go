package target_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/harness/seeded"
	"github.com/poller/poller/target"
)

// withAnswer is cfg with an endpoint that always gives this answer.
func withAnswer(cfg target.HTTPConfig, status int, body string) target.HTTPConfig {
	cfg.URL, cfg.Transport = "http://127.0.0.1", inMemory(0, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
	return cfg
}

var patterns = target.HTTPConfig{
	SuccessAnswer:     `[{"ok": [true]}, {"error": ["already"]}]`,
	UnavailableAnswer: `{"error": ["busy"]}`,
	PermanentAnswer:   `{"error": ["busy", "bad"]}`,
}

func TestHTTPAnswerDecidesTheOutcome(t *testing.T) {
	padded := func(size int) string { return `{"ok": true}` + strings.Repeat(" ", size-12) }
	for _, c := range []struct {
		status            int
		body, want, cause string
	}{
		{200, `{"ok": true}`, committed, ""},
		{200, "\ufeff{\"ok\": true}\r\n", committed, ""},
		{200, `{"ok": false, "error": "already"}`, committed, ""},
		{200, padded(1 << 20), committed, ""},
		{200, padded(1<<20 + 1), backsOff, "over the 1 MiB"},
		{200, `{"ok": false, "error": "` + private + `"}`, backsOff, "does not match POLLER_HTTP_SUCCESS_ANSWER"},
		{200, `{"ok": "true"}`, backsOff, "does not match"},
		{200, `{"ok": true} ` + private, backsOff, "not JSON"},
		{204, "", backsOff, "not JSON"},
		{200, `{"ok": true, "error": "busy", "echo": "` + private + `"}`, unavailable, "POLLER_HTTP_UNAVAILABLE_ANSWER"},
		{200, `{"ok": true, "error": "bad", "echo": "` + private + `"}`, rejected, "POLLER_HTTP_PERMANENT_ANSWER"},
		{500, `{"ok": true}`, backsOff, "500"},
		{400, `{"error": "busy"}`, unavailable, "400"},
		{400, `{"error": "bad"}`, rejected, "400"},
		{429, `{"error": "bad"}`, unavailable, "429"},
	} {
		t.Run(fmt.Sprintf("%d %.40s", c.status, c.body), func(t *testing.T) {
			cfg := withAnswer(patterns, c.status, c.body)
			wantOutcome(t, must(target.NewHTTP(cfg)).Handle(t.Context(), order), c.want, c.cause)
			err := must(target.NewHTTPBatch(target.HTTPBatchConfig{HTTPConfig: cfg})).Handle(t.Context(), standardBatch("1", "2"))
			wantOutcome(t, errorOf(err, "2"), c.want, c.cause)
		})
	}
}

func TestHTTPSuccessPatternOfAbsenceStillNeedsJSON(t *testing.T) {
	for body, want := range map[string]string{`{}`: committed, `<html>`: backsOff, ``: backsOff, `null`: backsOff, `{"errors": [{"message": "x"}]}`: backsOff} {
		cfg := withAnswer(target.HTTPConfig{SuccessAnswer: `{"errors": {"message": [{"exists": false}]}}`}, 200, body)
		wantOutcome(t, must(target.NewHTTP(cfg)).Handle(t.Context(), order), want)
	}
}

func TestHTTPWarnsOnceOfACommittedAnswerThatReadsAsAFailure(t *testing.T) {
	const listed = `{"errors": [ {"message": "` + private + `"}]}`
	for _, c := range []struct {
		success, body string
		warnings      int
	}{
		{"", `{"ok": false, "error": "` + private + `"}`, 1},
		{"", listed, 1},
		{"", `{"errors": true}`, 1},
		{"", `{"ok": true, "errors": [ ], "cached": false}`, 0},
		{"", `{"errors": false, "items": [{"ok": false}]}`, 0},
		{"", `"ok": false`, 0},
		{`{"ok": [false]}`, `{"ok": false}`, 0},
		{`{"errors": [{"exists": false}]}`, listed, 1},
	} {
		var log strings.Builder
		h := must(target.NewHTTP(withAnswer(target.HTTPConfig{SuccessAnswer: c.success, Logger: slog.New(slog.NewTextHandler(&log, nil))}, 200, c.body)))
		for range 3 {
			wantOutcome(t, h.Handle(t.Context(), order), committed)
		}
		if strings.Count(log.String(), "POLLER_HTTP_SUCCESS_ANSWER") != c.warnings || strings.Contains(log.String(), private) {
			t.Errorf("%s: want %d warnings that quote nothing, got %s", c.body, c.warnings, &log)
		}
	}
}

func TestHTTPBatchFindsTheRowThatAPermanentAnswerIsAbout(t *testing.T) {
	var loaded []string
	cfg := patterns
	cfg.URL, cfg.Body = "http://127.0.0.1", "{\n\"n\": {body},\n\"id\": {message.id}}"
	cfg.Transport = inMemory(0, func(w http.ResponseWriter, r *http.Request) {
		if body := string(must(io.ReadAll(r.Body))); strings.Contains(body, "3") {
			_, _ = io.WriteString(w, `{"error": "bad"}`)
		} else {
			loaded = append(loaded, strings.Fields(body)...)
			_, _ = io.WriteString(w, `{"ok": true}`)
		}
	})
	err := must(target.NewHTTPBatch(target.HTTPBatchConfig{HTTPConfig: cfg, Lines: true})).Handle(t.Context(), standardBatch("1", "text", "3", "4"))
	for id, want := range map[string]string{"1": committed, "text": rejected, "3": rejected, "4": committed} {
		wantOutcome(t, errorOf(err, id), want)
	}
	if want := []string{`{"n":1,"id":"1"}`, `{"n":4,"id":"4"}`}; !slices.Equal(loaded, want) {
		t.Errorf("loaded %q, want %q", loaded, want)
	}
}

func TestHTTPSignsTheBodyThatItSends(t *testing.T) {
	var bodies []string
	h := must(target.NewHTTP(target.HTTPConfig{
		URL: "http://127.0.0.1", Body: "text=new:+{body.name}", SigningKey: signingKey("a"), SigV4: "lambda", AWS: awsAt(t, nil),
		Headers: map[string]string{"content-type": "application/x-www-form-urlencoded"},
		Transport: inMemory(0, func(_ http.ResponseWriter, r *http.Request) {
			body := must(io.ReadAll(r.Body))
			bodies = append(bodies, string(body))
			if err := verify(signingKey("a"), string(body), r.Header); err != nil || r.Header.Get("X-Amz-Content-Sha256") != fmt.Sprintf("%x", sha256.Sum256(body)) {
				t.Errorf("a signature is not of %s: %v", body, err)
			}
		}),
	}))
	wantOutcome(t, h.Handle(t.Context(), poller.Message{ID: "m1", Body: `{"name": "a&b=c"}`}), committed)
	wantOutcome(t, h.Handle(t.Context(), order), rejected, "{body.name}")
	if want := []string{"text=new:+a%26b%3Dc"}; !slices.Equal(bodies, want) {
		t.Errorf("sent %q, want %q", bodies, want)
	}
}

func TestNewHTTPRefusesABadPatternOrBodyByItsPlace(t *testing.T) {
	for _, c := range []struct {
		cfg          target.HTTPConfig
		field, cause string
	}{
		{target.HTTPConfig{SuccessAnswer: `{"ok": true}`}, "SuccessAnswer", "at ok: put the value in a list"},
		{target.HTTPConfig{SuccessAnswer: `{}`}, "SuccessAnswer", "SuccessAnswer: {} names no field"},
		{target.HTTPConfig{UnavailableAnswer: `["busy"]`}, "UnavailableAnswer", "a pattern is a JSON object"},
		{target.HTTPConfig{PermanentAnswer: `{"a": [1]`}, "PermanentAnswer", "line 1, column 9"},
		{target.HTTPConfig{Body: `{"a": {body.a}`}, "Body", "not JSON"},
		{target.HTTPConfig{Body: `{"a": "{secret:key}"}`}, "Body", "send it in a header"},
	} {
		_, err := target.NewHTTP(withAnswer(c.cfg, 200, ""))
		wantBadFields(t, err, c.field)
		wantOutcome(t, err, backsOff, c.cause)
	}
}

// checkAnswer holds any pattern and any answer to the rule that only JSON commits.
func checkAnswer(ctx context.Context, t failer, pattern, body string) {
	h, err := target.NewHTTP(withAnswer(target.HTTPConfig{SuccessAnswer: pattern, Logger: slog.New(slog.DiscardHandler)}, 200, body))
	if err != nil || pattern == "" {
		return
	}
	if err := h.Handle(ctx, order); err == nil && !json.Valid([]byte(strings.TrimPrefix(body, "\ufeff"))) {
		t.Fatalf("%s took %q", pattern, body)
	} else if err != nil && (outcome(err) != backsOff || strings.Contains(err.Error(), private)) {
		t.Fatalf("%s with %q gave %v", pattern, body, err)
	}
}

func TestHTTPCommitsNoAnswerThatIsCutShort(t *testing.T) {
	const whole = `{"ok": true, "errors": [], "echo": {"a": ["` + private + `"]}}`
	seeded.Check(t, func(t *rapid.T) {
		pattern := rapid.SampledFrom([]string{`{"ok": [true]}`, `{"error": [{"exists": false}]}`, `{"$or": [{"ok": [true]}, {"a": [1]}]}`}).Draw(t, "pattern")
		checkAnswer(t.Context(), t, pattern, whole[:rapid.IntRange(0, len(whole)).Draw(t, "length")])
	})
}

func FuzzHTTPAnswer(f *testing.F) {
	f.Add(`[{"ok": [true]}, {"errors.message": [{"exists": false}]}]`, `{"ok": false, "errors": [{"message": "s3cr3t"}]}`)
	f.Fuzz(func(t *testing.T, pattern, body string) { checkAnswer(t.Context(), t, pattern, body) })
}
