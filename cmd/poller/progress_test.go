package main

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/pollertest"
)

// shown is what a terminal would have on its last line.
func shown(screen *output) string {
	var line []rune
	for part := range strings.SplitSeq(screen.String()[strings.LastIndex(screen.String(), "\n")+1:], "\r") {
		over := []rune(part)
		line = append(over, line[min(len(over), len(line)):]...)
	}
	return strings.TrimSpace(string(line))
}

func TestBarCountsTowardTheBacklogAndMakesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := pollertest.New(pollertest.Config{})
		queue := server.AddQueue(pollertest.QueueConfig{Name: "orders"})
		for range 6 {
			queue.Send("x")
		}
		routes := []poller.Route{
			{Handler: func(context.Context, poller.Message) error { return nil }},
			{BatchHandler: func(context.Context, []poller.Message) error { return nil }, MaxMessages: 2},
		}
		orders := plannedRoute{queue: settings.QueueRef{Name: "orders"}}
		var screen output
		bar := &progress{screen: &screen}
		bar.count(routes)
		stop := bar.show(t.Context(), &plan{poller.Config{SQS: server, Routes: routes}, []plannedRoute{orders, orders}})
		expect := func(want string) {
			t.Helper()
			time.Sleep(redrawInterval)
			synctest.Wait()
			if got := shown(&screen); !strings.Contains(got, want) {
				t.Errorf("the bar is %q, want %q in it", got, want)
			}
		}

		_ = routes[0].Handler(t.Context(), poller.Message{})
		_ = routes[1].BatchHandler(t.Context(), make([]poller.Message, 3))
		expect("(4/8)")
		if _, _ = io.WriteString(clearingWriter{bar, &screen}, "log"); shown(&screen) != "log" {
			t.Errorf("a log line ran into the bar: %q", shown(&screen))
		}
		_ = routes[1].BatchHandler(t.Context(), make([]poller.Message, 5))
		expect("(9)")
		if stop(); shown(&screen) != "" {
			t.Errorf("the bar stayed: %q", shown(&screen))
		}
	})
}
