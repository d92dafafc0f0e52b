package target_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/google/go-cmp/cmp"

	"github.com/poller/poller"
	"github.com/poller/poller/target"
)

const functionARN = "arn:aws:lambda:eu-west-1:123456789012:function:ship:live"

// A function is a Lambda client that calls itself with each event.
type function func(events.SQSEvent) events.SQSEventResponse

func (f function) Invoke(_ context.Context, in *lambda.InvokeInput, _ ...func(*lambda.Options)) (*lambda.InvokeOutput, error) {
	var event events.SQSEvent
	if err := json.Unmarshal(in.Payload, &event); err != nil || len(in.Payload) > 6<<20 {
		panic("Lambda would refuse the event")
	}
	return &lambda.InvokeOutput{StatusCode: http.StatusOK, Payload: must(json.Marshal(f(event)))}, nil
}

func lambdaAt(t *testing.T, handler http.HandlerFunc) *target.Lambda {
	return must(target.NewLambda(target.LambdaConfig{Client: lambda.NewFromConfig(awsAt(t, handler)), Function: functionARN}))
}

func TestLambdaGetsTheNativeEventInItsOwnRegion(t *testing.T) {
	msgs := standardBatch("a", "b")
	msgs[0].Body = "<a>"
	msgs[0].Attributes = attributes{"s": text("x"), "b": {DataType: new("Binary"), BinaryValue: []byte{1}}}
	msgs[0].Raw = types.Message{
		Body: new("<a>"), ReceiptHandle: new("h"), MD5OfBody: new("sum"), MD5OfMessageAttributes: new("sum2"),
		Attributes: map[string]string{"ApproximateReceiveCount": "1"},
	}
	msgs[1].Raw = types.Message{Body: new("an SNS envelope"), MD5OfBody: new("the envelope's")}
	const source = `"eventSourceARN":"arn:aws:sqs:us-east-1:123456789012:in","eventSource":"aws:sqs","awsRegion":"us-east-1"`
	want := `{"Records":[{"messageId":"a","receiptHandle":"h","body":"<a>","md5OfBody":"sum",` +
		`"attributes":{"ApproximateReceiveCount":"1"},"messageAttributes":{` +
		`"b":{"binaryValue":"AQ==","stringListValues":[],"binaryListValues":[],"dataType":"Binary"},` +
		`"s":{"stringValue":"x","stringListValues":[],"binaryListValues":[],"dataType":"String"}},` +
		source + `,"md5OfMessageAttributes":"sum2"},` +
		`{"messageId":"b","receiptHandle":"","body":"b","md5OfBody":"92eb5ffee6ae2fec3ad71c777531578f",` +
		`"attributes":{},"messageAttributes":{},` + source + `}]}`
	requests := make(chan request, 1)
	l := lambdaAt(t, func(_ http.ResponseWriter, r *http.Request) {
		requests <- request{Line: r.URL.Path, Header: r.Header, Body: string(must(io.ReadAll(r.Body)))}
	})
	wantOutcome(t, l.Handle(t.Context(), msgs), committed)
	got := <-requests
	if diff := cmp.Diff(want, got.Body); diff != "" {
		t.Error(diff)
	}
	if !strings.Contains(got.Line, functionARN) || !strings.Contains(got.Header.Get("Authorization"), "/eu-west-1/lambda/") {
		t.Errorf("called %s as %s", got.Line, got.Header.Get("Authorization"))
	}
}

func TestLambdaResponseIsReadByTheNativeRules(t *testing.T) {
	for failed, responses := range map[string][]string{
		"": {``, `null`, `{}`, `"done"`, `[1]`, `{"statusCode":500}`, `{"batchItemFailures":[]}`, `{"batchItemFailures":null}`},
		"b": {
			`{"batchItemFailures":[{"itemIdentifier":"b"}]}`,
			` {"batchItemFailures":[{"itemIdentifier":"b"},{"itemIdentifier":"b","why":1}]}`,
		},
		"ab": {
			private, `{"batchItemFailures":`, `{"batchItemFailures":"b"}`, `{"batchItemFailures":["b"]}`,
			`{"batchItemFailures":[null]}`, `{"batchItemFailures":[{"itemIdentifier":""}]}`,
			`{"batchItemFailures":[{"itemIdentifier":null}]}`, `{"batchItemFailures":[{"ItemIdentifier":"b"}]}`,
			`{"batchItemFailures":[{"itemIdentifier":"b"},{"itemIdentifier":"` + private + `"}]}`,
			`{"errorType":"errorString","errorMessage":"` + private + `"}`,
		},
	} {
		for _, response := range responses {
			t.Run(response, func(t *testing.T) {
				l := lambdaAt(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, response) })
				err := l.Handle(t.Context(), standardBatch("a", "b"))
				for _, id := range []string{"a", "b"} {
					wantOutcome(t, errorOf(err, id), map[bool]string{true: backsOff, false: committed}[strings.Contains(failed, id)])
				}
			})
		}
	}
}

