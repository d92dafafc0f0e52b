package main

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/poller/poller/internal/settings"
)

func TestUnavailableStatusesThatDropTheDefaultsAreWarnedOf(t *testing.T) {
	hook := serveHook(t, answering(http.StatusOK))
	for statuses, want := range map[string]bool{"500": true, "5xx": true, "default,500": false, "429,503": false, "none": false, "": false} {
		serveSQS(t, 1)
		flags := []string{"--queue", "orders", "--target", hook, "--run-max-messages", "1", "--http-unavailable-statuses", statuses}
		run, check := execute(t, nil, append([]string{"run"}, flags...)...), execute(t, nil, append([]string{"check"}, flags...)...)
		if strings.Contains(run.stderr, "leaves out 429") != want || strings.Contains(check.stdout, "leaves out 429") != want || run.code+check.code > 0 {
			t.Errorf("%q: %+v\n%+v", statuses, run, check)
		}
	}
}

func TestDefaultInAListOfStatusesAddsToIt(t *testing.T) {
	vars := targetVars{"HTTP_SUCCESS_STATUSES": "default,409", "HTTP_UNAVAILABLE_STATUSES": "Default, 500", "HTTP_PERMANENT_STATUSES": "403,428-430"}
	r := settings.NewReader(vars.get)
	cfg := readHTTPSettings(r, vars.get)
	if r.Err() != nil || len(cfg.SuccessStatuses) != 101 ||
		!slices.Equal(cfg.UnavailableStatuses, []int{401, 429, 502, 503, 504, 500}) || !slices.Equal(cfg.PermanentStatuses, []int{403, 428, 430}) {
		t.Errorf("got %+v (%v)", cfg, r.Err())
	}
}

func TestEveryEndpointOfATableGetsTheBodyAndThePatterns(t *testing.T) {
	var bodies output
	hook := serveHook(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(&bodies, r.Body)
		_, _ = io.WriteString(w, `{"ok": false}`)
	})
	table := saved(t, "endpoints: {a: {target: '"+hook+"'}, b: {target: '"+hook+"'}}")
	for pattern, want := range map[string]struct{ code, left, warnings int }{"": {0, 0, 1}, `{"ok": [true]}`: {exitMessages, 2, 0}} {
		_, queue := serveSQS(t, 0)
		queue.Send(`{"to": "a"}`)
		queue.Send(`{"to": "b"}`)
		got := execute(t, nil, "run", "--queue", "orders", "--key", "{body.to}", "--http-endpoints", table, "--run-max-messages", "2",
			"--http-body", "[{body.to}]", "--http-success-answer", pattern)
		if got.code != want.code || queue.Len() != want.left || strings.Count(got.stderr, "set POLLER_HTTP_SUCCESS_ANSWER") != want.warnings {
			t.Errorf("%q left %d: %+v", pattern, queue.Len(), got)
		}
	}
	if got := bodies.String(); strings.Count(got, `["a"]`) != 2 || strings.Count(got, `["b"]`) != 2 {
		t.Errorf("the endpoints got %s", got)
	}
}
