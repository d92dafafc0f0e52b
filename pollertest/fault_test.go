package pollertest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/pollertest"
)

func TestLatencyIsHalfBeforeTheEffectAndHalfAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var effect time.Duration
		f := setUp(t, pollertest.Config{
			Latency:   10 * time.Millisecond,
			Intercept: func(pollertest.Call) pollertest.Fault { return pollertest.Fault{Delay: time.Second} },
			Observe:   func(c pollertest.Call) { effect = c.Time.Sub(start) },
		}, standard)
		f.receive(1, 0)
		check(t, "effect", effect, 1005*time.Millisecond)
		check(t, "answer", time.Since(start), 1010*time.Millisecond)
	})
}

func TestUnansweredDelete(t *testing.T) {
	for name, tc := range map[string]struct {
		fault    pollertest.Fault
		timedOut bool
		left     int
	}{
		"hangs":                  {pollertest.Fault{Hang: true}, true, 1},
		"is delayed too long":    {pollertest.Fault{Delay: time.Minute}, true, 1},
		"loses its reply":        {pollertest.Fault{LoseReply: true}, false, 0},
		"hangs after its effect": {pollertest.Fault{Hang: true, LoseReply: true}, true, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := setUp(t, once("DeleteMessageBatch", tc.fault), standard).send("a")
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				_, err := f.DeleteMessageBatch(ctx, f.deletion(f.receive(1, 0)...))
				check(t, "timed out", errors.Is(err, context.DeadlineExceeded), tc.timedOut)
				if !tc.timedOut && !retry.NewStandard().IsErrorRetryable(err) {
					t.Errorf("the SDK would not retry %v", err)
				}
				check(t, "messages left", f.q.Len(), tc.left)
				check(t, "requests", f.Count("DeleteMessageBatch"), 1)
			})
		})
	}
}

func TestChosenEntriesFailAndTheOthersApply(t *testing.T) {
	f := setUp(t, once("DeleteMessageBatch", pollertest.Fault{Entries: map[int]pollertest.EntryFault{
		0: {},
		2: {Code: "ReceiptHandleIsInvalid", SenderFault: true},
	}}), standard).send("a", "b", "c")
	check(t, "failed", f.delete(f.receive(3, 0)...), []string{"0 InternalError false", "2 ReceiptHandleIsInvalid true"})
	left := f.q.Messages()
	if len(left) != 2 || left[0].Body != "a" || left[1].Body != "c" {
		t.Errorf("left %+v, want a and c", left)
	}
}

func TestFalseEmptyReceiveSitsOutItsWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, start := setUp(t, once("ReceiveMessage", pollertest.Fault{Empty: true}), standard).send("a"), time.Now()
		check(t, "first receive", bodies(f.receive(1, 3)), nil)
		check(t, "waited", time.Since(start), 3*time.Second)
		check(t, "second receive", bodies(f.receive(1, 3)), []string{"a"})
	})
}

func TestLimitShortensAReceive(t *testing.T) {
	f := setUp(t, once("ReceiveMessage", pollertest.Fault{Limit: 2}), standard).send("a", "b", "c")
	check(t, "received", bodies(f.receive(10, 0)), []string{"a", "b"})
}

func TestOnlyTheLaterHandleOfADuplicateDeletes(t *testing.T) {
	f := setUp(t, once("ReceiveMessage", pollertest.Fault{Duplicate: true}), standard).send("a", "b", "c")
	got := f.receive(3, 0)
	check(t, "received", bodies(got), []string{"a", "a", "b"})
	check(t, "failed", f.delete(got[0]), nil)
	check(t, "left after the earlier handle", f.q.Len(), 3)
	f.delete(got[1])
	check(t, "left after the later handle", f.q.Len(), 2)
}

func TestRedeliveryIsOnlyForStandardQueues(t *testing.T) {
	config := pollertest.Config{Intercept: func(pollertest.Call) pollertest.Fault { return pollertest.Fault{Redeliver: true} }}
	for queue, want := range map[pollertest.QueueConfig][]string{standard: {"a"}, fifo: nil} {
		f := setUp(t, config, queue).send("a")
		f.receive(1, 0)
		check(t, queue.Name, bodies(f.receive(1, 0)), want)
	}
}

