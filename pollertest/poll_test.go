package pollertest_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/pollertest"
)

// polled is what a long poll brought, and how long it took.
type polled struct {
	Bodies []string
	After  time.Duration
}

// startPoll returns once the poll waits.
func (f fixture) startPoll(wait int32) <-chan polled {
	done, start := make(chan polled, 1), time.Now()
	go func() { done <- polled{bodies(f.receive(10, wait)), time.Since(start)} }()
	synctest.Wait()
	return done
}

func TestWhatWakesALongPoll(t *testing.T) {
	sleepy := pollertest.Config{SleepThroughUnlock: true}
	unlock := func(f fixture, head types.Message) { f.delete(head) }
	for name, tc := range map[string]struct {
		config pollertest.Config
		event  func(f fixture, head types.Message)
		want   polled
	}{
		"an unlock":                {pollertest.Config{}, unlock, polled{[]string{"a2"}, time.Second}},
		"not an unlock, if asleep": {sleepy, unlock, polled{nil, 20 * time.Second}},
		"a send":                   {sleepy, func(f fixture, _ types.Message) { f.send("b1") }, polled{[]string{"b1"}, time.Second}},
		"not a locked send":        {pollertest.Config{}, func(f fixture, _ types.Message) { f.send("a3") }, polled{nil, 20 * time.Second}},
		"a release":                {sleepy, func(f fixture, m types.Message) { must(f.t, f.change(m, 0)) }, polled{[]string{"a1", "a2"}, time.Second}},
		"a timeout":                {sleepy, func(f fixture, m types.Message) { must(f.t, f.change(m, 4)) }, polled{[]string{"a1", "a2"}, 5 * time.Second}},
		"a timeout at its end":     {sleepy, func(f fixture, m types.Message) { must(f.t, f.change(m, 19)) }, polled{[]string{"a1", "a2"}, 20 * time.Second}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := setUp(t, tc.config, fifo).send("a1", "a2")
				head := f.receive(1, 0)[0]
				poll := f.startPoll(20)
				time.Sleep(time.Second)
				tc.event(f, head)
				check(t, "poll", <-poll, tc.want)
			})
		})
	}
}

func TestLongestWaitingPollIsServedFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := setUp(t, pollertest.Config{}, pollertest.QueueConfig{Name: "orders", Delay: 2 * time.Second})
		first, second := f.startPoll(20), f.startPoll(5)
		f.send("a")
		check(t, "first", <-first, polled{[]string{"a"}, 2 * time.Second})
		check(t, "second", <-second, polled{nil, 5 * time.Second})
	})
}

func TestZeroWaitMeansTheQueuesWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := setUp(t, pollertest.Config{}, standard)
		_, err := f.SetQueueAttributes(t.Context(), &sqs.SetQueueAttributesInput{QueueUrl: f.url, Attributes: map[string]string{"ReceiveMessageWaitTimeSeconds": "7"}})
		must(t, err)
		check(t, "poll", <-f.startPoll(0), polled{nil, 7 * time.Second})
	})
}

func TestCanceledPollIsRecorded(t *testing.T) {
	for name, tc := range map[string]struct {
		sendAfter time.Duration
		taken     bool
	}{
		"while it waits":             {time.Minute, false},
		"with its answer on the way": {4500 * time.Millisecond, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var observed pollertest.Call
				f := setUp(t, pollertest.Config{Latency: 2 * time.Second, Observe: func(c pollertest.Call) { observed = c }}, standard)
				time.AfterFunc(tc.sendAfter, func() { f.send("a") })
				ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
				defer cancel()
				if _, err := f.ReceiveMessage(ctx, f.request(1, 20)); !errors.Is(err, context.DeadlineExceeded) {
					t.Fatalf("got %v, want the context's error", err)
				}
				time.Sleep(tc.sendAfter)
				check(t, "canceled polls", f.CanceledPolls(), 1)
				check(t, "observed as canceled", observed.Canceled, !tc.taken)
				check(t, "hidden", f.q.Messages()[0].Hidden, tc.taken)
			})
		})
	}
}
