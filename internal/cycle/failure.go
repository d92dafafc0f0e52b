package cycle

import (
	"cmp"
	"hash/fnv"
	"time"

	"github.com/poller/poller/internal/health"
)

// MaxBackoff is the longest that a failed message waits, unless its handler asks for more.
const MaxBackoff = 15 * time.Minute

const (
	// A retry in place holds up its group and keeps the run going, so these are small.
	maxTriesInPlace = 5
	maxRestInPlace  = time.Minute

	// A refused message rests for longer each time, within these.
	minRefusalRest, maxRefusalRest = 50 * time.Millisecond, time.Second
	// keptRest is how long a refused message waits on the shelf, at least.
	keptRest = 30 * time.Second
)

// A blame is whose fault a failure is taken to be. SQS counts every receive
// toward the dead-letter queue, so only a message's own fault may spend one.
type blame int

const (
	onMessage blame = iota
	onPace          // or on nobody yet: it was refused, and may pass when tried again
	onTarget        // which is down
	onRunsEnd       // which cut the call short
)

// A failure is all that bears on what becomes of a message that failed.
type failure struct {
	outcome  Outcome
	blame    blame
	id       string
	callID   string // of the call's first message, so that a refused batch rests as one
	receives int
	tries    int // failures in this cycle, this one included
	record   health.Record
	suspect  bool
	// unfinished is set if the call was cut short, so that its work may be going on.
	unfinished bool
	follower   bool // it was received behind another of its group
	// laneGoesOn is set on a FIFO queue while the message's lane may still start calls.
	laneGoesOn bool

	deadLetters             bool // the queue has a dead-letter queue
	maxReceives             int
	fifo, rejectLastReceive bool
	retryDelay              time.Duration
	timeLeft                time.Duration // of the run; zero if it has no end
}

// A remedy is what to do with a message that failed.
type remedy int

const (
	backOff      remedy = iota // hide it for a while, and its followers with it
	reject                     // copy it to the dead-letter queue, then delete it
	retryInPlace               // run it again after a rest, under its lease
	keep                       // hide it, and run it again after a rest with no receive, in this run or a later one
	skipIfDoomed               // let its followers run, if SQS will never deliver it again
)

// decide returns the remedy, and the backoff or the rest that goes with it.
func (f failure) decide() (remedy, time.Duration) {
	asked := f.outcome.delay()
	switch f.blame {
	case onRunsEnd:
		if f.record.Refusals < 2 {
			return keep, asked
		}
		return keep, max(asked, backoff(keptRest, f.record.Refusals, f.id)) // whole runs have not been enough
	case onTarget:
		return keep, asked
	case onPace:
		return f.decideRefusal(asked)
	default:
		return f.decideOwnFault(asked)
	}
}

func (f failure) decideRefusal(asked time.Duration) (remedy, time.Duration) {
	rest := max(asked, min(backoff(minRefusalRest, f.record.Refusals, f.callID), maxRefusalRest))
	if f.unfinished {
		rest = max(rest, f.retryDelay)
	}
	switch {
	case rest > health.Patience:
		return keep, rest
	case f.suspect && f.record.Alone >= maxTriesInPlace: // only other messages can settle its case
		return keep, keptRest
	}
	return retryInPlace, rest
}

func (f failure) decideOwnFault(asked time.Duration) (remedy, time.Duration) {
	usual := backoff(f.retryDelay, f.receives, f.id)
	// On its last receive, backing off would take the followers to the dead-letter queue too.
	lastChance := f.laneGoesOn && !f.unfinished && f.maxReceives > 0 && f.receives >= f.maxReceives
	switch {
	case f.outcome.Verdict == Reject && f.deadLetters:
		return reject, usual
	case f.outcome.Verdict == Reject:
		return backOff, MaxBackoff
	case lastChance && f.outcome.Verdict == Fail && f.follower && f.tries < min(f.maxReceives, maxTriesInPlace):
		// Its receives were spent while it waited behind another message.
		rest := min(cmp.Or(asked, backoff(f.retryDelay, f.tries, f.id)), maxRestInPlace)
		return retryInPlace, min(rest, cmp.Or(f.timeLeft/(2*maxTriesInPlace), rest))
	case f.rejectLastReceive && f.deadLetters && f.receives >= f.maxReceives && (!f.fifo || !f.unfinished):
		return reject, usual
	case lastChance:
		return skipIfDoomed, cmp.Or(asked, usual)
	}
	return backOff, cmp.Or(asked, usual)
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
