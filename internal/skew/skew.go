// Package skew keeps the SDK's correction of a wrong local clock for calls that
// turn its retries off. A client learns AWS's time from every answer, and signs
// by it from then on, so only its first call is refused.
package skew

import (
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
)

// Refused reports whether AWS refused a call for the time in its signature.
// Such a call had no effect, and the same client may make it again.
func Refused(err error) bool {
	_, answered := errors.AsType[smithy.APIError](err)
	// The SDK marks no other answer in this way.
	return answered && retry.RetryableError{}.IsErrorRetryable(err).Bool()
}

// Retryer repeats a call that was [Refused], once, and no other.
type Retryer struct{ aws.NopRetryer }

// IsErrorRetryable implements [aws.Retryer].
func (Retryer) IsErrorRetryable(err error) bool { return Refused(err) }

// MaxAttempts implements [aws.Retryer].
func (Retryer) MaxAttempts() int { return 2 }

// RetryDelay implements [aws.Retryer].
func (Retryer) RetryDelay(int, error) (time.Duration, error) { return 0, nil }
