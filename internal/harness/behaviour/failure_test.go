package behaviour

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

// lastHide is the last visibility timeout that SQS applied.
func (f *fixture) lastHide() time.Duration {
	calls := f.callsTo(visibility)
	return calls[len(calls)-1].Entries[0].Visibility
}

func TestNothingIsDeletedWhenAllFail(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send("A1", "A2", "A3")
		r := f.drain(poller.Route{Handler: failing(errBoom, "A1", "A2", "A3")})
		equal(f, "requests", r.Requests, poller.Requests{Receive: 2, Visibility: 1, Other: 1})
		equal(f, "hidden", f.hidden(), []string{"A1", "A2", "A3"})
		failed, _ := f.metric("MessagesFailed")
		equal(f, "MessagesFailed", failed, 3)
	})
}

func TestBackoffDoublesWithEachReceive(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send("A1")
		for _, seconds := range []float64{10, 20, 40, 80, 160, 320, 640, 900, 900} {
			f.drain(poller.Route{Handler: failing(errBoom, "A1")})
			between(f, "backoff", f.lastHide().Seconds(), seconds, min(seconds*1.2, 900))
			time.Sleep(16 * time.Minute)
		}
	})
}

func TestDelayIsOneThatSQSAccepts(t *testing.T) {
	for _, tc := range []struct {
		err         error
		least, most time.Duration
	}{
		{poller.RetryAfter(24 * time.Hour), 11 * time.Hour, 12 * time.Hour},
		{poller.RetryAfter(-time.Second), time.Second, time.Second},
		{errors.Join(errBoom, poller.RetryAfter(90*time.Second)), 90 * time.Second, 90 * time.Second},
		{errors.Join(errRefused, poller.RetryAfter(24*time.Hour)), 11 * time.Hour, 12 * time.Hour},
		{poller.Permanent(nil), 15 * time.Minute, 15 * time.Minute}, // there is no dead-letter queue
	} {
		inBubble(t, standard, func(f *fixture) {
			f.send("A1")
			f.drain(poller.Route{MaxMessages: 1, Handler: failing(tc.err, "A1")})
			between(f, "delay", f.lastHide(), tc.least, tc.most)
			equal(f, "refusal", f.callsTo(visibility)[0].Entries[0].Code, "")
		})
	}
}

func TestPanicFailsItsCallAlone(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send("A1", "A2", "A3")
		r := f.drain(poller.Route{Concurrency: 1, Handler: func(_ context.Context, m poller.Message) error {
			switch m.Body {
			case "A1":
				runtime.Goexit()
			case "A2":
				panic("oops")
			}
			return nil
		}})
		equal(f, "left", bodiesIn(f.queue), []string{"A1", "A2"})
		errorHas(f, errors.New(r.LastError), "failure_test.go", "oops")
	})
}

func TestCancelledRunSettlesBeforeItReturns(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 7)...)
		ctx, cancel := context.WithCancel(f.Context())
		defer cancel()
		report, err := f.poller(poller.Route{Concurrency: 1, Handler: func(_ context.Context, m poller.Message) error {
			if m.Body == "A3" {
				cancel()
			}
			return nil
		}}).Run(ctx)
		r := report.Routes[0]
		equal(f, "error", err, nil)
		equal(f, "stop reason", r.StopReason, "canceled")
		equal(f, "deleted and released", []int{r.Deleted, r.Released}, []int{3, 4})
		equal(f, "left", bodiesIn(f.queue), []string{"A4", "A5", "A6", "A7"})
		equal(f, "hidden", f.hidden(), nil)
		equal(f, "receives of a released message", f.queue.Messages()[0].ReceiveCount, 1)
	})
}

func TestCancelledRunWaitsForItsPollAndReleasesWhatItBrings(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		ctx, cancel := context.WithCancel(f.Context())
		time.AfterFunc(time.Second, cancel)
		time.AfterFunc(15*time.Second, func() { f.send("A1") })
		report, _ := f.poller(poller.Route{WaitTime: 20 * time.Second}).Run(ctx)
		equal(f, "released", report.Routes[0].Released, 1)
		equal(f, "hidden", f.hidden(), nil)
		equal(f, "cancelled polls", f.server.CanceledPolls(), 0)
	})
}

func TestCallThatIgnoresItsContextIsAbandoned(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 10)...)
		unblock := make(chan struct{})
		defer close(unblock)
		r := f.tick(f.poller(poller.Route{Linger: time.Minute, Handler: func(_ context.Context, m poller.Message) error {
			if m.Body == "A5" {
				<-unblock
			}
			return nil
		}}), 5*time.Second)
		equal(f, "deleted and abandoned", []int{r.Deleted, r.Abandoned}, []int{9, 1})
		equal(f, "stop reason", r.StopReason, "deadline")
		equal(f, "hidden", f.hidden(), []string{"A5"})
	})
}

