package target_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
	"github.com/poller/poller/target"
)

// largeBatch has n messages of a standard queue, each with a body of that size.
func largeBatch(n, size int) []poller.Message {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprint(i)
	}
	msgs := standardBatch(ids...)
	for i := range msgs {
		msgs[i].Body += strings.Repeat(" ", size-len(msgs[i].Body))
	}
	return msgs
}

// failingOdd is a function that fails each message with an odd id, and counts its events' records.
func failingOdd(records *[]int) *target.Lambda {
	return must(target.NewLambda(target.LambdaConfig{Function: "ship", Client: function(func(event events.SQSEvent) (response events.SQSEventResponse) {
		*records = append(*records, len(event.Records))
		for _, r := range event.Records {
			if r.MessageId[len(r.MessageId)-1]%2 == 1 {
				response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: r.MessageId})
			}
		}
		return response
	})}))
}

func TestLambdaGetsALargeBatchInAsFewEventsAsItsSizeAllows(t *testing.T) {
	for size, want := range map[int]int{10: 1, 500: 2} {
		var records []int
		msgs := largeBatch(10_000, size)
		err := failingOdd(&records).Handle(t.Context(), msgs)
		for i, msg := range msgs {
			if failed := errorOf(err, msg.ID) != nil; failed != (i%2 == 1) {
				t.Fatalf("message %s: failed is %v", msg.ID, failed)
			}
		}
		if len(records) != want {
			t.Errorf("bodies of %d bytes took %d events, want %d", size, len(records), want)
		}
	}
}

func TestQueueMovesALargeBatchInFullCallsAndStopsWhenDenied(t *testing.T) {
	calls := 0
	server := pollertest.New(pollertest.Config{Intercept: func(c pollertest.Call) (fault pollertest.Fault) {
		if c.Action == send {
			if calls++; calls > 900 {
				fault.Code = "AccessDenied"
			}
		}
		return fault
	}})
	out, q := queueOn(server, pollertest.QueueConfig{Name: "out"})
	msgs := largeBatch(10_000, 10)
	err := q.Handle(t.Context(), msgs)
	var done []string
	for _, msg := range msgs {
		if errorOf(err, msg.ID) == nil {
			done = append(done, msg.Body)
		}
	}
	if len(done) != 9000 || calls != 901 || !slices.Equal(done, bodies(out)) {
		t.Errorf("%d committed and %d moved in %d calls", len(done), out.Len(), calls)
	}
}

// The time for each message must not grow with the batch.
func BenchmarkLargeBatch(b *testing.B) {
	for name, handler := range map[string]func() poller.BatchHandler{
		"lambda": func() poller.BatchHandler { return failingOdd(new([]int)).Handle },
		"queue": func() poller.BatchHandler {
			_, q := queueOn(pollertest.New(pollertest.Config{}), pollertest.QueueConfig{Name: "out"})
			return q.Handle
		},
	} {
		for _, n := range []int{100, 10_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				msgs := largeBatch(n, 100)
				for b.Loop() {
					_ = handler()(b.Context(), msgs)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/message")
			})
		}
	}
}
