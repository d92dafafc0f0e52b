package target

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/poller/poller"
)

// maxPassedOver is how many parcels a call may pass over in search of one that
// fits. It covers a whole FIFO batch; with no bound, each call of a large batch
// would scan all the rest.
const maxPassedOver = 10

// A callLimit is the most that one call holds.
type callLimit struct{ parcels, bytes int }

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

// sendSplit sends the parcels in calls within the limit, one after another. A
// group keeps its order, and stops at its first failure.
func sendSplit[T any](ctx context.Context, parcels []parcel[T], limit callLimit, send sendFunc[T]) poller.Failures {
	s := splitter[T]{limit: limit, pending: slices.Clone(parcels), failures: poller.Failures{}, stopped: groups{}}
	for len(s.pending) > 0 {
		call := s.next()
		if len(call) == 0 {
			continue
		}
		failures, err := send(ctx, call)
		if err != nil {
			call, s.pending = append(call, s.pending...), nil
			failures = failAll(call, err)
		}
		for _, p := range call {
			if err := failures[p.id]; err != nil {
				s.fail(p, err)
			}
		}
	}
	return s.failures
}

type splitter[T any] struct {
	limit    callLimit
	pending  []parcel[T]
	failures poller.Failures
	stopped  groups
}

// next takes what may go in the next call. The first parcel always fits.
func (s *splitter[T]) next() (call []parcel[T]) {
	var passed []parcel[T]
	waiting, size, seen := groups{}, 0, 0
	for ; seen < len(s.pending) && len(call) < s.limit.parcels && len(passed) < maxPassedOver; seen++ {
		switch p := s.pending[seen]; {
		case s.stopped[p.group]:
			s.fail(p, errBehindFailure)
		case waiting[p.group]:
			passed = append(passed, p)
		case p.err != nil:
			s.fail(p, p.err)
		case len(call) > 0 && size+p.size > s.limit.bytes:
			passed = append(passed, p)
			waiting.add(p.group)
		default:
			call, size = append(call, p), size+p.size
			if p.barrier {
				waiting.add(p.group)
			}
		}
	}
	// Those passed over go back in front of those not yet seen.
	s.pending = s.pending[seen-len(passed):]
	copy(s.pending, passed)
	return call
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
