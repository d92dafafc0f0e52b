package queue

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// Kind says what to do about an error.
type Kind int

// The kinds of error.
const (
	Transient Kind = iota // try again
	Throttled             // try again, more patiently
	Refused               // this request or entry will never be accepted
	Fatal                 // no request will be: the queue is missing or denied
)

// An Error is a failed call, or a failed entry of a batch. Its text never holds
// a receipt handle or a body.
type Error struct {
	Kind Kind
	// Entry is true if the call itself was answered.
	Entry bool
	text  string
	cause error
}

func (e *Error) Error() string { return e.text }

func (e *Error) Unwrap() error { return e.cause }

// KindOf returns the kind of an error from this package.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return Refused
}

// Retryable reports whether the same request may succeed later.
func Retryable(err error) bool { return KindOf(err) <= Throttled }

type action struct {
	iam string
	// private is set where AWS's error messages may quote a handle or a body.
	private bool
}

var (
	actLocate   = action{iam: "sqs:GetQueueUrl"}
	actDescribe = action{iam: "sqs:GetQueueAttributes"}
	actReceive  = action{iam: "sqs:ReceiveMessage"}
	actDelete   = action{iam: "sqs:DeleteMessage", private: true}
	actChange   = action{iam: "sqs:ChangeMessageVisibility", private: true}
	actSend     = action{iam: "sqs:SendMessage", private: true}
)

func callError(act action, queue string, err error) *Error {
	kind, cause := Transient, err.Error()
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		kind, cause = classify(api.ErrorCode(), blamesSender(api, err))
		if message := api.ErrorMessage(); message != "" && !act.private {
			cause += ": " + message
		}
	}
	return &Error{Kind: kind, text: fmt.Sprintf("%s on queue %s: %s", act.iam, queue, cause), cause: err}
}

func entryError(act action, queue string, entry types.BatchResultErrorEntry) *Error {
	kind, cause := classify(aws.ToString(entry.Code), entry.SenderFault)
	return &Error{Kind: kind, Entry: true, text: fmt.Sprintf("%s on queue %s: entry failed: %s", act.iam, queue, cause)}
}

func blamesSender(api smithy.APIError, err error) bool {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		status := response.HTTPStatusCode()
		return status/100 == 4 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout
	}
	return api.ErrorFault() == smithy.FaultClient
}

// classify goes by the code first: throttling comes as status 400 or 403, and
// LocalStack blames the server for a bad handle. Codes have several spellings,
// so it matches their stems.
func classify(code string, senderFault bool) (Kind, string) {
	has := func(stems ...string) bool {
		for _, stem := range stems {
			if strings.Contains(code, stem) {
				return true
			}
		}
		return false
	}
	switch {
	case has("Throttl", "TooManyRequests"):
		return Throttled, "throttled (" + code + ")"
	case has("OverLimit"):
		return Throttled, "too many messages are in flight (" + code + ")"
	case has("NonExistentQueue", "QueueDoesNotExist"):
		return Fatal, "the queue does not exist (" + code + ")"
	case has("KMS", "Kms"):
		return Fatal, "the queue's key cannot be used; reading needs kms:Decrypt, and sending kms:GenerateDataKey too (" + code + ")"
	case has("AccessDenied"):
		return Fatal, "permission denied (" + code + ")"
	case has("ClientToken", "UnrecognizedClient", "ExpiredToken", "Signature", "InvalidSecurity"):
		return Fatal, "the credentials were refused (" + code + ")"
	case has("RequestTimeout", "RequestExpired"):
		return Transient, code
	case senderFault, has("ReceiptHandleIsInvalid", "InvalidParameterValue", "MessageNotInflight"):
		return Refused, code
	}
	return Transient, code
}
