package target_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
	"github.com/poller/poller/target"
)

func TestHTTPKeepsToAQuotaThatAServerWithAWrongClockAnnounces(t *testing.T) {
	const allowed, window, messages = 12, 5 * time.Second, 400
	for _, batched := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			var refusals int
			used := map[time.Time]int{}
			cfg := target.HTTPConfig{URL: "http://127.0.0.1", Transport: inMemory(20*time.Millisecond, func(w http.ResponseWriter, _ *http.Request) {
				mu.Lock()
				defer mu.Unlock()
				now := time.Now().Add(-time.Hour)
				reset := now.Truncate(window).Add(window)
				used[reset]++
				w.Header().Set("Date", now.UTC().Format(http.TimeFormat))
				w.Header().Set("X-Ratelimit-Remaining", fmt.Sprint(max(allowed-used[reset], 0)))
				w.Header().Set("X-Ratelimit-Reset", fmt.Sprint(reset.Unix()))
				if used[reset] > allowed {
					refusals++
					w.WriteHeader(http.StatusForbidden)
				}
			})}
			route := poller.Route{Queue: "in", Concurrency: 5, Handler: must(target.NewHTTP(cfg)).Handle}
			if batched {
				route.Handler, route.BatchHandler = nil, must(target.NewHTTPBatch(target.HTTPBatchConfig{HTTPConfig: cfg})).Handle
			}
			server := pollertest.New(pollertest.Config{})
			queue := server.AddQueue(pollertest.QueueConfig{Name: "in"})
			for range messages {
				queue.Send("1")
			}
			must(must(poller.New(poller.Config{SQS: server, Logger: slog.New(slog.DiscardHandler), Routes: []poller.Route{route}})).Run(t.Context()))
			if refusals > 0 || queue.Len() > 0 {
				t.Errorf("batched %v: %d refusals, and %d messages are left", batched, refusals, queue.Len())
			}
		})
	}
}

func spent(status int, requests *int) transportFunc {
	return inMemory(0, func(w http.ResponseWriter, _ *http.Request) {
		*requests++
		w.Header().Set("X-Ratelimit-Remaining", "0")
		w.Header().Set("X-Ratelimit-Reset", "60")
		w.WriteHeader(status)
	})
}

func TestHTTP403WithNothingLeftIsARefusalAndNoDeadCredential(t *testing.T) {
	vault, awsCfg := newVault(t, private)
	var requests int
	cfg := bearer("http://127.0.0.1", awsCfg)
	cfg.PermanentStatuses, cfg.Transport = []int{http.StatusForbidden}, spent(http.StatusForbidden, &requests)
	wantOutcome(t, must(target.NewHTTP(cfg)).Handle(t.Context(), order), unavailable, "403", "quota")
	if reads := vault.reads.Load(); reads != 1 || requests != 1 {
		t.Errorf("%d reads of the secret and %d requests, want one each", reads, requests)
	}
}

func TestHTTPBatchSendsNoFurtherPartWhenNothingIsLeft(t *testing.T) {
	var requests int
	b := must(target.NewHTTPBatch(target.HTTPBatchConfig{HTTPConfig: target.HTTPConfig{URL: "http://127.0.0.1", Transport: spent(http.StatusBadRequest, &requests)}}))
	wantOutcome(t, errorOf(b.Handle(t.Context(), standardBatch("1", "2")), "1"), unavailable, "quota")
	if requests != 1 {
		t.Errorf("%d requests", requests)
	}
}
