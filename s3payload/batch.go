package s3payload

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/poller/poller"
)

var (
	errBehindFailure = errors.New("not handled: an earlier message of its group failed")
	errUnknownID     = errors.New("the handler reported a message id that is not in its batch")
)

// BatchHandler returns next with payloads in place of pointers. A message whose
// payload cannot be read fails alone, or on a FIFO queue with the rest of its
// group. A batch with over [Config.MaxBytes] of payloads takes several calls of
// next, one after another.
func (l *Loader) BatchHandler(next poller.BatchHandler) poller.BatchHandler {
	return func(ctx context.Context, msgs []poller.Message) error {
		if !slices.ContainsFunc(msgs, isPointer) {
			return next(ctx, msgs)
		}
		pending := make([]delivery, len(msgs))
		for i, msg := range msgs {
			pending[i] = l.newDelivery(msg)
		}
		b := batch{failures: poller.Failures{}, stopped: map[string]bool{}}
		for len(pending) > 0 {
			n, err := l.withPayloads(ctx, pending, func(part []delivery) error { return b.call(ctx, next, part) })
			if err != nil {
				for _, d := range pending {
					b.fail(d.msg, err)
				}
				break
			}
			pending = pending[n:]
		}
		return b.failures.Err()
	}
}

// A batch gathers the results of the calls that one batch takes.
type batch struct {
	failures poller.Failures
	stopped  map[string]bool // the FIFO groups in which a message has failed
}

// call hands over those of part that may go. An error means that further calls
// are pointless.
func (b *batch) call(ctx context.Context, next poller.BatchHandler, part []delivery) error {
	var handed []delivery
	var msgs []poller.Message // the handler's, which it may reorder
	for _, d := range part {
		switch {
		case b.stopped[d.msg.Group]:
			b.fail(d.msg, errBehindFailure)
		case d.err != nil:
			b.fail(d.msg, d.err)
		default:
			handed, msgs = append(handed, d), append(msgs, d.loaded())
		}
	}
	if len(handed) == 0 {
		return nil
	}
	defer redactPanic(handed)
	err := next(ctx, msgs)
	if err == nil {
		return nil
	}
	secrets := secretsOf(handed)
	if failures, ok := err.(poller.Failures); ok { //nolint:errorlint // only a bare Failures commits the rest
		if allIn(failures, handed) {
			for _, d := range handed {
				b.fail(d.msg, secrets.Err(failures[d.msg.ID]))
			}
			return nil
		}
		err = errUnknownID
	}
	if err = secrets.Err(err); poller.IsUnavailable(err) {
		return err
	}
	for _, d := range handed {
		b.fail(d.msg, err)
	}
	return nil
}

// fail keeps a message's first error. It does nothing for nil.
func (b *batch) fail(msg poller.Message, err error) {
	if err == nil || b.failures[msg.ID] != nil {
		return
	}
	b.failures[msg.ID] = err
	// On a standard queue a group is only a label.
	if strings.HasSuffix(msg.Queue, ".fifo") {
		b.stopped[msg.Group] = true
	}
}

func allIn(failures poller.Failures, handed []delivery) bool {
	ids := make(map[string]bool, len(handed))
	for _, d := range handed {
		ids[d.msg.ID] = true
	}
	for id := range failures {
		if !ids[id] {
			return false
		}
	}
	return true
}
