package target

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/redact"
)

// awsTimeout bounds a call that AWS answers by itself, SDK retries included.
const awsTimeout = 10 * time.Second

// A ConfigError says which field of a config is wrong. A constructor joins one
// for each such field.
type ConfigError struct {
	Field string
	Err   error
}

func (e *ConfigError) Error() string { return "target: " + e.Field + ": " + e.Err.Error() }

func (e *ConfigError) Unwrap() error { return e.Err }

// problems collects a constructor's errors.
type problems []error

func (p *problems) check(field string, err error) {
	if err != nil {
		*p = append(*p, &ConfigError{field, err})
	}
}

// awsError describes a failed call by its IAM action. Of AWS's answer it keeps
// only the code, since the message may quote the request.
func awsError(action, resource string, err error) error {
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

// refusedContent reports whether Lambda refused a call for what it carried.
func refusedContent(err error) bool {
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return false
	}
	code := api.ErrorCode() // servers put various namespaces before it
	switch code[strings.LastIndexAny(code, ".#")+1:] {
	case "InvalidRequestContentException", "RequestTooLargeException", "SerializedRequestEntityTooLargeException":
		return true
	}
	return false
}

// blameTarget marks err unavailable, unless the caller called it off. A target
// that outlasts the handler timeout is as good as down.
func blameTarget(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return err
	}
	return poller.Unavailable(err)
}
