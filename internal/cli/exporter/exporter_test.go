package exporter_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/cli/exporter"
	"github.com/poller/poller/pollertest"
)

func TestAScrapeShowsEachFigureOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := pollertest.New(pollertest.Config{Latency: 10 * time.Millisecond})
		orders, mail := server.AddQueue(pollertest.QueueConfig{Name: "orders.fifo"}), server.AddQueue(pollertest.QueueConfig{Name: "mail"})
		for _, body := range []string{"a", "b", "c", "bad"} {
			orders.SendGroup(body, body)
		}
		for range 30 {
			mail.Send("letter")
		}
		p, err := poller.New(poller.Config{SQS: server, Logger: slog.New(slog.DiscardHandler), Routes: []poller.Route{
			{Name: "shop", Queue: "orders.fifo", RetryDelay: 10 * time.Minute, Handler: func(_ context.Context, m poller.Message) error {
				if time.Sleep(300 * time.Millisecond); m.Body == "bad" {
					return errors.New("no")
				}
				return nil
			}},
			{Queue: "mail", Handler: func(context.Context, poller.Message) error { return poller.Unavailable(nil) }},
		}})
		if err != nil {
			t.Fatal(err)
		}
		monitor, handler := exporter.New()
		var serving sync.WaitGroup
		t.Cleanup(serving.Wait)
		serving.Go(func() { _, _ = p.Serve(monitor.Context(t.Context())) })

		// The second scrape follows the minute's own collection.
		for _, wait := range []time.Duration{50 * time.Second, 30 * time.Second} {
			time.Sleep(wait)
			if code, body := get(t, handler, "/healthz"); code != http.StatusOK {
				t.Errorf("/healthz: %d %s", code, body)
			}
			_, body := get(t, handler, "/metrics")
			for _, want := range []string{
				`poller_messages_total{outcome="succeeded",queue="orders.fifo",route="shop"} 3`,
				`poller_messages_total{outcome="failed",queue="orders.fifo",route="shop"} 1`,
				`poller_messages_total{outcome="succeeded",queue="mail",route="mail"} 0`,
				`poller_sqs_requests_total{kind="delete",queue="orders.fifo",route="shop"} 1`,
				`poller_sqs_requests_saved_total{queue="orders.fifo",route="shop"} 2`,
				`poller_call_duration_seconds_bucket{queue="orders.fifo",route="shop",le="0.25"} 0`,
				`poller_call_duration_seconds_bucket{queue="orders.fifo",route="shop",le="0.5"} 4`,
				`poller_message_age_seconds_bucket{queue="orders.fifo",route="shop",le="0.5"} 3`,
				`poller_fifo_group_latency_seconds_count{queue="orders.fifo",route="shop"} 4`,
				`poller_learned_rate{queue="orders.fifo",route="shop"} 0`,
				`poller_target_health{queue="orders.fifo",route="shop",state="healthy"} 1`,
				`poller_target_health{queue="mail",route="mail",state="down"} 1`,
				`poller_target_health{queue="mail",route="mail",state="healthy"} 0`,
			} {
				if !strings.Contains(body, want+"\n") {
					t.Errorf("/metrics lacks %s", want)
				}
			}
			if problems, err := promlint.New(strings.NewReader(body)).Lint(); err != nil || len(problems) > 0 {
				t.Errorf("promlint: %v, %v", problems, err)
			}
		}
	})
}

