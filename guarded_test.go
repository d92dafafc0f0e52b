package poller_test

import (
	"context"
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

// brokenStore panics at every call.
type brokenStore struct{ poller.LimitStore }

func TestAPanicOutsideAHandlerIsItsRoutesError(t *testing.T) {
	for name, route := range map[string]poller.Route{
		"Ready":                          {Ready: func(context.Context) error { panic("boom") }},
		"a nil pointer as Ready's error": {Ready: func(context.Context) error { return (*os.PathError)(nil) }},
		"the limit's store":              {LimitTable: "limits", RateLimit: poller.Rate{Messages: 10, Per: time.Second}},
	} {
		synctest.Test(t, func(t *testing.T) {
			server, jobs := newQueue(5, 0)
			other := server.AddQueue(pollertest.QueueConfig{Name: "other"})
			other.Send("waits")
			pass := func(context.Context, poller.Message) error { return nil }
			route.Queue, route.Handler = "other", pass
			p, err := poller.New(poller.Config{
				SQS: server, LimitStore: brokenStore{}, Logger: slog.New(slog.DiscardHandler),
				Routes: []poller.Route{{Queue: "jobs", Handler: pass}, route},
			})
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			for _, run := range []func(context.Context) (poller.Report, error){p.Run, p.Serve} {
				if _, err := run(ctx); err == nil || !strings.Contains(err.Error(), "route other: ") || !strings.Contains(err.Error(), "panic at ") || jobs.Len() != 0 || other.Len() != 1 {
					t.Errorf("%s: %v, with %d and %d left", name, err, jobs.Len(), other.Len())
				}
			}
		})
	}
}
