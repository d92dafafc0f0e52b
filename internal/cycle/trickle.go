package cycle

import "time"

const (
	// gatherTime is the pause in which a trickle adds up to a batch. Longer would
	// save more requests, and delay messages more.
	gatherTime = time.Second
	// A drop is a poll that waited, and then brought only a few messages. It takes minDrops to make a trickle.
	minDrops = 3
	// After maxBetweenDrops answers with no drop, one is forgotten. Otherwise a burst could pass for
	// a trickle, since SQS also gives short batches from a queue that has more.
	maxBetweenDrops = 8
)

// A trickle is messages that arrive more slowly than they are handled. Each
// would wake a poll as it came, and cost a receive and a delete of its own.
type trickle struct {
	drops      int // recent polls that waited, and then brought a few
	sinceDrop  int // answers
	pauseUntil time.Time
}

// observe takes a poll that brought messages.
func (t *trickle) observe(now time.Time, h pollResult) {
	if t.sinceDrop++; t.sinceDrop > maxBetweenDrops {
		t.drops, t.sinceDrop = max(t.drops-1, 0), 0
	}
	if h.waited && !h.ample {
		t.drops, t.sinceDrop = min(t.drops+1, minDrops), 0
	}
	t.pauseUntil = time.Time{}
	if t.flowing() && !h.full {
		t.pauseUntil = now.Add(gatherTime)
	}
}

func (t *trickle) endPause() { t.pauseUntil = time.Time{} }

func (t *trickle) flowing() bool { return t.drops >= minDrops }
