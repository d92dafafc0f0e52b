package target_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/harness/seeded"
	"github.com/poller/poller/pollertest"
	"github.com/poller/poller/target"
)

const send = "SendMessageBatch"

// queueOn adds a queue to server, and returns it with its target.
func queueOn(server *pollertest.Server, cfg pollertest.QueueConfig) (*pollertest.Queue, *target.Queue) {
	q := server.AddQueue(cfg)
	return q, must(target.NewQueue(target.QueueConfig{SQS: server, Queue: q.ARN()}))
}

func bodies(q *pollertest.Queue) []string {
	var all []string
	for _, m := range q.Messages() {
		all = append(all, m.Body)
	}
	return all
}

func byGroup(ids []string) map[byte][]string {
	groups := map[byte][]string{}
	for _, id := range ids {
		groups[id[0]] = append(groups[id[0]], id)
	}
	return groups
}

func TestQueueUsesAsFewCallsAsOrderAllows(t *testing.T) {
	ids := []string{"A1", "A2", "A3", "B1", "B2", "C1"}
	fair := fifoBatch(ids...)
	for i := range fair {
		fair[i].Queue, fair[i].QueueARN = "in", ""
	}
	for name, c := range map[string]struct {
		msgs   []poller.Message
		to     string
		calls  int
		groups string
	}{
		"standard to standard": {standardBatch(ids...), "out", 1, ""},
		"standard to FIFO":     {standardBatch(ids...), "out.fifo", 1, "A1A2A3B1B2C1"},
		"fair to FIFO":         {fair, "out.fifo", 1, "AAABBC"},
		"FIFO to standard":     {fifoBatch(ids...), "out", 1, "AAABBC"},
		"FIFO to FIFO":         {fifoBatch(ids...), "out.fifo", 3, "ABCABA"},
	} {
		t.Run(name, func(t *testing.T) {
			server := pollertest.New(pollertest.Config{})
			out, q := queueOn(server, pollertest.QueueConfig{Name: c.to})
			wantOutcome(t, q.Handle(t.Context(), c.msgs), committed)
			var groups strings.Builder
			for _, m := range out.Messages() {
				groups.WriteString(m.Group)
			}
			if server.Count(send) != c.calls || groups.String() != c.groups || !cmp.Equal(byGroup(bodies(out)), byGroup(ids)) {
				t.Errorf("%d calls sent %v in groups %s", server.Count(send), bodies(out), &groups)
			}
		})
	}
}

func TestQueueKeepsFIFOOrderThroughRefusalsAndLostReplies(t *testing.T) {
	seeded.Check(t, inBubble(func(t *rapid.T) {
		var ids []string
		for i, group := range rapid.SliceOfN(rapid.RuneFrom([]rune("ABC")), 1, 10).Draw(t, "groups") {
			ids = append(ids, fmt.Sprintf("%c%d", group, i))
		}
		faults := rapid.SliceOfN(rapid.SampledFrom([]pollertest.Fault{
			{}, {LoseReply: true}, {Code: "InvalidParameterValue"}, {Status: 500},
			{Entries: map[int]pollertest.EntryFault{0: {}}}, {Entries: map[int]pollertest.EntryFault{1: {SenderFault: true}}},
		}), 0, 8).Draw(t, "faults")
		server := pollertest.New(pollertest.Config{Intercept: func(c pollertest.Call) (fault pollertest.Fault) {
			if c.Action == send && len(faults) > 0 {
				fault, faults = faults[0], faults[1:]
			}
			return fault
		}})
		out, q := queueOn(server, pollertest.QueueConfig{Name: "out.fifo"})
		for pending := slices.Clone(ids); len(pending) > 0; {
			err := q.Handle(t.Context(), fifoBatch(pending...))
			pending = slices.DeleteFunc(pending, func(id string) bool { return errorOf(err, id) == nil })
		}
		if diff := cmp.Diff(byGroup(ids), byGroup(bodies(out))); diff != "" {
			t.Fatal(diff)
		}
	}))
}

// inBubble runs a property in virtual time.
func inBubble(property func(*rapid.T)) func(*rapid.T) {
	return func(t *rapid.T) { rapid.SyncTest(t, property) }
}

func TestQueueSplitsBySize(t *testing.T) {
	server := pollertest.New(pollertest.Config{})
	out, q := queueOn(server, pollertest.QueueConfig{Name: "out"})
	msgs := standardBatch("a", "b", "c", "d", "e")
	for i, size := range []int{1 << 20, 600_000, 600_000, 400_000, 400_000} {
		msgs[i].Body = strings.Repeat("x", size)
	}
	wantOutcome(t, q.Handle(t.Context(), msgs), committed)
	if out.Len() != 5 || server.Count(send) != 3 {
		t.Errorf("%d messages in %d calls, want 5 in 3", out.Len(), server.Count(send))
	}
}

func TestQueueSendsNothingBehindAMessageThatIsTooLarge(t *testing.T) {
	out, q := queueOn(pollertest.New(pollertest.Config{}), pollertest.QueueConfig{Name: "out", MaxMessageSize: 1024})
	msgs := fifoBatch("A1", "A2", "A3", "B1")
	msgs[1].Body = strings.Repeat(private, 200)
	wantOutcome(t, errorOf(q.Handle(t.Context(), msgs), "A2"), backsOff, "InvalidParameterValue")
	if got := bodies(out); !slices.Equal(got, []string{"A1", "B1"}) {
		t.Errorf("sent %v", got)
	}
}

