package pollertest_test

import (
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"github.com/poller/poller/pollertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a server with one queue.
type fixture struct {
	*pollertest.Server
	t   testing.TB
	q   *pollertest.Queue
	url *string
}

var (
	standard = pollertest.QueueConfig{Name: "orders"}
	fifo     = pollertest.QueueConfig{Name: "orders.fifo"}
)

func setUp(t testing.TB, config pollertest.Config, queue pollertest.QueueConfig) fixture {
	srv := pollertest.New(config)
	q := srv.AddQueue(queue)
	return fixture{Server: srv, t: t, q: q, url: aws.String(q.URL())}
}

// once injects a fault into the action's first call.
func once(action string, fault pollertest.Fault) pollertest.Config {
	faults := make(chan pollertest.Fault, 1)
	faults <- fault
	close(faults)
	return pollertest.Config{Intercept: func(c pollertest.Call) pollertest.Fault {
		if c.Action != action {
			return pollertest.Fault{}
		}
		return <-faults
	}}
}

// send puts each body in the group of its first letter.
func (f fixture) send(bodies ...string) fixture {
	for _, body := range bodies {
		f.q.SendGroup(body[:1], body)
	}
	return f
}

func (f fixture) request(limit, wait int32) *sqs.ReceiveMessageInput {
	return &sqs.ReceiveMessageInput{QueueUrl: f.url, MaxNumberOfMessages: limit, WaitTimeSeconds: wait}
}

func (f fixture) receive(limit, wait int32) []types.Message {
	f.t.Helper()
	return f.receiveWith(f.request(limit, wait))
}

func (f fixture) receiveWith(in *sqs.ReceiveMessageInput) []types.Message {
	f.t.Helper()
	out, err := f.ReceiveMessage(f.t.Context(), in)
	if err != nil {
		f.t.Error(err) // not Fatal: polls run on goroutines of their own
		return nil
	}
	return out.Messages
}

func (f fixture) deletion(messages ...types.Message) *sqs.DeleteMessageBatchInput {
	in := &sqs.DeleteMessageBatchInput{QueueUrl: f.url}
	for i, m := range messages {
		in.Entries = append(in.Entries, types.DeleteMessageBatchRequestEntry{Id: aws.String(strconv.Itoa(i)), ReceiptHandle: m.ReceiptHandle})
	}
	return in
}

// delete returns the failed entries, as "id code senderFault".
func (f fixture) delete(messages ...types.Message) []string {
	f.t.Helper()
	out, err := f.DeleteMessageBatch(f.t.Context(), f.deletion(messages...))
	must(f.t, err)
	var failed []string
	for _, e := range out.Failed {
		failed = append(failed, fmt.Sprint(*e.Id, " ", *e.Code, " ", e.SenderFault))
	}
	return failed
}

func (f fixture) change(m types.Message, seconds int32) error {
	_, err := f.ChangeMessageVisibility(f.t.Context(), &sqs.ChangeMessageVisibilityInput{QueueUrl: f.url, ReceiptHandle: m.ReceiptHandle, VisibilityTimeout: seconds})
	return err
}

func bodies(messages []types.Message) []string {
	var all []string
	for _, m := range messages {
		all = append(all, *m.Body)
	}
	return all
}

func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return fmt.Sprint(err)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func check[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
