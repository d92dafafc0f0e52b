package target_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/harness/wrongclock"
	"github.com/poller/poller/pollertest"
	"github.com/poller/poller/target"
)

func TestMoveThatIsTooLargeNamesBothSizes(t *testing.T) {
	for maxBytes, c := range map[int]struct {
		size int
		want string
	}{
		2048: {3000, "the message has 3000 bytes, and the queue takes 2048"},
		0:    {3 << 20, "the message has 3145728 bytes, and the queue takes 1048576"}, // refused as a whole call
	} {
		out, q := queueOn(pollertest.New(pollertest.Config{}), pollertest.QueueConfig{Name: "out", MaxMessageSize: maxBytes})
		msgs := standardBatch("a", "b")
		msgs[0].Body = strings.Repeat("x", c.size)
		wantOutcome(t, errorOf(q.Handle(t.Context(), msgs), "a"), backsOff, c.want)
		if !slices.Equal(bodies(out), []string{"b"}) {
			t.Errorf("%d messages were moved", out.Len())
		}
	}
}

func TestEntryThatIsThrottledOrLacksItsKeyIsNotTheMessagesFault(t *testing.T) {
	for code, want := range map[string]string{"ThrottlingException": unavailable, "KmsDisabled": unavailable, "InvalidMessageContents": backsOff} {
		server := pollertest.New(pollertest.Config{Intercept: func(pollertest.Call) pollertest.Fault {
			return pollertest.Fault{Entries: map[int]pollertest.EntryFault{0: {Code: code, SenderFault: want == unavailable}}}
		}})
		_, q := queueOn(server, pollertest.QueueConfig{Name: "out"})
		wantOutcome(t, errorOf(q.Handle(t.Context(), standardBatch("a")), "a"), want)
	}
}

func TestFIFOMoveOfUnknownOutcomeIsRetriedWhileARepeatIsStillDropped(t *testing.T) {
	for name, later := range map[string]pollertest.Fault{"lost": {LoseReply: true}, "hung": {Hang: true}, "throttled": {Code: "RequestThrottled"}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fault := pollertest.Fault{LoseReply: true}
				server := pollertest.New(pollertest.Config{Intercept: func(c pollertest.Call) (now pollertest.Fault) {
					if c.Action == send {
						now, fault = fault, later
					}
					return now
				}})
				in := server.AddQueue(pollertest.QueueConfig{Name: "dead.fifo"})
				out, q := queueOn(server, pollertest.QueueConfig{Name: "out.fifo"})
				in.SendGroup("g", "x")
				// As long as the first backoff of a dead letter, whose receives count on.
				route := poller.Route{Queue: in.URL(), BatchHandler: q.Handle, RetryDelay: 15 * time.Minute, MaxMessages: 1}
				run(t, server, route)
				fault, later = pollertest.Fault{}, pollertest.Fault{}
				for range 20 {
					time.Sleep(time.Minute)
					run(t, server, route)
				}
				if in.Len() != 0 || out.Len() != 1 {
					t.Errorf("%d left, and %d copies", in.Len(), out.Len())
				}
			})
		})
	}
}

func TestTraceHeaderThatCountsMovesStaysWithin256Characters(t *testing.T) {
	const ids = "Root=1-5759e988-bd862e3fe1be46a994272793;Parent=53995c3f42cd8ad8;Sampled=1"
	padded := func(start string, length int) string { return start + strings.Repeat("x", length-len(start)) }
	fits := padded(ids+";Own=", 256-len(";PollerMoves=1"))
	for name, c := range map[string]struct{ trace, want string }{
		"just fits":               {fits, fits + ";PollerMoves=1"},
		"one over":                {fits + "x", ids + ";PollerMoves=1"},
		"long field first":        {padded("Own=", 180) + ";" + ids + ";A=b", ids + ";PollerMoves=1"},
		"no fields":               {padded("Root=", 250), "Root=1-[0-9a-f]{8}-[0-9a-f]{24};Sampled=0;PollerMoves=1"},
		"too long from a release": {padded(ids+";Own=", 256) + ";PollerMoves=2", ids + ";PollerMoves=3"},
	} {
		server := pollertest.New(pollertest.Config{})
		out, q := queueOn(server, pollertest.QueueConfig{Name: "out", MaxMessageSize: 1024})
		msgs := standardBatch("a")
		msgs[0].Body, msgs[0].Raw.Attributes = strings.Repeat("x", 1024), map[string]string{"AWSTraceHeader": c.trace}
		wantOutcome(t, q.Handle(t.Context(), msgs), committed)
		moved := must(server.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: new(out.URL()), MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"}}))
		if got := moved.Messages[0].Attributes["AWSTraceHeader"]; len(got) > 256 || !regexp.MustCompile("^"+c.want+"$").MatchString(got) {
			t.Errorf("%s: %d characters: %s", name, len(got), got)
		}
	}
}

func TestAWSTargetsCorrectAClockThatIsTwentyMinutesOff(t *testing.T) {
	server := pollertest.New(pollertest.Config{})
	out := server.AddQueue(pollertest.QueueConfig{Name: "out"})
	client := sqs.NewFromConfig(awsAt(t, wrongclock.Handler(20*time.Minute, server).ServeHTTP))
	q := must(target.NewQueue(target.QueueConfig{SQS: client, Queue: out.URL()}))
	wantOutcome(t, q.Handle(t.Context(), standardBatch("a")), committed)

	l := lambdaAt(t, wrongclock.Handler(20*time.Minute, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP)
	wantOutcome(t, l.Handle(t.Context(), standardBatch("a")), committed)
}