func TestQueueFindsTheEntryThatSpoilsACall(t *testing.T) {
	server := pollertest.New(pollertest.Config{Intercept: func(c pollertest.Call) pollertest.Fault {
		if slices.ContainsFunc(c.Entries, func(e pollertest.Entry) bool { return e.Group == "B" }) {
			return pollertest.Fault{Code: "InvalidParameterValue"}
		}
		return pollertest.Fault{}
	}})
	out, q := queueOn(server, pollertest.QueueConfig{Name: "out.fifo"})
	wantOutcome(t, errorOf(q.Handle(t.Context(), fifoBatch("A1", "B1", "C1", "A2")), "B1"), backsOff)
	if got := bodies(out); !slices.Equal(got, []string{"A1", "C1", "A2"}) {
		t.Errorf("sent %v", got)
	}
}

func TestQueueMissingOrDeniedIsUnavailable(t *testing.T) {
	for action, iam := range map[string]string{
		"GetQueueUrl": "sqs:GetQueueUrl", "GetQueueAttributes": "sqs:GetQueueAttributes", send: "sqs:SendMessage on",
	} {
		for code, hint := range map[string]string{"AccessDenied": "IAM", "QueueDoesNotExist": "does not exist", "KmsAccessDenied": "kms:"} {
			server := pollertest.New(pollertest.Config{Intercept: func(c pollertest.Call) pollertest.Fault {
				return map[string]pollertest.Fault{action: {Code: code}}[c.Action]
			}})
			_, q := queueOn(server, pollertest.QueueConfig{Name: "out"})
			wantOutcome(t, errorOf(q.Handle(t.Context(), standardBatch("a")), "a"), unavailable, iam, hint)
		}
	}
}

func TestQueueReadyAsksUntilItSucceedsAndProbeAlways(t *testing.T) {
	server := pollertest.New(pollertest.Config{})
	q := must(target.NewQueue(target.QueueConfig{SQS: server, Queue: "out", Source: "in"}))
	wantOutcome(t, q.Ready(t.Context()), backsOff, "target queue", "does not exist")
	out := server.AddQueue(pollertest.QueueConfig{Name: "out"})
	wantOutcome(t, q.Ready(t.Context()), committed)
	must(server.DeleteQueue(t.Context(), &sqs.DeleteQueueInput{QueueUrl: new(out.URL())}))
	wantOutcome(t, q.Ready(t.Context()), committed)
	wantOutcome(t, q.Probe(t.Context()), backsOff, "does not exist")
}

func TestQueueNeverTargetsItself(t *testing.T) {
	server := pollertest.New(pollertest.Config{})
	in := server.AddQueue(pollertest.QueueConfig{Name: "in"})
	spellings := []string{in.Name(), in.URL(), in.ARN()}
	for _, to := range spellings {
		for _, from := range spellings {
			q := must(target.NewQueue(target.QueueConfig{SQS: server, Queue: to, Source: from}))
			wantOutcome(t, q.Ready(t.Context()), backsOff, "itself")
		}
		q := must(target.NewQueue(target.QueueConfig{SQS: server, Queue: to}))
		wantOutcome(t, q.Handle(t.Context(), []poller.Message{{ID: "a", Body: "a", QueueARN: in.ARN()}}), unavailable, "itself")
	}
	if in.Len() > 0 {
		t.Error("a message was sent")
	}
}

func TestQueueReachesANamesakeInAnotherRegion(t *testing.T) {
	home, abroad := pollertest.New(pollertest.Config{}), pollertest.New(pollertest.Config{})
	in, out := home.AddQueue(pollertest.QueueConfig{Name: "in"}), abroad.AddQueue(pollertest.QueueConfig{Name: "in"})
	arn := strings.Replace(out.ARN(), "us-east-1", "eu-west-1", 1)
	client := sqs.NewFromConfig(awsAt(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/"):
			home.ServeHTTP(w, r)
		case r.Header.Get("X-Amz-Target") == "AmazonSQS.GetQueueAttributes":
			fmt.Fprintf(w, `{"Attributes":{"QueueArn":%q}}`, arn)
		default:
			abroad.ServeHTTP(w, r)
		}
	}))
	q := must(target.NewQueue(target.QueueConfig{SQS: client, Queue: arn, Source: "in"}))
	wantOutcome(t, q.Handle(t.Context(), standardBatch("a")), committed)
	if in.Len() != 0 || out.Len() != 1 {
		t.Errorf("%d messages at home and %d abroad", in.Len(), out.Len())
	}
}

func TestNewQueueNamesEachBadField(t *testing.T) {
	_, err := target.NewQueue(target.QueueConfig{Source: "a b", MaxMoves: -1})
	wantBadFields(t, err, "SQS", "Queue", "Source", "MaxMoves")
}

func TestMoveDropsTheFailureAndCountsInItsPlace(t *testing.T) {
	out, q := queueOn(pollertest.New(pollertest.Config{}), pollertest.QueueConfig{Name: "out"})
	msgs := standardBatch("a")
	msgs[0].Attributes = attributes{"PollerFailure": text(`{"error":"boom"}`)}
	for i := range 9 {
		msgs[0].Attributes[fmt.Sprint("a", i)] = text("v")
	}
	wantOutcome(t, q.Handle(t.Context(), msgs), committed)
	got := out.Messages()[0].Attributes
	if len(got) != 10 || got["PollerMoves"].StringValue == nil || msgs[0].Attributes["PollerFailure"].StringValue == nil {
		t.Errorf("sent %v, and left the handler %v", got, msgs[0].Attributes)
	}
}