func TestAbandonedCallKeepsItsSlotAndGroupInLaterRuns(t *testing.T) {
	inBubble(t, hiddenFor(5*time.Second, fifo), func(f *fixture) {
		unblock := make(chan struct{})
		var running, most atomic.Int32
		p := f.poller(poller.Route{Concurrency: 2, Handler: func(_ context.Context, m poller.Message) error {
			most.Store(max(most.Load(), running.Add(1)))
			defer running.Add(-1)
			if m.Group == "A" {
				<-unblock
			}
			time.Sleep(10 * time.Millisecond)
			return nil
		}})
		f.send("A1", "A2")
		equal(f, "abandoned", f.tick(p, 3*time.Second).Abandoned, 1)
		time.Sleep(time.Minute)
		f.send("B1", "C1", "D1")
		equal(f, "succeeded beside it", f.tick(p, time.Minute).Succeeded, 3)
		equal(f, "calls for its group", f.handled("A"), []string{"A1"})
		equal(f, "most calls at once", most.Load(), 2)

		close(unblock)
		time.Sleep(time.Minute)
		f.tick(p, time.Minute)
		equal(f, "calls for its group", f.handled("A"), []string{"A1", "A1", "A2"})
	})
}

func TestHandlerTimeoutFailsTheCallAndMustFitTheRun(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 30)...)
		p := f.poller(poller.Route{HandlerTimeout: 3 * time.Second, Handler: takes(time.Hour)})
		_, err := f.try(p, 3*time.Second, "{}")
		errorHas(f, err, "POLLER_HANDLER_TIMEOUT")
		equal(f, "receives", f.server.Count(receive), 0)

		r := f.tick(p, 9*time.Second) // room for two whole timeouts
		equal(f, "received and failed", []int{r.Received, r.Failed}, []int{20, 20})
		errorHas(f, errors.New(r.LastError), "cut short by the handler timeout of 3s")
	})
}

func TestHandlerSlowerThanTheRunIsStillProbed(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 100)...)
		each := time.Hour
		p := f.poller(poller.Route{Handler: func(ctx context.Context, m poller.Message) error { return takes(each)(ctx, m) }})
		errorHas(f, errors.New(f.tick(p, 3*time.Second).LastError), "by the run's end (deadline)")
		equal(f, "received while slow", f.tick(p, 3*time.Second).Received, 1)
		each = time.Millisecond
		equal(f, "succeeded once fast", f.tick(p, 3*time.Second).Succeeded, 99) // all but the probe, which rests
	})
}

func TestPermanentFailureGoesToTheDeadLetterQueueAtOnce(t *testing.T) {
	for _, queue := range []pollertest.QueueConfig{standard, fifo} {
		inBubble(t, redriveAfter(5, queue), func(f *fixture) {
			in := &sqs.SendMessageInput{
				QueueUrl: aws.String(f.queue.URL()), MessageBody: aws.String("A1"), MessageGroupId: aws.String("A"),
				MessageAttributes: map[string]types.MessageAttributeValue{"colour": {DataType: aws.String("String"), StringValue: aws.String("red")}},
			}
			if queue.Name == fifo.Name {
				in.MessageDeduplicationId = aws.String("1")
			}
			_, err := f.server.SendMessage(f.Context(), in)
			equal(f, "send error", err, nil)
			f.send("A2", "A3")

			r := f.drain(poller.Route{Handler: failing(poller.Permanent(errBoom), "A1")})
			equal(f, "succeeded, rejected, deleted", []int{r.Succeeded, r.Rejected, r.Deleted}, []int{2, 1, 3})
			dead := f.dead.Messages()[0]
			equal(f, "dead letter", []string{dead.Body, dead.Group, *dead.Attributes["colour"].StringValue}, []string{"A1", "A", "red"})
			equal(f, "deletes", f.server.Count(deleteBatch), 1)
			errorHas(f, errors.New(f.logs.String()), `"deadLetterId":"`+dead.ID)
		})
	}
}

func TestRejectedMessageStaysIfItsCopyFails(t *testing.T) {
	inBubble(t, redriveAfter(5, fifo), func(f *fixture) {
		f.send("A1", "A2")
		f.failFirst(1, "SendMessageBatch", pollertest.Fault{Code: "AccessDenied"})
		_, err := f.try(f.poller(poller.Route{Handler: failing(poller.Permanent(errBoom), "A1")}), time.Minute, "{}")
		errorHas(f, err, "sqs:SendMessage", "dead-jobs.fifo")
		equal(f, "left", bodiesIn(f.queue), []string{"A1", "A2"})
		equal(f, "handled", f.handled(""), []string{"A1"})
	})
}

