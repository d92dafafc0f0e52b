package target_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
	"github.com/poller/poller/target"
)

// run runs a route once through the real poller, and checks that its log leaks nothing.
func run(t *testing.T, client poller.SQSClient, route poller.Route) poller.RouteReport {
	t.Helper()
	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	report, err := must(poller.New(poller.Config{SQS: client, Routes: []poller.Route{route}, Logger: logger})).Run(ctx)
	if err != nil || strings.Contains(log.String(), private) {
		t.Fatalf("run: %v\n%s", err, &log)
	}
	return report.Routes[0]
}

func move(t *testing.T, client poller.SQSClient, from, to *pollertest.Queue) poller.RouteReport {
	t.Helper()
	q := must(target.NewQueue(target.QueueConfig{SQS: client, Queue: to.ARN()}))
	return run(t, client, poller.Route{Queue: from.URL(), BatchHandler: q.Handle})
}

func TestRunMoves200StandardMessagesIn20Calls(t *testing.T) {
	server := pollertest.New(pollertest.Config{})
	in, out := server.AddQueue(pollertest.QueueConfig{Name: "in"}), server.AddQueue(pollertest.QueueConfig{Name: "out"})
	for i := range 200 {
		in.Send(fmt.Sprint(i))
	}
	want := slices.Sorted(slices.Values(bodies(in)))
	move(t, sqs.NewFromConfig(awsAt(t, server.ServeHTTP)), in, out)
	if got := slices.Sorted(slices.Values(bodies(out))); in.Len() > 0 || !slices.Equal(got, want) || server.Count(send) != 20 {
		t.Errorf("%d moved in %d calls, %d left", len(got), server.Count(send), in.Len())
	}
}

func TestRunMovesFIFOMessagesInOrderThroughRefusals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sends atomic.Int32
		server := pollertest.New(pollertest.Config{Latency: time.Millisecond, Intercept: func(c pollertest.Call) pollertest.Fault {
			if c.Action == send && sends.Add(1)%23 == 0 {
				return pollertest.Fault{Entries: map[int]pollertest.EntryFault{0: {}}}
			}
			return pollertest.Fault{}
		}})
		in, out := server.AddQueue(pollertest.QueueConfig{Name: "in.fifo"}), server.AddQueue(pollertest.QueueConfig{Name: "out.fifo"})
		for i := range 200 {
			group := string(rune('A' + i%5))
			in.SendGroup(group, fmt.Sprint(group, i))
		}
		want, refusals := byGroup(bodies(in)), 0
		for runs := 0; in.Len() > 0 && runs < 50; runs++ {
			refusals += move(t, server, in, out).Refusals
			time.Sleep(15 * time.Minute)
		}
		if diff := cmp.Diff(want, byGroup(bodies(out))); diff != "" || refusals == 0 {
			t.Errorf("after %d refusals: %s", refusals, diff)
		}
	})
}

func TestRunMovesAMessageIntactUpToItsLimitOfMoves(t *testing.T) {
	const trace = "Root=1-5759e988-bd862e3fe1be46a994272793;Sampled=1"
	few := attributes{"s": text("é\n"), "b": {DataType: new("Binary.png"), BinaryValue: []byte{0, 255}}}
	ten := attributes{}
	for i := range 10 {
		ten[fmt.Sprint("a", i)] = text("v")
	}
	counted := maps.Clone(few)
	counted["PollerMoves"] = types.MessageAttributeValue{DataType: new("Number"), StringValue: new("3")}
	for name, c := range map[string]struct {
		body             string
		sent, want       attributes
		trace, wantTrace string
	}{
		"with room":      {private, few, counted, trace, "^" + trace + "$"},
		"ten attributes": {private, ten, ten, trace, "^" + trace + ";PollerMoves=3$"},
		"largest body":   {strings.Repeat("x", 1<<20), nil, nil, "", `^Root=1-[0-9a-f]{8}-[0-9a-f]{24};Sampled=0;PollerMoves=3$`},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := pollertest.New(pollertest.Config{})
				a, b := server.AddQueue(pollertest.QueueConfig{Name: "a.fifo"}), server.AddQueue(pollertest.QueueConfig{Name: "b.fifo"})
				in := &sqs.SendMessageInput{
					QueueUrl: new(a.URL()), MessageBody: &c.body, MessageAttributes: c.sent, MessageGroupId: new("g"), MessageDeduplicationId: new("d"),
				}
				if c.trace != "" {
					in.MessageSystemAttributes = map[string]types.MessageSystemAttributeValue{"AWSTraceHeader": {DataType: new("String"), StringValue: &c.trace}}
				}
				must(server.SendMessage(t.Context(), in))

				// All within the deduplication window, so b gets the same content twice.
				moved := []int{move(t, server, a, b).Deleted, move(t, server, b, a).Deleted, move(t, server, a, b).Deleted, move(t, server, b, a).Deleted}
				if !slices.Equal(moved, []int{1, 1, 1, 0}) || a.Len() != 0 || b.Len() != 1 {
					t.Fatalf("moved %v, leaving %d and %d", moved, a.Len(), b.Len())
				}
				time.Sleep(time.Hour)
				var got poller.Message
				run(t, server, poller.Route{Queue: b.URL(), Handler: func(_ context.Context, msg poller.Message) error {
					got = msg
					return nil
				}})
				if diff := cmp.Diff(c.want, got.Attributes, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(types.MessageAttributeValue{})); diff != "" {
					t.Error(diff)
				}
				if trace := got.Raw.Attributes["AWSTraceHeader"]; got.Body != c.body || got.Group != "g" || !regexp.MustCompile(c.wantTrace).MatchString(trace) {
					t.Errorf("%d bytes in group %q with trace %q", len(got.Body), got.Group, trace)
				}
			})
		})
	}
}

