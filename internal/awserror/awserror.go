// Package awserror words the errors of AWS's services for a log.
package awserror

import (
	"errors"
	"fmt"
	"strings"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"

	"github.com/poller/poller/internal/redact"
)

// Describe names a failed call by its IAM action. Of AWS's answer it keeps
// only the code, since the message may quote the request.
func Describe(action, resource string, err error) error {
	api, ok := errors.AsType[smithy.APIError](err)
	if _, cut := errors.AsType[*smithy.CanceledError](err); cut {
		return redact.Reword(err, fmt.Sprintf("%s on %s: no answer yet", action, resource))
	}
	if !ok {
		return fmt.Errorf("%s on %s: %w", action, resource, err)
	}
	code := api.ErrorCode()
	text := fmt.Sprintf("%s on %s: %s", action, resource, code)
	if resp, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		text += fmt.Sprintf(" (status %d)", resp.HTTPStatusCode())
	}
	switch {
	case strings.HasPrefix(strings.ToUpper(code), "KMS"), code == "DecryptionFailure":
		text += "; check its KMS key, and that kms:Decrypt is allowed"
	case strings.Contains(code, "AccessDenied"):
		text += "; allow that action in the poller's IAM policy"
	case strings.Contains(code, "NotFound"):
		text += "; it does not exist in that account and region"
	}
	return redact.Reword(err, text)
}