func TestAScrapeAndTheLogSayWhyMessagesAreLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := pollertest.New(pollertest.Config{Latency: 10 * time.Millisecond})
		limited, hung, keyed := server.AddQueue(pollertest.QueueConfig{Name: "limited"}), server.AddQueue(pollertest.QueueConfig{Name: "hung"}), server.AddQueue(pollertest.QueueConfig{Name: "keyed"})
		for n := range 700 {
			limited.Send("a")
			hung.Send("a")
			keyed.Send(fmt.Sprint("shop\n", n%7))
		}
		hang := func(ctx context.Context, _ poller.Message) error {
			<-ctx.Done()
			return ctx.Err()
		}
		pass := func(context.Context, poller.Message) error { return nil }
		var log bytes.Buffer
		p, err := poller.New(poller.Config{SQS: server, Logger: slog.New(slog.NewTextHandler(&log, nil)), Routes: []poller.Route{
			{Queue: "limited", RateLimit: poller.Rate{Messages: 1, Per: time.Second}, Handler: pass},
			{Queue: "hung", Handler: hang},
			{Queue: "keyed", KeyFunc: func(m poller.Message) string { return m.Body }, KeyRateLimit: poller.Rate{Messages: 1, Per: time.Second}, Handler: pass},
		}})
		if err != nil {
			t.Fatal(err)
		}
		monitor, handler := exporter.New()
		ctx, stop := context.WithCancel(t.Context())
		var serving sync.WaitGroup
		serving.Go(func() { _, _ = p.Serve(monitor.Context(ctx)) })

		time.Sleep(75 * time.Second)
		_, body := get(t, handler, "/metrics")
		for _, want := range []string{
			`poller_held_back{by="limit",queue="limited",route="limited"} 1`,
			`poller_held_back{by="slots",queue="limited",route="limited"} 0`,
			`poller_held_back{by="slots",queue="hung",route="hung"} 1`,
			`poller_running_calls{queue="hung",route="hung"} 10`,
			`poller_backlog_messages{queue="hung",route="hung"} 690`,
			`poller_oldest_message_age_seconds{queue="hung",route="hung"} 7`,
			`poller_late_keys{queue="keyed",route="keyed"} 7`,
			`poller_kept_messages{queue="keyed",route="keyed"} 1`,
			`poller_late_key_messages{by="limit",key="shop\\n0",queue="keyed",route="keyed"} `,
		} {
			if !strings.Contains(body, want) {
				t.Errorf("/metrics lacks %s", want)
			}
		}
		if n := strings.Count(body, "poller_late_key_messages{"); n != 5 {
			t.Errorf("/metrics names %d keys, want 5", n)
		}
		time.Sleep(2 * time.Minute)
		if _, body := get(t, handler, "/metrics"); strings.Contains(body, "poller_late_key_messages{") {
			t.Error("/metrics still names a key that has caught up")
		}
		stop()
		serving.Wait()
		for _, want := range []string{`held back" route=limited by=limit`, `held back" route=hung by=slots`, `(limit, `, "and 2 more", "no key is late"} {
			if !strings.Contains(log.String(), want) {
				t.Errorf("the log lacks %s:\n%s", want, &log)
			}
		}
	})
}

// stalled is a client that reads nothing until it is closed.
type stalled struct {
	http.ResponseWriter
	pages  chan<- *byte // the first byte of each write
	closed <-chan struct{}
}

func (s stalled) Write(page []byte) (int, error) {
	s.pages <- &page[0]
	<-s.closed
	return 0, http.ErrHandlerTimeout
}

func TestClientsThatNeverReadShareOnePageAndHoldUpNoScrape(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, handler := exporter.New()
		pages, held := make(chan *byte, 10_000), map[*byte]bool{}
		for range 100 {
			go handler.ServeHTTP(stalled{httptest.NewRecorder(), pages, t.Context().Done()}, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
			held[<-pages] = true
		}
		time.Sleep(5 * time.Second)
		if code, body := get(t, handler, "/metrics"); code != http.StatusOK || !strings.Contains(body, "go_goroutines") || len(held) != 1 {
			t.Errorf("a scrape got %d, while they held %d pages", code, len(held))
		}
	})
}

func get(t *testing.T, handler http.Handler, path string) (code int, body string) {
	t.Helper()
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
	return answer.Code, answer.Body.String()
}

func TestOnlyTheCommandLineImportsPrometheus(t *testing.T) {
	for args, want := range map[string]bool{
		"../../../cmd/poller": true, "../../..": false, "../../../target": false,
		"-tags poller.noprometheus ../../../cmd/poller": false, // the build for Lambda
	} {
		out, err := exec.CommandContext(t.Context(), "go", strings.Fields("list -deps "+args)...).Output()
		if got := strings.Contains(string(out), "github.com/prometheus/"); err != nil || got != want {
			t.Errorf("%s: imports Prometheus is %v (%v)", args, got, err)
		}
	}
}
