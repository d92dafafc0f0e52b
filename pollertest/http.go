package pollertest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

const (
	jsonType = "application/x-amz-json-1.0"
	// maxRequestSize leaves room for 1 MiB of messages, escaped six to one.
	maxRequestSize = 8 << 20
)

// ServeHTTP answers SQS in AWS JSON 1.0 and CloudWatch in RPC v2 CBOR, the
// protocols of today's SDKs. It finds a queue by the last segment of its URL.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Amzn-Requestid", requestID)
	if r.Method == http.MethodPost && r.Header.Get("Smithy-Protocol") == cborProtocol {
		s.serveCloudWatch(w, r)
		return
	}
	body, err := s.serveSQS(w, r)
	status := http.StatusOK
	if err != nil {
		refused := refusalOf(w, err)
		status = refused.status
		body, _ = json.Marshal(map[string]string{"__type": "com.amazonaws.sqs#" + refused.shape, "message": refused.text})
	}
	write(w, status, jsonType, body)
}

func (s *Server) serveSQS(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	action, ok := strings.CutPrefix(r.Header.Get("X-Amz-Target"), "AmazonSQS.")
	if !ok || r.Method != http.MethodPost {
		return nil, refuse("InvalidAction", "pollertest takes POST requests for SQS in AWS JSON 1.0 and for CloudWatch in RPC v2 CBOR.")
	}
	// Reading to the end also lets net/http notice a caller that hangs up.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestSize))
	if err != nil {
		return nil, s.unreadable(r.Context(), action, err)
	}
	c := jsonCall{server: s, action: action, body: body}
	ctx := r.Context()
	switch action {
	case "ReceiveMessage":
		return answer(ctx, c, s.receiveMessage, wireReceive)
	case "DeleteMessage":
		return answer(ctx, c, s.DeleteMessage, wireNothing)
	case "DeleteMessageBatch":
		return answer(ctx, c, s.DeleteMessageBatch, wireDeleteBatch)
	case "ChangeMessageVisibility":
		return answer(ctx, c, s.ChangeMessageVisibility, wireNothing)
	case "ChangeMessageVisibilityBatch":
		return answer(ctx, c, s.ChangeMessageVisibilityBatch, wireChangeBatch)
	case "SendMessage":
		return answer(ctx, c, s.SendMessage, wireSend)
	case "SendMessageBatch":
		return answer(ctx, c, s.SendMessageBatch, wireSendBatch)
	case "CreateQueue":
		return answer(ctx, c, s.CreateQueue, func(out *sqs.CreateQueueOutput) wireQueue { return wireQueue{URL: out.QueueUrl} })
	case "GetQueueUrl":
		return answer(ctx, c, s.GetQueueUrl, func(out *sqs.GetQueueUrlOutput) wireQueue { return wireQueue{URL: out.QueueUrl} })
	case "GetQueueAttributes":
		return answer(ctx, c, s.GetQueueAttributes, func(out *sqs.GetQueueAttributesOutput) wireQueue { return wireQueue{Attributes: out.Attributes} })
	case "ListDeadLetterSourceQueues":
		return answer(ctx, c, s.ListDeadLetterSourceQueues, wireSources)
	case "SetQueueAttributes":
		return answer(ctx, c, s.SetQueueAttributes, wireNothing)
	case "DeleteQueue":
		return answer(ctx, c, s.DeleteQueue, wireNothing)
	}
	return nil, s.unsupported(ctx, action)
}

type jsonCall struct {
	server *Server
	action string
	body   []byte
}

// answer runs a method on a JSON request. The SDK's inputs decode as they are,
// since their fields have the wire's names.
func answer[In, Out, Wire any](ctx context.Context, c jsonCall, method func(context.Context, *In, ...func(*sqs.Options)) (*Out, error), wire func(*Out) Wire) ([]byte, error) {
	in := new(In)
	if err := json.Unmarshal(c.body, in); err != nil {
		return nil, c.server.unreadable(ctx, c.action, err)
	}
	out, err := method(ctx, in)
	if err != nil {
		return nil, err
	}
	return json.Marshal(wire(out))
}

func (s *Server) unsupported(ctx context.Context, action string) error {
	return s.do(newRequest(ctx, action, nil), func() error {
		return refuse("InvalidAction", "pollertest does not have the action %q.", action)
	})
}

func (s *Server) unreadable(ctx context.Context, action string, err error) error {
	refused := refuse("SerializationException", "The request cannot be read: %v.", err)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		refused = refuse("RequestEntityTooLarge", "The request is over %d bytes.", tooLarge.Limit)
		refused.status = http.StatusRequestEntityTooLarge
	}
	return s.do(newRequest(ctx, action, nil), func() error { return refused })
}

// refusalOf returns AWS's answer for err and sets its header. If there is to
// be no answer, it drops the connection.
func refusalOf(w http.ResponseWriter, err error) *refusal {
	refused, ok := errors.AsType[*refusal](err)
	if api, wrapped := errors.AsType[apiError](err); wrapped {
		refused, ok = api.refusal, true
	}
	if !ok {
		panic(http.ErrAbortHandler)
	}
	fault := ";Receiver"
	if refused.senderFault() {
		fault = ";Sender"
	}
	w.Header().Set("X-Amzn-Query-Error", refused.code()+fault)
	return refused
}

func write(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // fails only if the caller has gone
}
