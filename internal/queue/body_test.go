package queue

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller/internal/settings"
)

// A bodyKeeper answers at once, and keeps the request's body as net/http does.
type bodyKeeper struct{ body io.Reader }

func (k *bodyKeeper) Do(req *http.Request) (*http.Response, error) {
	k.body = req.Body
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

func TestARequestsBodyEndsCleanlyAfterTheAnswer(t *testing.T) {
	keeper := &bodyKeeper{}
	client := sqs.New(sqs.Options{Region: "us-east-1", Credentials: aws.AnonymousCredentials{}, HTTPClient: keeper})
	if _, err := New(client, settings.QueueRef{Name: "orders", URL: "orders"}).Receive(t.Context(), nil, Poll{Max: 1}); err != nil {
		t.Fatal(err)
	}
	if _, err := io.Copy(io.Discard, keeper.body); err != nil {
		t.Errorf("net/http would close the connection for %v", err)
	}
}
