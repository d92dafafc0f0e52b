package target_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"go.uber.org/goleak"

	"github.com/poller/poller"
	"github.com/poller/poller/target"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// private stands for whatever must reach no error.
const private = "s3cr3t"

const (
	committed   = "committed"
	backsOff    = "backs off"
	unavailable = "unavailable"
	rejected    = "rejected"
)

// outcome is what the poller makes of a handler's error.
func outcome(err error) string {
	switch {
	case err == nil:
		return committed
	case poller.IsUnavailable(err):
		return unavailable
	case poller.IsPermanent(err):
		return rejected
	}
	return backsOff
}

// errorOf is one message's part of a batch handler's error.
func errorOf(err error, id string) error {
	if failures, ok := errors.AsType[poller.Failures](err); ok {
		return failures[id]
	}
	return err
}

func wantOutcome(t *testing.T, err error, want string, mentions ...string) {
	t.Helper()
	if got := outcome(err); got != want {
		t.Errorf("outcome is %q (%v), want %q", got, err, want)
	}
	if err == nil {
		return
	}
	if strings.Contains(err.Error(), private) {
		t.Errorf("error leaks: %v", err)
	}
	for _, text := range mentions {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("error %q does not mention %q", err, text)
		}
	}
}

func wantBadFields(t *testing.T, err error, want ...string) {
	t.Helper()
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		t.Fatalf("got %v, want errors for %v", err, want)
	}
	var got []string
	for _, err := range joined.Unwrap() {
		if bad, ok := errors.AsType[*target.ConfigError](err); ok {
			got = append(got, bad.Field)
		}
	}
	if !slices.Equal(got, want) || strings.Contains(err.Error(), private) {
		t.Errorf("got %v, want errors for %v that leak nothing", err, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// awsAt is a config whose every service is the handler.
func awsAt(t *testing.T, handler http.HandlerFunc) aws.Config {
	return aws.Config{
		Region:       "us-east-1",
		Credentials:  credentials.NewStaticCredentialsProvider("test", "test", ""),
		BaseEndpoint: new(serve(t, handler)),
	}
}

type attributes = map[string]types.MessageAttributeValue

func text(value string) types.MessageAttributeValue {
	return types.MessageAttributeValue{DataType: new("String"), StringValue: &value}
}

// fifoBatch has a message for each id, in the group of the id's first letter.
func fifoBatch(ids ...string) []poller.Message {
	var msgs []poller.Message
	for _, id := range ids {
		msgs = append(msgs, poller.Message{
			ID: id, Body: id, Group: id[:1], Queue: "in.fifo", QueueARN: "arn:aws:sqs:us-east-1:123456789012:in.fifo",
		})
	}
	return msgs
}

// standardBatch is fifoBatch on a standard queue, without groups.
func standardBatch(ids ...string) []poller.Message {
	var msgs []poller.Message
	for _, id := range ids {
		msgs = append(msgs, poller.Message{ID: id, Body: id, Queue: "in", QueueARN: "arn:aws:sqs:us-east-1:123456789012:in"})
	}
	return msgs
}
