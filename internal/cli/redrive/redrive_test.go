package redrive

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/cli/sweep"
	"github.com/poller/poller/internal/filter"
	"github.com/poller/poller/internal/queue"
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

// queues is a queue, orders, and its dead-letter queue.
type queues struct {
	server       *pollertest.Server
	orders, dead *pollertest.Queue
}

// newQueues makes so many dead letters. A suffix of ".fifo" puts them in one group.
func newQueues(suffix string, letters int, intercept func(pollertest.Call) pollertest.Fault) queues {
	q := queues{server: pollertest.New(pollertest.Config{Latency: 20 * time.Millisecond, Intercept: intercept})}
	q.dead = q.server.AddQueue(pollertest.QueueConfig{Name: "dead" + suffix})
	q.orders = q.server.AddQueue(pollertest.QueueConfig{Name: "orders" + suffix, DeadLetter: q.dead, MaxReceiveCount: 1})
	for i := range letters {
		if suffix == "" {
			q.dead.Send(strconv.Itoa(i))
		} else {
			q.dead.SendGroup("g", strconv.Itoa(i))
		}
	}
	return q
}

func (q queues) redrive(ctx context.Context, cfg Config) (Result, error) {
	from, err := sweep.Open(ctx, q.server, settings.QueueRef{Name: q.dead.Name()})
	if err != nil {
		return Result{}, err
	}
	if cfg.Targets, err = FindTargets(ctx, from, target.QueueConfig{SQS: q.server}); err != nil {
		return Result{}, err
	}
	return Run(ctx, from, cfg)
}

// always gives every call of the action the fault.
func always(action string, fault pollertest.Fault) func(pollertest.Call) pollertest.Fault {
	return func(c pollertest.Call) pollertest.Fault {
		if c.Action != action {
			return pollertest.Fault{}
		}
		return fault
	}
}

// once gives the nth call of the action the fault.
func once(n int32, action string, fault pollertest.Fault) func(pollertest.Call) pollertest.Fault {
	var calls atomic.Int32
	return func(c pollertest.Call) pollertest.Fault {
		if c.Action != action || calls.Add(1) != n {
			return pollertest.Fault{}
		}
		return fault
	}
}

func TestAFalselyEmptyAnswerDoesNotEndASlowRedrive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueues("", 20, once(2, receive, pollertest.Fault{Empty: true}))
		result, err := q.redrive(t.Context(), Config{Rate: settings.Rate{Messages: 6, Per: time.Minute}})
		if err != nil || q.orders.Len() != 20 || q.dead.Len() > 0 {
			t.Errorf("%d moved and %d left: %+v, %v", q.orders.Len(), q.dead.Len(), result, err)
		}
	})
}

func TestSendsWaitWhileDeletesFail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueues("", 3000, always(remove, pollertest.Fault{Status: 500}))
		result, err := q.redrive(t.Context(), Config{})
		if copied := q.orders.Len(); err == nil || copied > 400 || result.Undeleted != copied {
			t.Errorf("%d were copied and not deleted: %+v, %v", copied, result, err)
		}
	})
}

func TestAMessageWhoseExtensionFailedIsStillDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The second is sent when its extension has just been denied, and it is still hidden.
		q := newQueues("", 2, always(change, pollertest.Fault{Code: "AccessDenied"}))
		result, err := q.redrive(t.Context(), Config{Rate: settings.Rate{Messages: 1, Per: 47 * time.Second}, Visibility: time.Minute})
		if err != nil || q.orders.Len() != 2 || q.dead.Len() > 0 || result.Undeleted > 0 {
			t.Errorf("%d moved and %d left: %+v, %v", q.orders.Len(), q.dead.Len(), result, err)
		}
	})
}

func TestOnlyWhatIsLeftCountsAsUndeleted(t *testing.T) {
	refusal := pollertest.Fault{Entries: map[int]pollertest.EntryFault{0: {Code: "ReceiptHandleIsInvalid", SenderFault: true}}}
	for name, c := range map[string]struct {
		intercept func(pollertest.Call) pollertest.Fault
		someLeft  bool
	}{
		"refused once":   {once(1, remove, refusal), false},
		"refused always": {always(remove, refusal), true},
	} {
		synctest.Test(t, func(t *testing.T) {
			q := newQueues(".fifo", 15, c.intercept)
			result, err := q.redrive(t.Context(), Config{})
			if left := q.dead.Len(); err != nil || (left > 0) != c.someLeft || result.Undeleted != left || (result.LastError != nil) != c.someLeft {
				t.Errorf("%s: %d left: %+v, %v", name, left, result, err)
			}
		})
	}
}

func TestAFailedReleaseInTheMiddleIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		short := once(1, receive, pollertest.Fault{Limit: 3}) // so the group is released for another look
		q := newQueues(".fifo", 5, func(c pollertest.Call) pollertest.Fault {
			if c.Action == change {
				return pollertest.Fault{Code: "AccessDenied"}
			}
			return short(c)
		})
		none, _ := filter.Parse(`{"body":["none"]}`)
		_, err := q.redrive(t.Context(), Config{Filter: none})
		hidden := slices.ContainsFunc(q.dead.Messages(), func(m pollertest.Message) bool { return m.Hidden })
		if !hidden || err == nil || !strings.Contains(err.Error(), "3 messages could not be released") {
			t.Errorf("some are hidden: %t; got the error %v", hidden, err)
		}
	})
}

func TestAGroupWithTwoSourcesStopsAtItsFirstFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueues(".fifo", 0, func(c pollertest.Call) pollertest.Fault {
			if c.Action == send && c.Queue == "refunds.fifo" {
				return pollertest.Fault{Code: "InvalidParameterValue"}
			}
			return pollertest.Fault{}
		})
		refunds := q.server.AddQueue(pollertest.QueueConfig{Name: "refunds.fifo", DeadLetter: q.dead, MaxReceiveCount: 1})
		for i, source := range []*pollertest.Queue{q.orders, refunds, q.orders} {
			_, err := q.server.SendMessage(t.Context(), &sqs.SendMessageInput{
				QueueUrl: new(q.dead.URL()), MessageBody: new("x"), MessageGroupId: new("g"), MessageDeduplicationId: new(strconv.Itoa(i)),
				MessageAttributes: map[string]types.MessageAttributeValue{
					queue.FailureAttribute: {DataType: new("String"), StringValue: new(`{"source":"` + source.ARN() + `"}`)},
				},
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		result, err := q.redrive(t.Context(), Config{})
		if err != nil || q.orders.Len() != 1 || q.dead.Len() != 2 || result.Failed != 2 {
			t.Errorf("%d moved and %d left: %+v, %v", q.orders.Len(), q.dead.Len(), result, err)
		}
	})
}
