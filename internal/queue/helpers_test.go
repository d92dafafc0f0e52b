package queue

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/pollertest"
)

const send = "SendMessageBatch"

type attributes = map[string]types.MessageAttributeValue

func text(value string) types.MessageAttributeValue {
	return types.MessageAttributeValue{DataType: new("String"), StringValue: &value}
}

func numbered(n int) attributes {
	all := attributes{}
	for i := range n {
		all[fmt.Sprint("a", i)] = text("v")
	}
	return all
}

// open returns the named queue, described, with no request counted yet.
func open(t *testing.T, client Client, name string) *Queue {
	t.Helper()
	q := New(client, settings.QueueRef{Name: name})
	if _, err := q.Describe(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	q.TakeRequests()
	return q
}

func receive(t *testing.T, q *Queue) []types.Message {
	t.Helper()
	messages, err := q.Receive(t.Context(), nil, Poll{Max: MaxBatch, Wait: time.Second, Visibility: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	return messages
}

// failing gives an action's first calls the faults, in turn.
func failing(action string, faults ...pollertest.Fault) *pollertest.Server {
	return pollertest.New(pollertest.Config{Intercept: func(c pollertest.Call) (fault pollertest.Fault) {
		if c.Action == action && len(faults) > 0 {
			fault, faults = faults[0], faults[1:]
		}
		return fault
	}})
}

// sendSpy keeps the last send, and lets a test change its answer.
type sendSpy struct {
	Client
	in     *sqs.SendMessageBatchInput
	tamper func(*sqs.SendMessageBatchOutput)
}

func (s *sendSpy) SendMessageBatch(ctx context.Context, in *sqs.SendMessageBatchInput, _ ...func(*sqs.Options)) (*sqs.SendMessageBatchOutput, error) {
	s.in = in
	out, err := s.Client.SendMessageBatch(ctx, in)
	if s.tamper != nil && err == nil {
		s.tamper(out)
	}
	return out, err
}

func wantError(t *testing.T, err error, kind Kind, mention string) {
	t.Helper()
	if err == nil || KindOf(err) != kind || !strings.Contains(err.Error(), mention) {
		t.Errorf("got %v of kind %d, want kind %d and %q", err, KindOf(err), kind, mention)
	}
}
