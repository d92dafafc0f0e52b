package queue

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/poller/poller/internal/sdkfix"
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
	Entry  bool
	unsure bool
	code   string // AWS's; empty if it gave no answer
	text   string
	cause  error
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

// Missing reports whether SQS said that there is no such queue.
func Missing(err error) bool { return hasCode(err, missingCodes...) }

// RefusedContent reports whether SQS refused a send for what a message holds.
func RefusedContent(err error) bool { return hasCode(err, contentCodes...) }

// Unsure reports whether a failed send may have taken effect all the same.
func Unsure(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.unsure
}

// markUnsure does nothing to nil.
func markUnsure(err error) {
	if e, ok := errors.AsType[*Error](err); ok {
		e.unsure = true
	}
}

func hasCode(err error, stems ...string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && hasStem(e.code, stems...)
}

// hasStem matches by stems, since codes have several spellings.
func hasStem(code string, stems ...string) bool {
	return slices.ContainsFunc(stems, func(stem string) bool { return strings.Contains(code, stem) })
}

var (
	missingCodes = []string{"NonExistentQueue", "QueueDoesNotExist"}
	contentCodes = []string{"InvalidParameterValue", "InvalidMessageContents", "InvalidAttributeValue", "BatchRequestTooLong"}
)

type action struct {
	iam string
	// private is set where AWS's error messages may quote a handle or a body.
	private bool
}

var (
	actLocate   = action{iam: "sqs:GetQueueUrl"}
	actDescribe = action{iam: "sqs:GetQueueAttributes"}
	actSources  = action{iam: "sqs:ListDeadLetterSourceQueues"}
	actReceive  = action{iam: "sqs:ReceiveMessage"}
	actDelete   = action{iam: "sqs:DeleteMessage", private: true}
	actChange   = action{iam: "sqs:ChangeMessageVisibility", private: true}
	actSend     = action{iam: "sqs:SendMessage", private: true}
)

func callError(act action, queue string, err error) *Error {
	kind, code, cause := Transient, "", err.Error()
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code = api.ErrorCode()
		kind, cause = classify(code, blamesSender(api, err))
		if sdkfix.WrongClock(err) {
			kind, cause = Transient, "the local clock is wrong ("+code+")"
		}
		if message := api.ErrorMessage(); message != "" && !act.private {
			cause += ": " + message
		}
	}
	return &Error{Kind: kind, code: code, text: fmt.Sprintf("%s on queue %s: %s", act.iam, queue, cause), cause: err}
}

func entryError(act action, queue string, entry types.BatchResultErrorEntry) *Error {
	code := aws.ToString(entry.Code)
	kind, cause := classify(code, entry.SenderFault)
	return &Error{Kind: kind, Entry: true, code: code, text: fmt.Sprintf("%s on queue %s: entry failed: %s", act.iam, queue, cause)}
}

func blamesSender(api smithy.APIError, err error) bool {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		status := response.HTTPStatusCode()
		return status/100 == 4 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout
	}
	return api.ErrorFault() == smithy.FaultClient
}

// classify goes by the code first: throttling comes as status 400 or 403, and
// LocalStack blames the server for a bad handle.
func classify(code string, senderFault bool) (Kind, string) {
	has := func(stems ...string) bool { return hasStem(code, stems...) }
	switch {
	case has("Throttl", "TooManyRequests"):
		return Throttled, "throttled (" + code + ")"
	case has("OverLimit"):
		return Throttled, "too many messages are in flight (" + code + ")"
	case has(missingCodes...):
		// SQS gives the same answer to those who may not know of the queue.
		return Fatal, "the queue does not exist in that account and region, or access to it is denied (" + code + ")"
	case has("KMS", "Kms"):
		return Fatal, "the queue's key cannot be used; reading needs kms:Decrypt, and sending kms:GenerateDataKey too (" + code + ")"
	case has("AccessDenied"):
		return Fatal, "permission denied; allow that action in the IAM policy (" + code + ")"
	case has("ClientToken", "UnrecognizedClient", "ExpiredToken", "Signature", "InvalidSecurity"):
		return Fatal, "the credentials were refused (" + code + ")"
	case has("RequestTimeout", "RequestExpired"):
		return Transient, code
	case senderFault, has(contentCodes...), has("ReceiptHandleIsInvalid", "MessageNotInflight"):
		return Refused, code
	}
	return Transient, code
}
