package target

import (
	"context"
	"errors"
	"strings"

	"github.com/poller/poller"
)

// maxCallEntries is the most messages in one call.
const maxCallEntries = 10

var errBehindFailure = errors.New("not sent: an earlier message of its group failed")

// A parcel is one message, encoded for a call that takes several.
type parcel[T any] struct {
	id      string
	group   string // empty unless order matters
	payload T
	size    int
	barrier bool  // the rest of its group must wait for its result
	err     error // why it cannot be sent at all
}

// orderedGroup is the message's group on a FIFO queue. On a standard queue a
// group is only a label.
func orderedGroup(msg *poller.Message) string {
	if strings.HasSuffix(msg.Queue, ".fifo") || strings.HasSuffix(msg.QueueARN, ".fifo") {
		return msg.Group
	}
	return ""
}

// A sendFunc makes one call and says which of its parcels failed. An error
// means that they all did, and that further calls are pointless.
type sendFunc[T any] func(context.Context, []parcel[T]) (poller.Failures, error)

// sendSplit sends the parcels in calls of up to maxBytes, one after another. A
// group keeps its order, and stops at its first failure.
func sendSplit[T any](ctx context.Context, pending []parcel[T], maxBytes int, send sendFunc[T]) poller.Failures {
	s := splitter[T]{maxBytes: maxBytes, failures: poller.Failures{}, stopped: groups{}}
	for {
		var call []parcel[T]
		if call, pending = s.next(pending); len(call) == 0 {
			return s.failures
		}
		failures, err := send(ctx, call)
		if err != nil {
			call, pending = append(call, pending...), nil
			failures = failAll(call, err)
		}
		for _, p := range call {
			if err := failures[p.id]; err != nil {
				s.fail(p, err)
			}
		}
	}
}

type splitter[T any] struct {
	maxBytes int
	failures poller.Failures
	stopped  groups
}

// next picks all that may go in the next call. The first parcel always fits.
func (s *splitter[T]) next(pending []parcel[T]) (call, rest []parcel[T]) {
	waiting, size := groups{}, 0
	for _, p := range pending {
		switch {
		case s.stopped[p.group]:
			s.fail(p, errBehindFailure)
		case waiting[p.group]:
			rest = append(rest, p)
		case p.err != nil:
			s.fail(p, p.err)
		case len(call) == maxCallEntries, len(call) > 0 && size+p.size > s.maxBytes:
			rest = append(rest, p)
			waiting.add(p.group)
		default:
			call, size = append(call, p), size+p.size
			if p.barrier {
				waiting.add(p.group)
			}
		}
	}
	return call, rest
}

func (s *splitter[T]) fail(p parcel[T], err error) {
	s.failures[p.id] = err
	s.stopped.add(p.group)
}

// groups is a set of ordered groups.
type groups map[string]bool

func (g groups) add(group string) {
	if group != "" {
		g[group] = true
	}
}

func failAll[T any](parcels []parcel[T], err error) poller.Failures {
	failures := make(poller.Failures, len(parcels))
	for _, p := range parcels {
		failures[p.id] = err
	}
	return failures
}

// orNil lets a caller test a batch's result against nil.
func orNil(failures poller.Failures) error {
	if len(failures) == 0 {
		return nil
	}
	return failures
}
