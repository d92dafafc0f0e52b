package sdkfix

import (
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
)

// WrongClock reports whether AWS refused a call for the time in its signature.
// Such a call had no effect, and the same client may make it again.
func WrongClock(err error) bool {
	_, answered := errors.AsType[smithy.APIError](err)
	// The SDK marks no other answer in this way.
	return answered && retry.RetryableError{}.IsErrorRetryable(err).Bool()
}

// ClockRetryer repeats a call that met a [WrongClock], once, and no other.
//
// It keeps the SDK's correction of the local clock for calls that turn its
// retries off. A client learns AWS's time from every answer, and signs by it
// from then on, so only its first call is refused.
type ClockRetryer struct{ aws.NopRetryer }

// IsErrorRetryable implements [aws.Retryer].
func (ClockRetryer) IsErrorRetryable(err error) bool { return WrongClock(err) }

// MaxAttempts implements [aws.Retryer].
func (ClockRetryer) MaxAttempts() int { return 2 }

// RetryDelay implements [aws.Retryer].
func (ClockRetryer) RetryDelay(int, error) (time.Duration, error) { return 0, nil }