func TestThrottledDeadLetterQueueHoldsReceivesBack(t *testing.T) {
	inBubble(t, redriveAfter(5, standard), func(f *fixture) {
		f.send(numbered("A", 2000)...)
		f.failFirst(1_000_000, "SendMessageBatch", pollertest.Fault{Code: "RequestThrottled"})
		reject := func(context.Context, poller.Message) error { return poller.Permanent(errBoom) }
		r, _ := f.try(f.poller(poller.Route{Handler: reject}), 8*time.Second, "{}")
		between(f, "received", r.Received, 50, 250)
		between(f, "copy calls", f.server.Count("SendMessageBatch"), 1, 150)
		equal(f, "left", len(f.queue.Messages()), 2000)
	})
}

func TestBatchHandlerSaysWhichFailed(t *testing.T) {
	all := []string{"A1", "A2", "A3"}
	for name, tc := range map[string]struct {
		answer func(msgs []poller.Message) error
		left   []string
	}{
		"nil":        {func([]poller.Message) error { return nil }, nil},
		"none":       {func([]poller.Message) error { return poller.Failures{} }, nil},
		"one":        {func(m []poller.Message) error { return poller.Failures{m[0].ID: nil, m[1].ID: errBoom} }, []string{"A2"}},
		"plain":      {func([]poller.Message) error { return errBoom }, all},
		"unknown id": {func([]poller.Message) error { return poller.Failures{"other": errBoom} }, all},
		"joined":     {func([]poller.Message) error { return errors.Join(errBoom, poller.Failures{}) }, all},
		"reordered": {func(m []poller.Message) error {
			m[0], m[2] = m[2], m[0]
			return poller.Failures{m[0].ID: errBoom}
		}, []string{"A3"}},
	} {
		inBubble(t, standard, func(f *fixture) {
			f.send(all...)
			f.drain(poller.Route{BatchHandler: func(_ context.Context, msgs []poller.Message) error { return tc.answer(msgs) }})
			equal(f, name+": left", bodiesIn(f.queue), tc.left)
		})
	}
}

func TestLogsNameTheFailureButNotTheBodyOrHandle(t *testing.T) {
	inBubble(t, fifo, func(f *fixture) {
		id := f.queue.SendGroup("tenant-7", `{"card": "4111"}`)
		f.queue.SendGroup("other", "fine")
		f.failFirst(1, deleteBatch, pollertest.Fault{Delay: 400 * time.Millisecond, Entries: map[int]pollertest.EntryFault{0: {Code: "ReceiptHandleIsInvalid"}}})
		var handle string
		r := f.drain(poller.Route{Handler: func(_ context.Context, m poller.Message) error {
			if m.ID != id {
				return nil
			}
			handle = *m.Raw.ReceiptHandle
			return fmt.Errorf("refused %s, %q, %s", m.Body, m.Body, handle)
		}})
		logs := f.logs.String() + r.LastError
		errorHas(f, errors.New(logs), id, `"group":"tenant-7"`, `"receiveCount":1`, `"nextAttempt":"in 1`, "refused [redacted]", "ReceiptHandleIsInvalid", `"stopReason":"idle"`)
		if strings.Contains(logs, "4111") || strings.Contains(logs, handle) {
			f.Errorf("the logs hold a body or a handle:\n%s", logs)
		}
	})
}

func TestFailureLogsAreCapped(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 300)...)
		f.drain(poller.Route{OutageFailures: -1, Handler: func(context.Context, poller.Message) error { return errBoom }})
		equal(f, "failures logged", strings.Count(f.logs.String(), "message failed"), 100)
		errorHas(f, errors.New(f.logs.String()), `"count":200`)
	})
}

func TestNilPointerInAnErrorIsAFailure(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send("A1")
		equal(f, "failed", f.drain(poller.Route{Handler: failing((*url.Error)(nil), "A1")}).Failed, 1)
	})
}

func TestHandlerTimeoutThatASlowLinkLeavesNoRoomForSpendsNoMoreReceives(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 10)...)
		f.fault = func(pollertest.Call, int) pollertest.Fault { return pollertest.Fault{Delay: 250 * time.Millisecond} }
		p := f.poller(poller.Route{HandlerTimeout: 1800 * time.Millisecond})
		var last poller.RouteReport
		for range 6 {
			last = f.tick(p, 3*time.Second)
		}
		equal(f, "receives, once one has timed the link", f.server.Count(receive), 1)
		errorHas(f, errors.New(last.LastError), "POLLER_HANDLER_TIMEOUT")
	})
}
