package cycle

import "time"

const (
	// gatherTime is the pause in which a trickle adds up to a batch. Longer would
	// save more requests, and delay messages more.
	gatherTime = time.Second
	// minDrops keeps a slow answer or two from passing for a trickle.
	minDrops = 3
	// dropLifetime bounds how long a burst can be taken for a trickle, since SQS
	// also gives short batches from a queue that has more.
	dropLifetime = 4 * time.Second
)

// A trickle is messages that arrive more slowly than they are handled. Each
// would wake a poll as it came, and cost a receive and a delete of its own.
type trickle struct {
	drops      int // polls that waited, and then brought less than a batch
	lastDrop   time.Time
	pauseUntil time.Time
}

// observe takes a poll that brought messages.
func (t *trickle) observe(now time.Time, full, prompt bool) {
	if !full && !prompt {
		t.drops++
		t.lastDrop = now
	}
	t.pauseUntil = time.Time{}
	if !full && t.flowing(now) {
		t.pauseUntil = now.Add(gatherTime)
	}
}

func (t *trickle) flowing(now time.Time) bool {
	return t.drops >= minDrops && now.Sub(t.lastDrop) < dropLifetime
}
