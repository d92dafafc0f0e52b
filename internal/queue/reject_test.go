package queue

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/pollertest"
)

var boom = Failure{
	Error: `status 422 <"no">`, Source: "arn:aws:sqs:us-east-1:123456789012:orders", MessageID: "m-1",
	Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
}

func sized(size int, attrs attributes) Rejected {
	return Rejected{&types.Message{MessageId: new("m-1"), Body: new(strings.Repeat("x", size)), MessageAttributes: attrs}, boom}
}

// reject returns what a dead-letter queue that takes maxBytes holds afterwards.
func reject(t *testing.T, server *pollertest.Server, maxBytes int, rejected ...Rejected) []pollertest.Message {
	t.Helper()
	dead := server.AddQueue(pollertest.QueueConfig{Name: "dead", MaxMessageSize: maxBytes})
	server.AddQueue(pollertest.QueueConfig{Name: "orders"})
	ids, errs := open(t, server, "orders").Reject(t.Context(), "dead", rejected)
	copies := dead.Messages()
	if len(copies) != len(rejected) || len(ids) != len(rejected) {
		t.Fatalf("%d copies of %d messages: %v", len(copies), len(rejected), errs)
	}
	for i, id := range ids {
		at := slices.IndexFunc(copies, func(m pollertest.Message) bool { return m.ID == id })
		if errs[i] != nil || at < 0 || copies[at].Body != *rejected[i].Message.Body {
			t.Errorf("message %d has the id %q and the error %v", i, id, errs[i])
		}
	}
	return copies
}

func explained(copies []pollertest.Message) (n int) {
	for _, m := range copies {
		if f, _ := FailureOf(m.Attributes); f == boom {
			n++
		}
	}
	return n
}

func TestFailureIsStoredAsJSON(t *testing.T) {
	const want = `{"error":"status 422 <\"no\">","source":"arn:aws:sqs:us-east-1:123456789012:orders","messageId":"m-1","time":"2026-01-02T03:04:05Z"}`
	got := reject(t, pollertest.New(pollertest.Config{}), 0, sized(1, nil))[0].Attributes["PollerFailure"]
	if *got.DataType != "String" || *got.StringValue != want {
		t.Errorf("got the %s %s", *got.DataType, *got.StringValue)
	}
}

func TestFailureMayHoldWhatSQSRefuses(t *testing.T) {
	r := sized(1, nil)
	r.Failure.Error = "\x00\x1b\ufffe\uffff\xff"
	if got, _ := FailureOf(reject(t, pollertest.New(pollertest.Config{}), 0, r)[0].Attributes); got.Error != "\x00\x1b\ufffe\uffff\ufffd" {
		t.Errorf("got %q", got.Error)
	}
}

func TestAttributeThatIsNoFailureIsNotRead(t *testing.T) {
	for _, value := range []string{"", "boom", "null", "{}", "[]", `{"error":7}`} {
		if f, ok := FailureOf(attributes{FailureAttribute: text(value)}); ok {
			t.Errorf("%q gave %+v", value, f)
		}
	}
}

func TestCopyGoesWithoutItsFailureWhereThereIsNoRoom(t *testing.T) {
	earlier := numbered(9)
	earlier[FailureAttribute] = text(`{"error":"earlier"}`)
	for name, c := range map[string]struct {
		rejected                               Rejected
		maxBytes, attributes, explained, calls int
	}{
		"nine attributes":                   {sized(1, numbered(9)), 0, 10, 1, 1},
		"ten attributes":                    {sized(1, numbered(10)), 0, 10, 0, 1},
		"ten with an earlier failure":       {sized(1, earlier), 0, 10, 1, 1},
		"the largest body":                  {sized(MaxMessageBytes, nil), 0, 0, 0, 1},
		"room only for the earlier failure": {sized(MaxMessageBytes-150, earlier), 0, 9, 0, 1},
		"the queue's own limit":             {sized(1000, nil), 1024, 0, 0, 2},
	} {
		t.Run(name, func(t *testing.T) {
			server := pollertest.New(pollertest.Config{})
			before := maps.Clone(c.rejected.Message.MessageAttributes)
			copies := reject(t, server, c.maxBytes, c.rejected)
			if len(copies[0].Attributes) != c.attributes || explained(copies) != c.explained || server.Count(send) != c.calls {
				t.Errorf("%d attributes and %d failures after %d calls", len(copies[0].Attributes), explained(copies), server.Count(send))
			}
			if !maps.EqualFunc(before, c.rejected.Message.MessageAttributes, func(a, b types.MessageAttributeValue) bool { return a.StringValue == b.StringValue }) {
				t.Error("the received message was changed")
			}
		})
	}
}

func TestCopiesThatOutgrowOneCallTakeTwoAndKeepTheirFailures(t *testing.T) {
	for _, rejected := range [][]Rejected{
		slices.Repeat([]Rejected{sized(MaxMessageBytes/2, nil)}, 2),
		slices.Repeat([]Rejected{sized(1, nil)}, 20),
	} {
		server := pollertest.New(pollertest.Config{})
		if n := explained(reject(t, server, 0, rejected...)); n != len(rejected) || server.Count(send) != 2 {
			t.Errorf("%d of %d have their failure, after %d calls", n, len(rejected), server.Count(send))
		}
	}
}

func TestCopyThatSpoilsACallCostsTheOthersNothing(t *testing.T) {
	refused := pollertest.Fault{Code: "InvalidParameterValue"}
	if n := explained(reject(t, failing(send, refused, refused), 0, sized(1, nil), sized(2, nil), sized(3, nil))); n != 2 {
		t.Errorf("%d have their failure, want 2", n)
	}
}

func TestFIFOCopyKeepsItsGroupAndTraceAndIsSentOnce(t *testing.T) {
	server := failing(send, pollertest.Fault{LoseReply: true})
	server.AddQueue(pollertest.QueueConfig{Name: "dead.fifo"})
	server.AddQueue(pollertest.QueueConfig{Name: "orders.fifo"})
	r := sized(1, nil)
	r.Message.Attributes = map[string]string{"MessageGroupId": "g", TraceHeader: "Root=1-5759e988-bd862e3fe1be46a994272793"}
	_, errs := open(t, server, "orders.fifo").Reject(t.Context(), "dead.fifo", []Rejected{r})
	got := receive(t, open(t, server, "dead.fifo"))
	if errs[0] != nil || len(got) != 1 || got[0].Attributes["MessageGroupId"] != "g" || got[0].Attributes[TraceHeader] != r.Message.Attributes[TraceHeader] {
		t.Errorf("got %+v, %v", got, errs)
	}
}

func TestCopyThatIsTooLargeEvenWithoutItsFailureNamesItsSize(t *testing.T) {
	server := pollertest.New(pollertest.Config{})
	server.AddQueue(pollertest.QueueConfig{Name: "dead", MaxMessageSize: 2048})
	server.AddQueue(pollertest.QueueConfig{Name: "orders"})
	_, errs := open(t, server, "orders").Reject(t.Context(), "dead", []Rejected{sized(3000, nil)})
	wantError(t, errs[0], Refused, "has 3000 bytes")
}