func TestRunFeedsLargeBodiesToAFunctionAndKeepsOnlyItsFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := pollertest.New(pollertest.Config{})
		in := server.AddQueue(pollertest.QueueConfig{Name: "in"})
		in.Send(private)
		for range 10 {
			in.Send(strings.Repeat("x", 1<<20))
		}
		client := function(func(event events.SQSEvent) (response events.SQSEventResponse) {
			for _, r := range event.Records {
				if r.EventSourceARN != in.ARN() || r.ReceiptHandle == "" || r.Attributes["SentTimestamp"] == "" || r.Attributes["SenderId"] == "" {
					t.Errorf("a record from %s has the attributes %v", r.EventSourceARN, r.Attributes)
				}
				if r.Body == private {
					response.BatchItemFailures = []events.SQSBatchItemFailure{{ItemIdentifier: r.MessageId}}
				}
			}
			return response
		})
		run(t, server, poller.Route{Queue: "in", BatchHandler: must(target.NewLambda(target.LambdaConfig{Client: client, Function: "ship"})).Handle})
		if left := bodies(in); !slices.Equal(left, []string{private}) {
			t.Errorf("%d messages are left", len(left))
		}
	})
}

// answering is an HTTP target whose endpoint answers with the status that a body starts with.
func answering(cfg target.HTTPConfig) poller.Handler {
	cfg.URL = "http://127.0.0.1/" + private
	cfg.Transport = transportFunc(func(r *http.Request) (*http.Response, error) {
		status := must(strconv.Atoi(string(must(io.ReadAll(r.Body))[:3])))
		return &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {"300"}}, Body: http.NoBody}, nil
	})
	return must(target.NewHTTP(cfg)).Handle
}

func TestRunSettlesEachMessageByItsHTTPStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := pollertest.New(pollertest.Config{})
		dead := server.AddQueue(pollertest.QueueConfig{Name: "dead"})
		in := server.AddQueue(pollertest.QueueConfig{Name: "in", DeadLetter: dead, MaxReceiveCount: 5})
		for _, status := range []string{"200", "422", "500", "429"} {
			in.Send(status + private)
		}
		start := time.Now()
		run(t, server, poller.Route{Queue: "in", Handler: answering(target.HTTPConfig{PermanentStatuses: []int{422}})})
		if !slices.Equal(bodies(dead), []string{"422" + private}) || !slices.Equal(bodies(in), []string{"500" + private, "429" + private}) {
			t.Fatalf("dead-lettered %v and kept %v", bodies(dead), bodies(in))
		}
		if delay := in.Messages()[0].VisibleAt.Sub(start); delay < 300*time.Second || delay > 305*time.Second {
			t.Errorf("backs off for %v, want 5m", delay)
		}
		// A refused message is kept for a later run, so it stays hidden past its wait.
		if delay := in.Messages()[1].VisibleAt.Sub(start); delay < 300*time.Second || delay > 455*time.Second {
			t.Errorf("is hidden for %v, want 5m and up to two and a half ticks", delay)
		}
	})
}

func TestRunStopsEarlyAndDeletesNothingWhenItsTargetIsDown(t *testing.T) {
	missing := must(target.NewQueue(target.QueueConfig{SQS: pollertest.New(pollertest.Config{}), Queue: "missing"}))
	for name, route := range map[string]poller.Route{
		"HTTP":  {Handler: answering(target.HTTPConfig{})},
		"print": {Handler: target.Print(&disk{})},
		"queue": {BatchHandler: missing.Handle},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := pollertest.New(pollertest.Config{})
				in := server.AddQueue(pollertest.QueueConfig{Name: "in"})
				for range 500 {
					in.Send("503" + private)
				}
				route.Queue = "in"
				if report := run(t, server, route); report.StopReason != "unavailable" || report.Received == 500 || in.Len() != 500 {
					t.Errorf("%d are left after %+v", in.Len(), report)
				}
			})
		})
	}
}
