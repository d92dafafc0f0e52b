package target

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/smithy-go"

	"github.com/poller/poller"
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
