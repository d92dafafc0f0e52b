package settings

import (
	"errors"
	"time"
)

// MaxReceive is the most messages that SQS hands out at once.
const MaxReceive = 10

// CheckBatches refuses a call of more than one receive's messages where there can
// be none: on a FIFO queue, or for a handler that takes them singly.
func CheckBatches(size int, window time.Duration, fifo, singly bool) (errs []*Error) {
	var where string
	switch {
	case fifo:
		where = "on a FIFO queue"
	case singly:
		where = "for a handler or target that takes one message a call"
	default:
		return nil
	}
	if size > MaxReceive {
		errs = append(errs, &Error{Setting: BatchSize.Setting, Err: errors.New("must be from 1 to 10 " + where)})
	}
	if window > 0 {
		errs = append(errs, &Error{Setting: BatchWindow.Setting, Err: errors.New("cannot be set " + where)})
	}
	return errs
}
