package cycle

import (
	"cmp"
	"hash/fnv"
	"time"

	"github.com/poller/poller/internal/queue"
)

// MaxBackoff is the longest that a failed message waits, unless its handler asks for more.
const MaxBackoff = 15 * time.Minute

const (
	// A retry in place holds up its group and keeps the run going, so these are small.
	maxTriesInPlace = 5
	maxRestInPlace  = time.Minute
)

// A failure is all that bears on what becomes of a message that failed.
type failure struct {
	outcome  Outcome
	id       string
	receives int
	tries    int  // in this cycle, this one included
	follower bool // it was received behind another of its group
	// laneGoesOn is set on a FIFO queue while the message's lane may still start calls.
	laneGoesOn bool

	deadLetters bool // the queue has a dead-letter queue
	maxReceives int
	retryDelay  time.Duration
	timeLeft    time.Duration // of the run; zero if it has no end
}

// A remedy is what to do with a message that failed.
type remedy int

const (
	backOff      remedy = iota // hide it for a while, and its followers with it
	reject                     // copy it to the dead-letter queue, then delete it
	retryInPlace               // run it again after a rest, under its lease
	skipIfDoomed               // let its followers run, if SQS will never deliver it again
)

// decide returns the remedy, and the backoff or the rest that goes with it.
func (f failure) decide() (remedy, time.Duration) {
	// On its last receive, backing off would take the followers to the dead-letter queue too.
	lastChance := f.laneGoesOn && f.outcome.Verdict == Fail && f.maxReceives > 0 && f.receives >= f.maxReceives
	delay := cmp.Or(min(f.outcome.Delay, queue.MaxVisibility), backoff(f.retryDelay, f.receives, f.id))
	switch {
	case f.outcome.Verdict == Reject && f.deadLetters:
		return reject, backoff(f.retryDelay, f.receives, f.id)
	case f.outcome.Verdict == Reject:
		return backOff, MaxBackoff
	case lastChance && f.follower && f.tries < min(f.maxReceives, maxTriesInPlace):
		// Its receives were spent while it waited behind another message.
		rest := min(cmp.Or(f.outcome.Delay, backoff(f.retryDelay, f.tries, f.id)), maxRestInPlace)
		return retryInPlace, min(rest, cmp.Or(f.timeLeft/(2*maxTriesInPlace), rest))
	case lastChance:
		return skipIfDoomed, delay
	}
	return backOff, delay
}

// backoff doubles with each attempt. Up to a fifth more, drawn from the id,
// keeps messages that failed together from returning together.
func backoff(first time.Duration, attempt int, id string) time.Duration {
	delay := first
	for ; attempt > 1 && delay < MaxBackoff; attempt-- {
		delay *= 2
	}
	h := fnv.New32a()
	h.Write([]byte(id))
	return min(delay+delay/5/1000*time.Duration(h.Sum32()%1000), MaxBackoff)
}
