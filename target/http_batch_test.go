package target_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/harness/seeded"
	"github.com/poller/poller/target"
)

// A loader answers each batch with a status, and keeps the requests.
type loader struct {
	status   func(body string) int // nil for 200
	requests []request
	loaded   []string // of the arrays that it accepted
}

func (l *loader) target(cfg target.HTTPBatchConfig) *target.HTTPBatch {
	cfg.URL = "http://127.0.0.1/" + private
	cfg.Transport = inMemory(0, func(w http.ResponseWriter, r *http.Request) {
		body := string(must(io.ReadAll(r.Body)))
		l.requests = append(l.requests, request{Body: body, Header: r.Header})
		if l.status != nil && l.status(body) != http.StatusOK {
			w.WriteHeader(l.status(body))
			return
		}
		var rows []string
		_ = json.Unmarshal([]byte(body), &rows)
		l.loaded = append(l.loaded, rows...)
	})
	return must(target.NewHTTPBatch(cfg))
}

func withBodies(bodies ...string) []poller.Message {
	msgs := make([]poller.Message, len(bodies))
	for i, body := range bodies {
		msgs[i] = poller.Message{ID: fmt.Sprint(i), Body: body, Group: "g", Queue: "in", Attributes: described.Attributes}
	}
	return msgs
}

func TestHTTPBatchSendsWhatFitsItsFormatAndRejectsTheRest(t *testing.T) {
	msgs := withBodies(`{"a": 1.0}`, "[\r\n \"<é>\"\n]\n", private+",2\r\n", `1],[2`, `"s"`)
	for _, c := range []struct {
		lines                       bool
		contentType, wantType, want string
		rejected                    []string
	}{
		{false, "", "application/json", "[{\"a\": 1.0},[\r\n \"<é>\"\n]\n,\"s\"]", []string{"2", "3"}},
		{true, "", "application/x-ndjson", "{\"a\": 1.0}\n[\"<é>\"]\n\"s\"\n", []string{"2", "3"}},
		{true, "text/csv", "text/csv", "{\"a\": 1.0}\n" + private + ",2\n1],[2\n\"s\"\n", []string{"1"}},
	} {
		var l loader
		err := l.target(target.HTTPBatchConfig{Lines: c.lines, HTTPConfig: target.HTTPConfig{ContentType: c.contentType}}).Handle(t.Context(), msgs)
		for _, msg := range msgs {
			if slices.Contains(c.rejected, msg.ID) {
				wantOutcome(t, errorOf(err, msg.ID), rejected, "the body")
			} else {
				wantOutcome(t, errorOf(err, msg.ID), committed)
			}
		}
		if len(l.requests) != 1 || l.requests[0].Body != c.want || len(l.requests[0].Header) != 2 {
			t.Fatalf("got %q, want %q with no message's headers", l.requests, c.want)
		}
		wantHeaders(t, l.requests[0].Header, map[string]string{"Content-Type": c.wantType, "User-Agent": "poller"})
	}
}

func TestHTTPBatchSendsNoEmptyRequest(t *testing.T) {
	var l loader
	wantOutcome(t, errorOf(l.target(target.HTTPBatchConfig{}).Handle(t.Context(), withBodies(private)), "0"), rejected)
	if len(l.requests) > 0 {
		t.Errorf("sent %q", l.requests)
	}
}

func TestHTTPBatchFailsWholeUnlessItsContentIsBlamed(t *testing.T) {
	for status, want := range map[int]string{404: backsOff, 500: backsOff, 429: unavailable, 503: unavailable} {
		l := loader{status: func(string) int { return status }}
		err := l.target(target.HTTPBatchConfig{}).Handle(t.Context(), withBodies("1", "2", "3"))
		for _, id := range []string{"0", "1", "2"} {
			wantOutcome(t, errorOf(err, id), want, fmt.Sprint(status))
		}
		if len(l.requests) != 1 {
			t.Errorf("%d requests after a %d", len(l.requests), status)
		}
	}
}

