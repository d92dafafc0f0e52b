package behaviour

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

func seeded(seed uint64, n int) *rand.Rand { return rand.New(rand.NewPCG(seed, uint64(n))) }

func TestMessageThatComesTwiceInOneReceiveIsHandledOnce(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send("A1", "A2")
		f.failFirst(1, receive, pollertest.Fault{Duplicate: true})
		f.drain(poller.Route{Concurrency: 1})
		equal(f, "handled", f.handled(""), []string{"A1", "A2"})
		equal(f, "left", f.queue.Len(), 0)
	})
}

func TestOnlyAServerSideEntryFailureIsRetried(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 10)...)
		f.failFirst(1, deleteBatch, pollertest.Fault{Entries: map[int]pollertest.EntryFault{2: {}, 7: {Code: "ReceiptHandleIsInvalid", SenderFault: true}}})
		r := f.drain(poller.Route{})
		equal(f, "deleted and undeleted", []int{r.Deleted, r.DeleteFailed}, []int{9, 1})
		deletes := f.callsTo(deleteBatch)
		equal(f, "calls", len(deletes), 2)
		equal(f, "retried", deletes[1].Entries[0].MessageID, deletes[0].Entries[2].MessageID)
		equal(f, "requests saved", r.RequestsSaved, 7)
	})
}

func TestEntryThatKeepsFailingIsGivenUp(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send("A1")
		f.failFirst(1000, deleteBatch, pollertest.Fault{Entries: map[int]pollertest.EntryFault{0: {}}})
		r := f.drain(poller.Route{})
		equal(f, "calls and undeleted", []int{r.Requests.Delete, r.DeleteFailed}, []int{10, 1})
	})
}

func TestDeletesCatchUpAfterAnOutage(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 25)...)
		f.failFirst(40, deleteBatch, pollertest.Fault{Status: 503})
		equal(f, "deleted", f.drain(poller.Route{}).Deleted, 25) // the server refuses a call of over ten
		equal(f, "handled", len(f.handled("")), 25)
	})
}

func TestReceivingPausesWhileDeletesFail(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 2000)...)
		f.failFirst(1e6, deleteBatch, pollertest.Fault{Status: 503})
		r := f.drain(poller.Route{Handler: takes(20 * time.Millisecond)})
		between(f, "received", r.Received, 50, 200)
		equal(f, "undeleted", r.DeleteFailed, r.Succeeded)
	})
}

func TestCallThatNeverAnswersTimesOut(t *testing.T) {
	for _, action := range []string{describe, receive, deleteBatch, putMetrics} {
		for _, timeout := range []time.Duration{5 * time.Second, time.Minute} {
			inBubble(t, standard, func(f *fixture) {
				f.send(numbered("A", 5)...)
				f.failFirst(1, action, pollertest.Fault{Hang: true})
				equal(f, action+": deleted", f.tick(f.poller(poller.Route{}), timeout).Deleted, 5)
			})
		}
	}
}

func TestShortBatchDoesNotEndTheRun(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 5)...)
		f.fault = func(_ pollertest.Call, n int) pollertest.Fault { return pollertest.Fault{Limit: 1 + n%2} }
		equal(f, "deleted", f.drain(poller.Route{}).Deleted, 5)
	})
}

func TestSlowExtensionDoesNotOverrideTheOutcome(t *testing.T) {
	for _, err := range []error{nil, poller.RetryAfter(300 * time.Second)} {
		inBubble(t, hiddenFor(6*time.Second, standard), func(f *fixture) {
			f.send("A1")
			f.failFirst(1, visibility, pollertest.Fault{Delay: 1500 * time.Millisecond})
			r := f.drain(poller.Route{Handler: func(context.Context, poller.Message) error {
				time.Sleep(3500 * time.Millisecond)
				return err
			}})
			if err == nil {
				equal(f, "last error", r.LastError, "")
				equal(f, "left", f.queue.Len(), 0)
				return
			}
			equal(f, "visibility calls", f.server.Count(visibility), 2)
			equal(f, "last visibility", f.lastHide(), 300*time.Second)
		})
	}
}

func TestExtensionsAreBatchedAndNeverShorten(t *testing.T) {
	inBubble(t, hiddenFor(600*time.Second, standard), func(f *fixture) {
		f.send(numbered("A", 10)...)
		f.tick(f.poller(poller.Route{Handler: takes(700 * time.Second)}), 15*time.Minute)
		calls := f.callsTo(visibility)
		equal(f, "calls and entries", []int{len(calls), len(calls[0].Entries)}, []int{1, 10})
		equal(f, "extension", f.lastHide(), 600*time.Second)
	})
}

func TestLeaseEndsAtTwelveHoursWithoutARefusedCall(t *testing.T) {
	inBubble(t, hiddenFor(5*time.Hour, standard), func(f *fixture) {
		f.send("A1")
		_, err := f.poller(poller.Route{Handler: takes(13 * time.Hour)}).Run(f.Context())
		equal(f, "error", err, nil)
		equal(f, "extensions", f.server.Count(visibility), 2)
		for _, c := range f.callsTo(visibility) {
			equal(f, "refusal", c.Entries[0].Code, "")
		}
		errorHas(f, errors.New(f.logs.String()), "lost the lease")
	})
}

