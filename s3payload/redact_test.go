package s3payload_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

func TestPanicKeepsItsPlaceAndQuotesNoPayload(t *testing.T) {
	loader := newLoader(t, &bucket{objects: map[string]string{"k": private}}, 0)
	for name, route := range map[string]poller.Route{
		"one":   {Queue: "in", Handler: loader.Handler(func(_ context.Context, msg poller.Message) error { panic("bad order " + msg.Body) })},
		"batch": {Queue: "in", BatchHandler: loader.BatchHandler(func(_ context.Context, msgs []poller.Message) error { panic(fmt.Errorf("bad order %s", msgs[0].Body)) })},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := pollertest.New(pollertest.Config{})
				in, msg := server.AddQueue(pollertest.QueueConfig{Name: "in"}), pointer("k", len(private))
				if _, err := server.SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: new(in.URL()), MessageBody: &msg.Body, MessageAttributes: msg.Attributes}); err != nil {
					t.Fatal(err)
				}
				r := run(t, poller.Config{SQS: server, Routes: []poller.Route{route}})
				if r.Failed != 1 || !strings.Contains(r.LastError, "redact_test.go:") || !strings.HasSuffix(r.LastError, "bad order [redacted]") {
					t.Errorf("%d failed with %q", r.Failed, r.LastError)
				}
			})
		})
	}
}

func TestPanicThatQuotesNoPayloadKeepsItsValue(t *testing.T) {
	boom := errors.New("boom")
	defer func() {
		if got, _ := recover().(error); !errors.Is(got, boom) {
			t.Errorf("the panic became %v", got)
		}
	}()
	loader := newLoader(t, &bucket{objects: map[string]string{"k": private}}, 0)
	_ = loader.Handler(func(context.Context, poller.Message) error { panic(boom) })(t.Context(), pointer("k", len(private)))
}

func TestFailureQuotesNoPayloadOfItsCall(t *testing.T) {
	loader := newLoader(t, &bucket{objects: map[string]string{"a": "order 1", "b": "order 1 for " + private}}, 0)
	msgs := []poller.Message{pointer("a", 7), pointer("b", 18), {ID: "c", Body: "order 1 from " + private}}
	quote := func(msgs []poller.Message) error {
		return fmt.Errorf("clashes with %s and %s", msgs[1].Body, msgs[2].Body)
	}
	for _, handler := range []poller.BatchHandler{
		func(_ context.Context, msgs []poller.Message) error { return quote(msgs) },
		func(_ context.Context, msgs []poller.Message) error { return poller.Failures{"a": quote(msgs)} },
	} {
		failures, _ := errors.AsType[poller.Failures](loader.BatchHandler(handler)(t.Context(), msgs))
		wantError(t, failures["a"], func(error) bool { return true }, "clashes with [redacted] and [redacted]")
	}
}
