package pollertest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	cwtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const requestID = "00000000-0000-0000-0000-000000000000"

var errNoQueue = refuse("QueueDoesNotExist", "The specified queue does not exist.")

// refusal is an error answer from AWS.
type refusal struct {
	shape  string // the name of the SDK's type, where it has one
	text   string
	status int
}

func (r *refusal) Error() string { return r.shape + ": " + r.text }

// code is what ErrorCode returns in the SDK.
func (r *refusal) code() string { return cmp.Or(queryCodes[r.shape], r.shape) }

func (r *refusal) senderFault() bool { return r.status < http.StatusInternalServerError }

func refuse(shape, format string, args ...any) *refusal {
	status := http.StatusBadRequest
	switch {
	case strings.HasPrefix(shape, "Internal"):
		status = http.StatusInternalServerError
	case shape == "ServiceUnavailable":
		status = http.StatusServiceUnavailable
	case shape == "ReceiptHandleIsInvalid":
		status = http.StatusNotFound
	case shape == "OverLimit", shape == "RequestThrottled", strings.HasPrefix(shape, "AccessDenied"):
		status = http.StatusForbidden
	}
	return &refusal{shape: shape, text: fmt.Sprintf(format, args...), status: status}
}

func invalidParameter(name string, value any, reason string) *refusal {
	return refuse("InvalidParameterValue", "Value %v for parameter %s is invalid. Reason: %s.", value, name, reason)
}

func missingParameter(name string) *refusal {
	return refuse("MissingParameter", "The request must contain the parameter %s.", name)
}

// injected is the refusal that a Fault asks for, by either name of its code.
func injected(code string, status int) *refusal {
	switch {
	case code != "":
	case status == http.StatusForbidden:
		code = "AccessDenied"
	case status == http.StatusTooManyRequests:
		code = "ThrottlingException"
	case status >= http.StatusInternalServerError:
		code = "InternalError"
	default:
		code = "InvalidParameterValue"
	}
	for shape, queryCode := range queryCodes {
		// Only SQS's dotted codes are unambiguous: CloudWatch shares the others.
		if queryCode == code && strings.Contains(code, ".") {
			code = shape
		}
	}
	r := refuse(code, "Fault injected by pollertest.")
	r.status = cmp.Or(status, r.status)
	return r
}

func (f EntryFault) refusal() *refusal {
	status := http.StatusInternalServerError
	if f.SenderFault {
		status = http.StatusBadRequest
	}
	return injected(cmp.Or(f.Code, "InternalError"), status)
}

// sdkError wraps err in the layers that the SDK's clients put around it.
func sdkError(action string, err error) error {
	if err == nil {
		return nil
	}
	if r, ok := errors.AsType[*refusal](err); ok {
		err = &awshttp.ResponseError{RequestID: requestID, ResponseError: &smithyhttp.ResponseError{
			Response: &smithyhttp.Response{Response: &http.Response{StatusCode: r.status, Header: http.Header{}}},
			Err:      apiError{r.typed(), r},
		}}
	}
	service := "SQS"
	if action == "PutMetricData" {
		service = "CloudWatch"
	}
	return &smithy.OperationError{ServiceID: service, OperationName: action, Err: err}
}

// apiError reads as the SDK's typed error and keeps the refusal for ServeHTTP.
type apiError struct {
	typed   error
	refusal *refusal
}

func (e apiError) Error() string { return e.typed.Error() }
func (e apiError) Unwrap() error { return e.typed }

// queryCodes holds the codes of the old query protocol that differ from their
// type's name. AWS still sends them, and the SDKs report them as the code.
var queryCodes = map[string]string{
	"BatchEntryIdsNotDistinct":             "AWS.SimpleQueueService.BatchEntryIdsNotDistinct",
	"BatchRequestTooLong":                  "AWS.SimpleQueueService.BatchRequestTooLong",
	"EmptyBatchRequest":                    "AWS.SimpleQueueService.EmptyBatchRequest",
	"InvalidBatchEntryId":                  "AWS.SimpleQueueService.InvalidBatchEntryId",
	"KmsAccessDenied":                      "KMS.AccessDeniedException",
	"KmsDisabled":                          "KMS.DisabledException",
	"KmsInvalidKeyUsage":                   "KMS.InvalidKeyUsageException",
	"KmsInvalidState":                      "KMS.InvalidStateException",
	"KmsNotFound":                          "KMS.NotFoundException",
	"KmsOptInRequired":                     "KMS.OptInRequired",
	"KmsThrottled":                         "KMS.ThrottlingException",
	"MessageNotInflight":                   "AWS.SimpleQueueService.MessageNotInflight",
	"QueueDoesNotExist":                    "AWS.SimpleQueueService.NonExistentQueue",
	"QueueNameExists":                      "QueueAlreadyExists",
	"TooManyEntriesInBatchRequest":         "AWS.SimpleQueueService.TooManyEntriesInBatchRequest",
	"InternalServiceFault":                 "InternalServiceError",
	"InvalidParameterCombinationException": "InvalidParameterCombination",
	"InvalidParameterValueException":       "InvalidParameterValue",
	"MissingRequiredParameterException":    "MissingParameter",
}

