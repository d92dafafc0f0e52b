package poller

import (
	"errors"
	"time"
)

// RetryAfter returns an error that makes the message back off for d in place of
// the usual delay, within SQS's range of 1 second to 12 hours. Wrap it, or join
// it to another error, to give a cause or to add [Unavailable].
func RetryAfter(d time.Duration) error { return retryAfterError{d} }

// Unavailable marks err as the fault of the downstream, not of the message. The
// call is made again with no new receive, and the route slows down or pauses. A
// message that is refused for an hour while others pass has failed after all.
func Unavailable(err error) error { return unavailableError{orElse(err, "unavailable")} }

// Permanent marks err as one that no retry will cure. The message goes to the
// dead-letter queue at once; without one, it backs off for 15 minutes.
func Permanent(err error) error { return permanentError{orElse(err, "permanent failure")} }

// IsPermanent reports whether err, or an error that it wraps, came from
// [Permanent]. One that is also unavailable is treated as unavailable.
func IsPermanent(err error) bool { return is[permanentError](err) }

// IsUnavailable reports whether err, or an error that it wraps, came from [Unavailable].
func IsUnavailable(err error) bool { return is[unavailableError](err) }

// DelayOf returns the delay that was given to [RetryAfter], if err or an error
// that it wraps came from there.
func DelayOf(err error) (delay time.Duration, ok bool) {
	retry, ok := errors.AsType[retryAfterError](err)
	return retry.delay, ok
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// orElse keeps a marked nil a failure: taking it for success would delete the message.
func orElse(err error, text string) error {
	if err == nil {
		return errors.New(text)
	}
	return err
}

type retryAfterError struct{ delay time.Duration }

func (e retryAfterError) Error() string { return "retry after " + e.delay.String() }

type unavailableError struct{ error }

func (e unavailableError) Unwrap() error { return e.error }

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }
