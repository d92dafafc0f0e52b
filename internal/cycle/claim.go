package cycle

import "github.com/poller/poller/internal/queue"

// A claim is dropped after barrenAnswers answers in a row with nothing from before the sweep.
// An empty answer counts as emptyWeight of them.
const barrenAnswers, emptyWeight = 9, 3

// A claim is the messages that a queue's depth says are still to come. The depth does not
// depend on the order of delivery, but it lags, and other consumers may take their share.
type claim struct{ owed, barren int }

// pay subtracts an answer's messages. old says that some were waiting before the sweep began.
func (c *claim) pay(messages int, old bool) {
	if c.owed -= messages; old {
		c.barren = 0
	}
}

// stands reports whether a batch or more is still to come. Fewer may just have arrived during the read.
func (c *claim) stands() bool { return c.owed >= queue.MaxBatch }

// outlasts takes evidence against the claim, and reports whether it still stands.
func (c *claim) outlasts(weight int) bool {
	if c.barren += weight; c.barren >= barrenAnswers {
		*c = claim{}
	}
	return c.stands()
}
