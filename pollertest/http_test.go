package pollertest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/smithy-go"

	"github.com/poller/poller/pollertest"
)

// listen serves on loopback, for SDK clients that do not retry.
func listen(t *testing.T, srv *pollertest.Server) aws.Config {
	server := httptest.NewServer(srv)
	t.Cleanup(server.Close)
	return aws.Config{
		Region:           "us-east-1",
		BaseEndpoint:     &server.URL,
		HTTPClient:       server.Client(),
		Credentials:      credentials.NewStaticCredentialsProvider("test", "test", ""),
		RetryMaxAttempts: 1,
	}
}

// describe gives an error's type, code and status.
func describe(err error) string {
	api, isAPI := errors.AsType[smithy.APIError](err)
	response, hasResponse := errors.AsType[*awshttp.ResponseError](err)
	if !isAPI || !hasResponse {
		return fmt.Sprint(err)
	}
	return fmt.Sprintf("%T %s %d", api, api.ErrorCode(), response.HTTPStatusCode())
}

func TestRefusalsLookTheSameInProcessAndOverHTTP(t *testing.T) {
	for want, fault := range map[string]pollertest.Fault{
		"*smithy.GenericAPIError InternalError 500":                            {Status: 500},
		"*smithy.GenericAPIError ServiceUnavailable 503":                       {Code: "ServiceUnavailable"},
		"*smithy.GenericAPIError ThrottlingException 400":                      {Code: "ThrottlingException"},
		"*smithy.GenericAPIError AccessDenied 403":                             {Status: 403},
		"*types.RequestThrottled RequestThrottled 403":                         {Code: "RequestThrottled"},
		"*types.RequestThrottled RequestThrottled 400":                         {Code: "RequestThrottled", Status: 400},
		"*types.KmsThrottled KMS.ThrottlingException 400":                      {Code: "KmsThrottled"},
		"*types.QueueDoesNotExist AWS.SimpleQueueService.NonExistentQueue 400": {Code: "AWS.SimpleQueueService.NonExistentQueue"},
	} {
		f := setUp(t, pollertest.Config{Intercept: func(pollertest.Call) pollertest.Fault { return fault }}, standard).send("a")
		_, err := f.ReceiveMessage(t.Context(), f.request(1, 0))
		check(t, "in process", describe(err), want)
		_, err = sqs.NewFromConfig(listen(t, f.Server)).ReceiveMessage(t.Context(), f.request(1, 0))
		check(t, "over HTTP", describe(err), want)
		check(t, "requests", f.Count("ReceiveMessage"), 2)
		check(t, "receives spent", f.q.Messages()[0].ReceiveCount, 0)
	}
}

func TestLostReplyDropsTheConnection(t *testing.T) {
	f := setUp(t, once("DeleteMessageBatch", pollertest.Fault{LoseReply: true}), standard).send("a")
	_, err := sqs.NewFromConfig(listen(t, f.Server)).DeleteMessageBatch(t.Context(), f.deletion(f.receive(1, 0)...))
	if !errors.Is(err, io.EOF) {
		t.Errorf("got %v, want EOF", err)
	}
	check(t, "messages left", f.q.Len(), 0)
}

func TestHangingUpEndsALongPoll(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	canceled := make(chan bool, 1)
	f := setUp(t, pollertest.Config{
		Intercept: func(pollertest.Call) pollertest.Fault { cancel(); return pollertest.Fault{} },
		Observe:   func(c pollertest.Call) { canceled <- c.Canceled },
	}, standard)
	if _, err := sqs.NewFromConfig(listen(t, f.Server)).ReceiveMessage(ctx, f.request(1, 20)); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the context's error", err)
	}
	check(t, "observed as canceled", <-canceled, true)
}

func (f fixture) post(action, body string) *httptest.ResponseRecorder {
	r := httptest.NewRequestWithContext(f.t.Context(), http.MethodPost, "/", strings.NewReader(body))
	r.Header.Set("X-Amz-Target", action)
	w := httptest.NewRecorder()
	f.ServeHTTP(w, r)
	return w
}

func TestZerosOnTheWireAreNotDefaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, start := setUp(t, pollertest.Config{}, standard), time.Now()
		f.post("AmazonSQS.SetQueueAttributes", `{"QueueUrl":"orders","Attributes":{"ReceiveMessageWaitTimeSeconds":"20"}}`)
		check(t, "empty answer", f.post("AmazonSQS.ReceiveMessage", `{"QueueUrl":"orders","WaitTimeSeconds":0}`).Body.String(), "{}")
		check(t, "waited", time.Since(start), 0)
		f.send("a").post("AmazonSQS.ReceiveMessage", `{"QueueUrl":"orders","VisibilityTimeout":0}`)
		m := f.q.Messages()[0]
		check(t, "receives, hidden", fmt.Sprint(m.ReceiveCount, m.Hidden), "1 false")
	})
}

func TestBadRequestsAreRefusedByName(t *testing.T) {
	f := setUp(t, pollertest.Config{}, standard)
	for _, tc := range []struct{ action, body, want string }{
		{"", "Action=ReceiveMessage", "400 InvalidAction;Sender"},
		{"AmazonSQS.TagQueue", "{}", "400 InvalidAction;Sender"},
		{"AmazonSQS.ReceiveMessage", "{", "400 SerializationException;Sender"},
		{"AmazonSQS.ReceiveMessage", "{}", "400 MissingParameter;Sender"},
		{"AmazonSQS.ReceiveMessage", `{"QueueUrl":"orders","MaxNumberOfMessages":0}`, "400 InvalidParameterValue;Sender"},
		{"AmazonSQS.DeleteMessage", `{"QueueUrl":"orders"}`, "404 ReceiptHandleIsInvalid;Sender"},
		{"AmazonSQS.SendMessage", `{"QueueUrl":"orders","MessageBody":"a","MessageAttributes":{"x":{}}}`, "400 InvalidParameterValue;Sender"},
		{"AmazonSQS.SendMessage", strings.Repeat(" ", 9<<20), "413 RequestEntityTooLarge;Sender"},
	} {
		w := f.post(tc.action, tc.body)
		check(t, tc.action, fmt.Sprint(w.Code, " ", w.Header().Get("X-Amzn-Query-Error")), tc.want)
	}
	check(t, "requests", f.Count("ReceiveMessage"), 3)
}
