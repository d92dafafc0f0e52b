package incident

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/cli/redrive"
	"github.com/poller/poller/internal/cli/sweep"
	"github.com/poller/poller/internal/filter"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/pollertest"
	"github.com/poller/poller/target"
)

const (
	receive = "ReceiveMessage"
	send    = "SendMessageBatch"
	remove  = "DeleteMessageBatch"
	change  = "ChangeMessageVisibilityBatch"
)

// A world is a queue, orders, and its dead-letter queue.
type world struct {
	*testing.T
	server       *pollertest.Server
	client       poller.SQSClient // the server, unless a test wraps it
	orders, dead *pollertest.Queue
}

// newWorld takes the dead-letter queue's configuration. A name of ".fifo" makes both queues FIFO.
func newWorld(t *testing.T, dead pollertest.QueueConfig, intercept func(pollertest.Call) pollertest.Fault) *world {
	w := &world{T: t, server: pollertest.New(pollertest.Config{Latency: 20 * time.Millisecond, Intercept: intercept})}
	w.client = w.server
	suffix := dead.Name
	dead.Name = "dead" + suffix
	w.dead = w.server.AddQueue(dead)
	w.orders = w.server.AddQueue(pollertest.QueueConfig{Name: "orders" + suffix, DeadLetter: w.dead, MaxReceiveCount: 1})
	return w
}

func body(kind rune, group string, n int) string {
	return fmt.Sprintf(`{"kind":"%c","group":%q,"n":%d}`, kind, group, n)
}

// fill adds a dead letter for each letter of kinds, and returns the bodies.
func (w *world) fill(group, kinds string) (bodies []string) {
	for n, kind := range kinds {
		bodies = append(bodies, body(kind, group, n))
		if group == "" {
			w.dead.Send(bodies[n])
		} else {
			w.dead.SendGroup(group, bodies[n])
		}
	}
	return bodies
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) open() *sweep.Queue {
	q, err := sweep.Open(w.Context(), w.client, settings.QueueRef{Name: w.dead.Name()})
	w.must(err)
	return q
}

// kindA is the filter that the tests use.
func (w *world) kindA() *filter.Filter {
	f, err := filter.Parse(`{"body":{"kind":["a"]}}`)
	w.must(err)
	return f
}

// peek returns the bodies that were shown, and the notes.
func (w *world) peek(ctx context.Context) (shown []string, notes string) {
	w.Helper()
	q := w.open()
	result, err := q.Run(ctx, sweep.Config{Overtake: true, Handle: func(_ context.Context, messages []poller.Message) poller.Failures {
		for _, m := range messages {
			shown = append(shown, m.Body)
		}
		return nil
	}})
	w.must(err)
	return shown, strings.Join(q.Notes(result), "\n")
}

func (w *world) tryRedrive(ctx context.Context, cfg redrive.Config) (_ redrive.Result, notes string, err error) {
	q := w.open()
	cfg.Targets, err = redrive.FindTargets(ctx, q, target.QueueConfig{SQS: w.client})
	w.must(err)
	result, err := redrive.Run(ctx, q, cfg)
	return result, strings.Join(q.Notes(result.Result), "\n"), err
}

func (w *world) redrive(cfg redrive.Config) (_ redrive.Result, notes string) {
	w.Helper()
	result, notes, err := w.tryRedrive(w.Context(), cfg)
	w.must(err)
	return result, notes
}

func bodiesIn(q *pollertest.Queue) (bodies []string) {
	for _, m := range q.Messages() {
		bodies = append(bodies, m.Body)
	}
	return bodies
}

// having keeps the bodies that contain part.
func having(bodies []string, part string) []string {
	return slices.DeleteFunc(slices.Clone(bodies), func(b string) bool { return !strings.Contains(b, part) })
}

func ofKind(bodies []string, kind string) []string { return having(bodies, `"kind":"`+kind+`"`) }

// wantSame compares bodies in any order, repeats included.
func (w *world) wantSame(what string, got, want []string) {
	w.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		w.Errorf("%s: got %d messages, want %d:\n%.300s\n%.300s", what, len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (w *world) wantNoneHidden() {
	w.Helper()
	if hidden := slices.DeleteFunc(w.dead.Messages(), func(m pollertest.Message) bool { return !m.Hidden }); len(hidden) > 0 {
		w.Errorf("%d dead letters are left hidden", len(hidden))
	}
	if n := w.server.CanceledPolls(); n > 0 {
		w.Errorf("%d polls were cut short", n)
	}
}

func (w *world) wantCalls(action string, want int) {
	w.Helper()
	if got := w.server.Count(action); got != want {
		w.Errorf("%d calls of %s, want %d", got, action, want)
	}
}

func (w *world) wantNote(notes, want string) {
	w.Helper()
	if !strings.Contains(notes, want) || want == "" && notes != "" {
		w.Errorf("the notes are %q, want %q", notes, want)
	}
}
