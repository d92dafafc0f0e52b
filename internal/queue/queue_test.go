package queue

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/google/go-cmp/cmp"

	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/pollertest"
)

func TestDescribeFindsTheQueueAndReadsItsAttributes(t *testing.T) {
	server := pollertest.New(pollertest.Config{})
	dead := server.AddQueue(pollertest.QueueConfig{Name: "dead.fifo"})
	orders := server.AddQueue(pollertest.QueueConfig{
		Name: "orders.fifo", VisibilityTimeout: time.Minute, Retention: time.Hour, MaxMessageSize: 2048, DeadLetter: dead, MaxReceiveCount: 7,
	})
	orders.SendGroup("a", "x")
	q := open(t, server, "orders.fifo")
	receive(t, q)
	orders.SendGroup("a", "y")
	orders.SendGroup("a", "z")
	info, err := q.Describe(t.Context(), nil)
	want := Info{
		ARN: orders.ARN(), Visibility: time.Minute, Retention: time.Hour, MaxBytes: 2048, CallLimited: true,
		DeadLetter: "dead.fifo", DeadLetterARN: dead.ARN(), MaxReceives: 7, Depth: 2, InFlight: 1,
	}
	if diff := cmp.Diff(want, info); diff != "" || err != nil {
		t.Error(err, diff)
	}
	if got := q.TakeRequests(); got != (Requests{Receive: 1, Other: 1}) || q.URL != orders.URL() {
		t.Errorf("%+v to %s", got, q.URL)
	}
}

func TestRedrivePolicyIsReadHoweverItsCountIsWritten(t *testing.T) {
	const arn = `"deadLetterTargetArn":"arn:aws:sqs:us-east-1:123456789012:dead"`
	for policy, want := range map[string]int{
		`{` + arn + `,"maxReceiveCount":5}`: 5, `{` + arn + `,"maxReceiveCount":"5"}`: 5, ``: 0, `{}`: 0, `{` + arn: 0,
	} {
		info := new(Queue).parseInfo(map[string]string{"RedrivePolicy": policy})
		if info.MaxReceives != want || (info.DeadLetter == "dead") != (want > 0) {
			t.Errorf("%s: %+v", policy, info)
		}
	}
}

func TestSourcesAreTheQueuesThatRedriveHere(t *testing.T) {
	server := pollertest.New(pollertest.Config{})
	dead := server.AddQueue(pollertest.QueueConfig{Name: "dead"})
	orders := server.AddQueue(pollertest.QueueConfig{Name: "orders", DeadLetter: dead, MaxReceiveCount: 5})
	for name, want := range map[string][]string{"dead": {orders.URL()}, "orders": nil} {
		if got, err := open(t, server, name).Sources(t.Context()); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
	if _, err := open(t, struct{ Client }{server}, "dead").Sources(t.Context()); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a client that cannot ask gave %v", err)
	}
}

func TestCallIsRetriedByItsKindAndEachTryIsCounted(t *testing.T) {
	for _, c := range []struct {
		fault   pollertest.Fault
		kind    Kind
		tries   int
		mention string
	}{
		{pollertest.Fault{Status: 500}, Transient, maxAttempts, "InternalError"},
		{pollertest.Fault{LoseReply: true}, Transient, maxAttempts, "sqs:GetQueueUrl on queue orders"},
		{pollertest.Fault{Hang: true}, Transient, maxAttempts, "deadline exceeded"},
		{pollertest.Fault{Code: "RequestThrottled"}, Throttled, maxThrottledAttempts, "throttled"},
		{pollertest.Fault{Code: "KmsThrottled"}, Throttled, maxThrottledAttempts, "throttled"},
		{pollertest.Fault{Code: "InvalidAddress"}, Refused, 1, "InvalidAddress"},
		{pollertest.Fault{Code: "AccessDenied"}, Fatal, 1, "IAM"},
		{pollertest.Fault{Code: "KmsDisabled"}, Fatal, 1, "kms:Decrypt"},
		{pollertest.Fault{Code: "ExpiredToken"}, Fatal, 1, "credentials"},
		{pollertest.Fault{Code: "QueueDoesNotExist"}, Fatal, 1, "does not exist in that account and region, or access to it is denied"},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := failing("GetQueueUrl", slices.Repeat([]pollertest.Fault{c.fault}, 100)...)
			server.AddQueue(pollertest.QueueConfig{Name: "orders"})
			q := New(server, settings.QueueRef{Name: "orders"})
			_, err := q.Describe(t.Context(), nil)
			wantError(t, err, c.kind, c.mention)
			if counted, made := q.TakeRequests().Other, server.Count("GetQueueUrl"); counted != c.tries || made != c.tries {
				t.Errorf("%+v: %d tries, %d counted, want %d", c.fault, made, counted, c.tries)
			}
		})
	}
}

