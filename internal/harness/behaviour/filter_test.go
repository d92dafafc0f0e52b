package behaviour

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

const wanted = `{"body": {"wanted": [true]}}`

// sendMixed adds n messages in three groups, of which every fifth is wanted.
func (f *fixture) sendMixed(n int) (want []string) {
	for i := range n {
		body := fmt.Sprintf(`{"group": %d, "n": %d, "wanted": %t}`, i%3, i, i%5 == 0)
		f.queue.SendGroup(fmt.Sprint(i%3), body)
		if i%5 == 0 && i%3 == 0 {
			want = append(want, body)
		}
	}
	return want
}

func TestFilterTurnsMessagesAway(t *testing.T) {
	for _, queue := range []pollertest.QueueConfig{standard, fifo} {
		for unmatched, deadLetters := range map[string]int{"delete": 0, "reject": 240} {
			inBubble(t, redriveAfter(3, queue), func(f *fixture) {
				firstGroup := f.sendMixed(300)
				r := f.drain(poller.Route{Concurrency: 1, Filter: wanted, Unmatched: unmatched})
				equal(f, "calls", len(f.starts), 60)
				if queue == fifo {
					equal(f, "the first group's calls", f.handled(`{"group": 0`), firstGroup)
				}
				equal(f, "unmatched, rejected, deleted", []int{r.Unmatched, r.Rejected, r.Deleted}, []int{240, deadLetters, 300})
				equal(f, "dead letters", f.dead.Len(), deadLetters)
				equal(f, "delete calls", r.Requests.Delete, r.Cycles)
			})
		}
	}
}

func TestUnmatchedMessagesSpendNoneOfTheRate(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.sendMixed(500)
		r := f.tick(f.poller(poller.Route{RateLimit: per(10, time.Second), Filter: wanted, Unmatched: "delete"}), 13*time.Second)
		equal(f, "deleted", r.Deleted, 500)
	})
}

func TestUnmatchedMessagesSayNothingOfTheTargetsHealth(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.sendMixed(500)
		r := f.drain(poller.Route{Filter: wanted, Unmatched: "delete", Handler: func(context.Context, poller.Message) error { return errRefused }})
		equal(f, "stop reason", r.StopReason, poller.StopUnavailable)
		between(f, "received for the target", r.Received-r.Unmatched, 1, 40)
	})
}

func TestNoDefaultDiscardsUnmatchedMessages(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		_, err := poller.New(f.config(poller.Route{Filter: wanted}))
		errorHas(f, err, "Unmatched: not set")
		_, err = poller.New(f.config(poller.Route{Filter: wanted, Unmatched: "keep"}))
		errorHas(f, err, "Unmatched: must be delete or reject")
		_, err = poller.New(f.config(poller.Route{Filter: `{"body": 3}`, Unmatched: "delete"}))
		errorHas(f, err, "Filter: ", "body")

		f.sendMixed(5) // and there is no dead-letter queue
		f.drain(poller.Route{Filter: wanted, Unmatched: "reject"})
		equal(f, "left", f.queue.Len(), 4)
	})
}

type reason struct {
	Error, Source, MessageID string
	Time                     time.Time
}

func reasonOf(t testing.TB, m pollertest.Message) (r reason) {
	t.Helper()
	if attr, ok := m.Attributes["PollerFailure"]; ok {
		equal(t, "error", json.Unmarshal([]byte(*attr.StringValue), &r), nil)
	}
	return r
}

func TestRejectedMessageCarriesItsReason(t *testing.T) {
	inBubble(t, redriveAfter(3, standard), func(f *fixture) {
		id := f.queue.Send("card 4111")
		f.drain(poller.Route{Handler: failing(poller.Permanent(errors.New("no account for card 4111")), "card 4111")})
		equal(f, "reason", reasonOf(f, f.dead.Messages()[0]), reason{"no account for [redacted]", f.queue.ARN(), id, f.starts[0].at.UTC()})
	})
}

func TestLastReceiveIsRejectedOnlyOnRequest(t *testing.T) {
	for _, queue := range []pollertest.QueueConfig{standard, fifo} {
		for on, want := range map[bool]string{false: "", true: "boom"} {
			inBubble(t, redriveAfter(2, queue), func(f *fixture) {
				f.send("A1", "A2")
				p := f.poller(poller.Route{RejectLastReceive: on, Handler: failing(errBoom, "A1")})
				for range 3 {
					f.tick(p, time.Minute)
					time.Sleep(time.Minute)
				}
				equal(f, "calls", strings.Count(strings.Join(f.handled(""), " "), "A1"), 2)
				equal(f, "dead letters", bodiesIn(f.dead), []string{"A1"})
				equal(f, "reason", reasonOf(f, f.dead.Messages()[0]).Error, want)
				equal(f, "left", f.queue.Len(), 0)
			})
		}
	}
}