func TestAttemptIDRecoversALostReceive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := setUp(t, once("ReceiveMessage", pollertest.Fault{LoseReply: true}), fifo).send("a1", "a2")
		in := f.request(10, 0)
		in.ReceiveRequestAttemptId = aws.String("attempt")
		if _, err := f.ReceiveMessage(t.Context(), in); err == nil {
			t.Fatal("the reply was not lost")
		}
		time.Sleep(20 * time.Second)
		check(t, "without the id", bodies(f.receive(10, 0)), nil)
		got := f.receiveWith(in)
		check(t, "with the id", bodies(got), []string{"a1", "a2"})
		head := f.q.Messages()[0]
		check(t, "receives", head.ReceiveCount, 1)
		check(t, "timeout", time.Until(head.VisibleAt), 30*time.Second)

		must(t, f.change(got[1], 60))
		check(t, "after a change", bodies(f.receiveWith(in)), nil)
	})
}

func TestInterceptSeesWhatWasAskedAndMayUseTheServer(t *testing.T) {
	var f fixture
	var calls []pollertest.Call
	var id string
	f = setUp(t, pollertest.Config{Intercept: func(c pollertest.Call) pollertest.Fault {
		if calls = append(calls, c); len(calls) == 1 {
			id = f.q.SendGroup("a", "a1")
		}
		return pollertest.Fault{}
	}}, fifo)
	in := f.request(7, 2)
	in.VisibilityTimeout, in.ReceiveRequestAttemptId = 40, aws.String("attempt")
	must(t, f.change(f.receiveWith(in)[0], 9))

	c := calls[0]
	check(t, "receive", fmt.Sprintln(c.Action, c.Queue, c.Max, c.Wait, c.Visibility, c.AttemptID), "ReceiveMessage orders.fifo 7 2s 40s attempt\n")
	check(t, "entries", calls[1].Entries, []pollertest.Entry{{MessageID: id, Group: "a", Visibility: 9 * time.Second}})
}

func TestObserveTellsTheHistoryInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, names := time.Now(), map[string]string{"": "?"}
		var history []string
		srv := pollertest.New(pollertest.Config{Observe: func(c pollertest.Call) {
			line := fmt.Sprint(c.Time.Sub(start), " ", c.Action, c.Code)
			for _, m := range c.Messages {
				line += fmt.Sprintf(" %s#%d", m.Body, m.ReceiveCount)
			}
			for _, e := range c.Entries {
				line += fmt.Sprintf(" %s:%t%s", names[e.MessageID], e.Applied, e.Code)
			}
			for _, id := range append(c.DeadLettered, c.Expired...) {
				line += " " + names[id]
			}
			history = append(history, line)
		}})
		dead := srv.AddQueue(pollertest.QueueConfig{Name: "dead.fifo", Retention: time.Minute})
		q := srv.AddQueue(pollertest.QueueConfig{Name: "orders.fifo", VisibilityTimeout: 5 * time.Second, DeadLetter: dead, MaxReceiveCount: 1})
		f := fixture{Server: srv, t: t, q: q, url: aws.String(q.URL())}
		for _, body := range []string{"a1", "a2"} {
			names[q.SendGroup("a", body)] = body
		}

		first := f.receive(1, 0)[0]
		go f.receive(1, 20)
		synctest.Wait()
		f.delete(first, first, types.Message{ReceiptHandle: aws.String("malformed")})
		f.receive(1, 10)
		time.Sleep(55 * time.Second)
		check(t, "dead letters", dead.Len(), 0)

		check(t, "history", history, []string{
			"0s ReceiveMessage a1#1",
			"0s DeleteMessageBatch a1:true a1:false ?:falseReceiptHandleIsInvalid",
			"0s ReceiveMessage a2#1",
			"5s DeadLetter a2",
			"10s ReceiveMessage",
			"1m5s Expire a2",
		})
	})
}