func TestHTTPBatchFindsTheMessageAtFaultInFewRequests(t *testing.T) {
	for _, c := range []struct {
		status    int
		bad, want string
	}{{400, `"bad"`, backsOff}, {409, `"bad"`, rejected}, {413, `"bad` + strings.Repeat("d", 30_000) + `"`, backsOff}} {
		bodies := slices.Repeat([]string{`"good"`}, 10_000)
		bodies[3333] = c.bad
		l := loader{status: func(body string) int {
			if c.status == 413 && len(body) > 20_000 || strings.Contains(body, "bad") {
				return c.status
			}
			return http.StatusOK
		}}
		err := l.target(target.HTTPBatchConfig{HTTPConfig: target.HTTPConfig{PermanentStatuses: []int{409}}}).Handle(t.Context(), withBodies(bodies...))
		wantOutcome(t, errorOf(err, "3333"), c.want, fmt.Sprint(c.status))
		t.Logf("status %d: %d requests", c.status, len(l.requests))
		if len(l.loaded) != 9_999 || len(l.requests) > 50 {
			t.Errorf("status %d: loaded %d in %d requests", c.status, len(l.loaded), len(l.requests))
		}
	}
}

func TestHTTPBatchCommitsJustWhatWasLoadedAndKeepsEachGroupInOrder(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var ids []string
		for i, group := range rapid.SliceOfN(rapid.SampledFrom([]string{"A", "B", "C"}), 1, 10).Draw(t, "groups") {
			ids = append(ids, fmt.Sprint(group, i, rapid.SampledFrom([]string{"", "", "", "", "bad", "text"}).Draw(t, "fault")))
		}
		msgs, limit := fifoBatch(ids...), rapid.IntRange(12, 100).Draw(t, "limit")
		var want []string
		stopped := map[string]bool{}
		for i, msg := range msgs {
			if !strings.HasSuffix(msg.ID, "text") {
				msgs[i].Body = `"` + msg.ID + `"`
			}
			if stopped[msg.Group] = stopped[msg.Group] || len(msg.ID) > 2; !stopped[msg.Group] {
				want = append(want, msg.ID)
			}
		}
		l := loader{status: func(body string) int {
			switch {
			case len(body) > limit:
				return http.StatusRequestEntityTooLarge
			case strings.Contains(body, "bad"):
				return http.StatusUnprocessableEntity
			}
			return http.StatusOK
		}}
		err := l.target(target.HTTPBatchConfig{}).Handle(t.Context(), msgs)
		commits := slices.DeleteFunc(ids, func(id string) bool { return errorOf(err, id) != nil })
		if !slices.Equal(l.loaded, want) || !slices.Equal(commits, want) {
			t.Fatalf("loaded %v and committed %v, want %v", l.loaded, commits, want)
		}
	})
}

func TestHTTPBatchIsSignedUnderAnIDOfItsMessages(t *testing.T) {
	var l loader
	b := l.target(target.HTTPBatchConfig{HTTPConfig: target.HTTPConfig{SigningKey: signingKey("a")}})
	msgs := withBodies("1", "2", "3")
	var ids []string
	for i, batch := range [][]poller.Message{msgs, msgs, msgs[:2]} {
		wantOutcome(t, b.Handle(t.Context(), batch), committed)
		if err := verify(signingKey("a"), l.requests[i].Body, l.requests[i].Header); err != nil {
			t.Error(err)
		}
		ids = append(ids, l.requests[i].Header.Get("Webhook-Id"))
	}
	if ids[0] != ids[1] || ids[0] == ids[2] {
		t.Errorf("ids %v, want the same only for the same messages", ids)
	}
}

func TestNewHTTPBatchRefusesWhatNeedsOneMessage(t *testing.T) {
	_, err := target.NewHTTPBatch(target.HTTPBatchConfig{HTTPConfig: target.HTTPConfig{
		URL: "http://127.0.0.1/{body.id}", Headers: map[string]string{"A": "{message.id}"}, TaskPaths: []string{"/a"}, Method: "HEAD",
	}})
	wantBadFields(t, err, "URL", "Headers", "TaskPaths", "Method")

	_, err = target.NewHTTPBatch(target.HTTPBatchConfig{HTTPConfig: target.HTTPConfig{
		URL: "http://127.0.0.1", ContentType: `application/json; id="{message.id}"`,
	}})
	wantBadFields(t, err, "ContentType")
}