func TestLambdaFailureTakesOneAttemptAndQuotesNothing(t *testing.T) {
	for _, c := range []struct {
		status                       int
		header, value, want, mention string
	}{
		{200, "X-Amz-Function-Error", "Unhandled", backsOff, "KeyError"},
		{429, "X-Amzn-Errortype", "TooManyRequestsException", unavailable, "TooManyRequests"},
		{500, "X-Amzn-Errortype", "ServiceException", unavailable, "ServiceException (status 500)"},
		{404, "X-Amzn-Errortype", "ResourceNotFoundException", unavailable, "lambda:InvokeFunction on " + functionARN},
		{403, "X-Amzn-Errortype", "AccessDeniedException", unavailable, "lambda:InvokeFunction on " + functionARN},
		{400, "X-Amzn-Errortype", "InvalidRequestContentException", backsOff, "InvalidRequestContent"},
	} {
		t.Run(c.value, func(t *testing.T) {
			var requests atomic.Int32
			l := lambdaAt(t, func(w http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				w.Header().Set(c.header, c.value)
				http.Error(w, `{"errorType":"KeyError","message":"`+private+`"}`, c.status)
			})
			wantOutcome(t, errorOf(l.Handle(t.Context(), standardBatch("a")), "a"), c.want, c.mention)
			if n := requests.Load(); n != 1 {
				t.Errorf("%d requests, want 1", n)
			}
		})
	}
}

func TestLambdaSplitsByEncodedSize(t *testing.T) {
	ids := []string{"A1", "A2", "B1", "A3", "B2", "B3"}
	for name, c := range map[string]struct {
		msgs          []poller.Message
		body          string
		calls, failed string
	}{
		"plain text":     {standardBatch(ids...), "<", "A1 A2 B1 A3 B2 | B3 | ", "A2"},
		"escapes double": {standardBatch(ids...), `"`, "A1 A2 | B1 A3 | B2 B3 | ", "A2"},
		"a group stops":  {fifoBatch(ids...), `"`, "A1 A2 | B1 B2 | B3 | ", "A2 A3"},
	} {
		t.Run(name, func(t *testing.T) {
			for i := range c.msgs {
				c.msgs[i].Body = strings.Repeat(c.body, 1<<20)
			}
			var calls strings.Builder
			client := function(func(event events.SQSEvent) (response events.SQSEventResponse) {
				for _, r := range event.Records {
					calls.WriteString(r.MessageId + " ")
					if r.MessageId == "A2" {
						response.BatchItemFailures = []events.SQSBatchItemFailure{{ItemIdentifier: "A2"}}
					}
				}
				calls.WriteString("| ")
				return response
			})
			err := must(target.NewLambda(target.LambdaConfig{Client: client, Function: "ship"})).Handle(t.Context(), c.msgs)
			if calls.String() != c.calls || err == nil || !strings.HasSuffix(err.Error(), "["+c.failed+"]") {
				t.Errorf("calls %q and %v, want %q and %s failed", calls.String(), err, c.calls, c.failed)
			}
		})
	}
}

func TestLambdaRejectsOnlyTheMessageThatCannotFit(t *testing.T) {
	msgs := fifoBatch("A1", "A2", "A3", "B1")
	msgs[1].Body = strings.Repeat("\x01", 1<<20)
	err := lambdaAt(t, func(_ http.ResponseWriter, r *http.Request) {
		if event := string(must(io.ReadAll(r.Body))); strings.Contains(event, "A3") {
			t.Error("A3 overtook A2")
		}
	}).Handle(t.Context(), msgs)
	for id, want := range map[string]string{"A1": committed, "A2": rejected, "A3": backsOff, "B1": committed} {
		wantOutcome(t, errorOf(err, id), want)
	}
}

func TestLambdaThrottledSplitKeepsEarlierSuccessesAndStops(t *testing.T) {
	msgs := standardBatch("a", "b", "c")
	for i := range msgs {
		msgs[i].Body = strings.Repeat("\x01", 600_000)
	}
	var requests atomic.Int32
	err := lambdaAt(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if requests.Add(1) == 2 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}).Handle(t.Context(), msgs)
	for id, want := range map[string]string{"a": committed, "b": unavailable, "c": unavailable} {
		wantOutcome(t, errorOf(err, id), want)
	}
}

func TestLambdaProbeIsADryRun(t *testing.T) {
	kinds := make(chan string, 1)
	l := lambdaAt(t, func(w http.ResponseWriter, r *http.Request) {
		kinds <- r.Header.Get("X-Amz-Invocation-Type")
		w.Header().Set("X-Amzn-Errortype", "AccessDeniedException")
		w.WriteHeader(http.StatusForbidden)
	})
	wantOutcome(t, l.Probe(t.Context()), backsOff, "lambda:InvokeFunction", "IAM")
	if kind := <-kinds; kind != "DryRun" {
		t.Errorf("invoked as %s", kind)
	}
}

func TestNewLambdaNamesEachBadField(t *testing.T) {
	_, err := target.NewLambda(target.LambdaConfig{Function: "arn:aws:lambda:us-east-1:123456789012:layer:x"})
	wantBadFields(t, err, "Client", "Function")
}