func TestMessagePastItsRetentionDoesNoHarm(t *testing.T) {
	inBubble(t, pollertest.QueueConfig{Name: "jobs.fifo", Retention: time.Minute, Delay: 50 * time.Second}, func(f *fixture) {
		f.send("A1")
		equal(f, "received while delayed", f.drain(poller.Route{}).Received, 0)
		time.Sleep(50 * time.Second)
		equal(f, "succeeded", f.drain(poller.Route{Handler: takes(40 * time.Second)}).Succeeded, 1)
	})
}

func TestBrokenQueueGivesOneClearError(t *testing.T) {
	for _, tc := range []struct {
		queue, action string
		fault         pollertest.Fault
		calls         int
		want          string
	}{
		{"missing", "GetQueueUrl", pollertest.Fault{}, 1, "queue missing: the queue does not exist"},
		{"jobs", describe, pollertest.Fault{Code: "AccessDenied"}, 1, "sqs:GetQueueAttributes on queue jobs: permission denied"},
		{"jobs", receive, pollertest.Fault{Code: "AccessDenied"}, 1, "sqs:ReceiveMessage on queue jobs: permission denied"},
		{"jobs", receive, pollertest.Fault{Code: "KMS.AccessDeniedException"}, 1, "kms:Decrypt"},
		{"jobs", deleteBatch, pollertest.Fault{Code: "AccessDenied"}, 1, "sqs:DeleteMessage on queue jobs: permission denied"},
		{"jobs", receive, pollertest.Fault{Status: 500}, 7, "sqs:ReceiveMessage"},
		{"jobs", receive, pollertest.Fault{Code: "OverLimit"}, 11, "too many messages are in flight"},
	} {
		inBubble(t, standard, func(f *fixture) {
			f.send("A1")
			f.failFirst(1000, tc.action, tc.fault)
			r, err := f.try(f.poller(poller.Route{Queue: tc.queue}), time.Minute, "{}")
			errorHas(f, err, tc.want)
			equal(f, "stop reason", r.StopReason, "error")
			equal(f, tc.want+": calls", f.server.Count(tc.action), tc.calls)
		})
	}
}

func TestThrottlingIsToldByItsCode(t *testing.T) {
	for _, fault := range []pollertest.Fault{{Code: "ThrottlingException", Status: 400}, {Code: "RequestThrottled", Status: 403}, {Code: "KMS.ThrottlingException", Status: 400}} {
		inBubble(t, standard, func(f *fixture) {
			f.send(numbered("A", 10)...)
			f.fault = func(c pollertest.Call, n int) pollertest.Fault {
				if n <= 9 && (c.Action == receive || c.Action == deleteBatch) {
					return fault
				}
				return pollertest.Fault{}
			}
			equal(f, "deleted", f.drain(poller.Route{}).Deleted, 10)
		})
	}
}

func TestInFlightLimitSlowsTheRunWithoutSpinning(t *testing.T) {
	inBubble(t, pollertest.QueueConfig{Name: "jobs", InFlightLimit: 20}, func(f *fixture) {
		f.send(numbered("A", 200)...)
		r := f.drain(poller.Route{Concurrency: 100, Handler: takes(300 * time.Millisecond)})
		equal(f, "deleted", r.Deleted, 200)
		between(f, "receives", r.Requests.Receive, 20, 35)
	})
}

func TestDeadlineThatLeavesNoTimeIsRefused(t *testing.T) {
	for timeout, want := range map[time.Duration]string{-time.Second: "already passed", time.Second: "POLLER_FLUSH_MARGIN"} {
		inBubble(t, standard, func(f *fixture) {
			_, err := f.try(f.poller(poller.Route{}), timeout, "{}")
			errorHas(f, err, want)
			equal(f, "requests", f.asked, map[string]int{})
		})
	}
}

func TestHeldBytesStayWithinTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var held atomic.Int64
		most := 0
		server := pollertest.New(pollertest.Config{Latency: latency, Observe: func(c pollertest.Call) {
			most = max(most, int(held.Add(int64(len(c.Messages)))))
		}})
		queue, body := server.AddQueue(standard), strings.Repeat("x", 1<<20)
		for range 200 {
			queue.Send(body)
		}
		f := &fixture{T: t, server: server, queue: queue}
		cfg := f.config(poller.Route{Concurrency: 100, Handler: func(ctx context.Context, m poller.Message) error {
			defer held.Add(-1)
			return takes(100*time.Millisecond)(ctx, m)
		}})
		cfg.MaxHeldBytes = 40 << 20
		equal(f, "deleted", f.tick(f.build(cfg), time.Minute).Deleted, 200)
		between(f, "most MiB held", most, 30, 40)
	})
}