func TestEntrysCodeDecidesBeforeSenderFault(t *testing.T) {
	for _, c := range []struct {
		code        string
		senderFault bool
		want        Kind
	}{
		{"ThrottlingException", true, Throttled}, {"KMS.ThrottlingException", true, Throttled}, {"KMS.DisabledException", true, Fatal},
		{"ReceiptHandleIsInvalid", false, Refused}, {"InvalidMessageContents", false, Refused},
		{"Unheard", true, Refused}, {"Unheard", false, Transient},
	} {
		wantError(t, entryError(actSend, "q", types.BatchResultErrorEntry{Code: &c.code, SenderFault: c.senderFault}), c.want, c.code)
	}
}

func TestRetriedFIFOReceiveRecoversALostAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := failing("ReceiveMessage", pollertest.Fault{LoseReply: true})
		server.AddQueue(pollertest.QueueConfig{Name: "q.fifo"}).SendGroup("a", "x")
		if got := receive(t, open(t, server, "q.fifo")); len(got) != 1 || got[0].Attributes["ApproximateReceiveCount"] != "1" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestBatchErrorsAreInEntryOrderAndQuoteNoHandle(t *testing.T) {
	server := pollertest.New(pollertest.Config{})
	stored := server.AddQueue(pollertest.QueueConfig{Name: "q"})
	stored.Send("x")
	q := open(t, server, "q")
	handle := *receive(t, q)[0].ReceiptHandle
	for _, errs := range [][]error{
		q.ChangeVisibility(t.Context(), []Change{{"s3cr3t", time.Minute}, {handle, time.Minute}}, time.Second),
		q.DeleteBatch(t.Context(), []string{"s3cr3t", handle}),
		{q.Delete(t.Context(), "s3cr3t"), nil},
	} {
		wantError(t, errs[0], Refused, "ReceiptHandleIsInvalid")
		if strings.Contains(errs[0].Error(), "s3cr3t") || errs[1] != nil {
			t.Errorf("got %v", errs)
		}
	}
	if stored.Len() != 0 {
		t.Error("the message was not deleted")
	}
}

func TestSendLeavesOutTheListFieldsOfAttributes(t *testing.T) {
	server := pollertest.New(pollertest.Config{})
	server.AddQueue(pollertest.QueueConfig{Name: "q"})
	spy := &sendSpy{Client: server}
	received := text("v")
	received.StringListValues, received.BinaryListValues = []string{}, [][]byte{}
	if _, err := open(t, spy, "q").Send(t.Context(), []Outgoing{{Body: "x", Attributes: attributes{"a": received}}}); err != nil {
		t.Fatal(err)
	}
	if sent := spy.in.Entries[0].MessageAttributes["a"]; sent.StringListValues != nil || sent.BinaryListValues != nil || *sent.StringValue != "v" {
		t.Errorf("sent %+v", sent)
	}
}

func TestAnswerThatLeavesOutAnEntryConfirmsNone(t *testing.T) {
	server := pollertest.New(pollertest.Config{})
	server.AddQueue(pollertest.QueueConfig{Name: "q"})
	spy := &sendSpy{Client: server, tamper: func(out *sqs.SendMessageBatchOutput) { out.Successful = out.Successful[:1] }}
	results, err := open(t, spy, "q").Send(t.Context(), []Outgoing{{Body: "x"}, {Body: "y"}})
	if err != nil || len(results) != 2 {
		t.Fatal(results, err)
	}
	for _, sent := range results {
		wantError(t, sent.Err, Transient, "incomplete")
	}
}