func (r *refusal) typed() error {
	text, code := aws.String(r.text), aws.String(r.code())
	switch r.shape {
	case "BatchEntryIdsNotDistinct":
		return &types.BatchEntryIdsNotDistinct{Message: text, ErrorCodeOverride: code}
	case "BatchRequestTooLong":
		return &types.BatchRequestTooLong{Message: text, ErrorCodeOverride: code}
	case "EmptyBatchRequest":
		return &types.EmptyBatchRequest{Message: text, ErrorCodeOverride: code}
	case "InvalidAttributeName":
		return &types.InvalidAttributeName{Message: text, ErrorCodeOverride: code}
	case "InvalidAttributeValue":
		return &types.InvalidAttributeValue{Message: text, ErrorCodeOverride: code}
	case "InvalidBatchEntryId":
		return &types.InvalidBatchEntryId{Message: text, ErrorCodeOverride: code}
	case "InvalidMessageContents":
		return &types.InvalidMessageContents{Message: text, ErrorCodeOverride: code}
	case "KmsAccessDenied":
		return &types.KmsAccessDenied{Message: text, ErrorCodeOverride: code}
	case "KmsDisabled":
		return &types.KmsDisabled{Message: text, ErrorCodeOverride: code}
	case "KmsInvalidKeyUsage":
		return &types.KmsInvalidKeyUsage{Message: text, ErrorCodeOverride: code}
	case "KmsInvalidState":
		return &types.KmsInvalidState{Message: text, ErrorCodeOverride: code}
	case "KmsNotFound":
		return &types.KmsNotFound{Message: text, ErrorCodeOverride: code}
	case "KmsOptInRequired":
		return &types.KmsOptInRequired{Message: text, ErrorCodeOverride: code}
	case "KmsThrottled":
		return &types.KmsThrottled{Message: text, ErrorCodeOverride: code}
	case "MessageNotInflight":
		return &types.MessageNotInflight{Message: text, ErrorCodeOverride: code}
	case "OverLimit":
		return &types.OverLimit{Message: text, ErrorCodeOverride: code}
	case "QueueDoesNotExist":
		return &types.QueueDoesNotExist{Message: text, ErrorCodeOverride: code}
	case "QueueNameExists":
		return &types.QueueNameExists{Message: text, ErrorCodeOverride: code}
	case "ReceiptHandleIsInvalid":
		return &types.ReceiptHandleIsInvalid{Message: text, ErrorCodeOverride: code}
	case "RequestThrottled":
		return &types.RequestThrottled{Message: text, ErrorCodeOverride: code}
	case "TooManyEntriesInBatchRequest":
		return &types.TooManyEntriesInBatchRequest{Message: text, ErrorCodeOverride: code}
	case "InternalServiceFault":
		return &cwtypes.InternalServiceFault{Message: text, ErrorCodeOverride: code}
	case "InvalidParameterCombinationException":
		return &cwtypes.InvalidParameterCombinationException{Message: text, ErrorCodeOverride: code}
	case "InvalidParameterValueException":
		return &cwtypes.InvalidParameterValueException{Message: text, ErrorCodeOverride: code}
	case "MissingRequiredParameterException":
		return &cwtypes.MissingRequiredParameterException{Message: text, ErrorCodeOverride: code}
	}
	fault := smithy.FaultServer
	if r.senderFault() {
		fault = smithy.FaultClient
	}
	return &smithy.GenericAPIError{Code: *code, Message: *text, Fault: fault}
}
