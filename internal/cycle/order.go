package cycle

import "time"

// orderProof is how many messages it takes to judge by the order in which they came.
const orderProof = 20

// An order is how a sweep's messages have come, by the times when they were sent.
type order struct {
	// advances counts the messages that were newer than all before them.
	advances, freshInRow int
	newest               time.Time
	// disorder is the most that a message was older than one before it.
	disorder time.Duration
}

func (o *order) add(sent, began time.Time) {
	if o.freshInRow++; !sent.After(began) {
		o.freshInRow = 0
	}
	switch {
	case sent.After(o.newest):
		o.advances, o.newest = o.advances+1, sent
	case !sent.IsZero():
		o.disorder = max(o.disorder, o.newest.Sub(sent))
	}
}

// isPast reports whether what was sent before the sweep began has all come: either
// SQS has given nearly the oldest first and is beyond that, or it has long given nothing else.
func (o *order) isPast(began time.Time) bool {
	return o.freshInRow >= orderProof || o.advances >= orderProof && o.newest.Sub(began) > 2*o.disorder
}
