package cycle

import (
	"cmp"
	"time"

	"github.com/poller/poller/internal/gate"
	"github.com/poller/poller/internal/retry"
)

const (
	// A retry in place holds up its group and keeps the run going, so these are small.
	maxTriesInPlace = 5
	maxRestInPlace  = time.Minute
)

// A failure is all that bears on what becomes of a message that failed.
type failure struct {
	outcome Outcome
	verdict gate.Verdict
	policy  retry.Policy
	message retry.Message
	id      string
	share   float64 // the fraction of the call's messages that were its lane's
	tries   int     // its own failures in this cycle, this one included
	// unfinished is set if the call was cut short, so that its work may be going on,
	// and cut if it was the run's end that did it.
	unfinished, cut bool
	follower        bool // it was received behind another of its group
	// laneGoesOn is set on a FIFO queue while the message's lane may still start calls.
	laneGoesOn bool

	deadLetters             bool // the queue has a dead-letter queue
	fifo, rejectLastReceive bool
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
	remedy, delay := f.choose()
	if (remedy == keep || remedy == backOff) && f.deadLetters && f.policy.Expires(f.message, delay) {
		return reject, f.usual()
	}
	return remedy, delay
}

// terms are those on which it is kept for a rest. Lanes that fall due on whole seconds
// come back in batches, and not with a request each.
func (f failure) terms(now time.Time, rest time.Duration) terms {
	soonest := now.Add(max(f.outcome.delay(), min(rest, f.policy.Delay)))
	t := terms{dueAt: later(now.Add(rest).Truncate(time.Second), soonest), wholeRun: f.cut}
	if f.verdict.Failures > 0 {
		return t.after(f.outcome.Cause)
	}
	return t
}

// unkept is its backoff if this process cannot retry it after all.
func (f failure) unkept() time.Duration {
	delay := cmp.Or(f.outcome.delay(), f.usual())
	if f.verdict.Failures > 0 {
		return max(delay, f.policy.Spread(f.message))
	}
	return delay
}

func (f failure) usual() time.Duration {
	return retry.Backoff(f.policy.Delay, f.message.Receives, f.id)
}

func (f failure) choose() (remedy, time.Duration) {
	rest := max(f.outcome.delay(), f.verdict.Rest)
	switch {
	case f.outcome.Verdict == Reject:
		return f.giveUp()
	case f.verdict.Step == gate.Own:
		return f.ownFault()
	case f.cut && f.verdict.Failures > 1: // it has failed before, and now a whole run was too short
		return keep, max(rest, retry.Backoff(f.policy.Cover()/5, f.verdict.Failures, f.id))
	case f.cut:
		return keep, f.outcome.delay()
	case f.unfinished:
		rest = max(rest, f.policy.Delay)
	}
	if f.verdict.Step == gate.Aside || rest > gate.Patience {
		return keep, rest
	}
	return retryInPlace, rest
}

func (f failure) giveUp() (remedy, time.Duration) {
	if f.deadLetters {
		return reject, f.usual()
	}
	return backOff, max(retry.MaxBackoff, f.outcome.delay())
}

func (f failure) ownFault() (remedy, time.Duration) {
	asked, overdue := f.outcome.delay(), f.policy.Overdue(f.message)
	if f.outcome.Verdict == Unavailable && asked < f.usual() {
		asked = 0 // a target's Retry-After is the least wait, and a short one would spend receives in seconds
	}
	last := f.policy.MaxReceives > 0 && f.message.Receives >= f.policy.MaxReceives
	// A follower spent receives and time while it waited behind another message, so it gets its tries in place.
	untried := f.laneGoesOn && f.outcome.Verdict == Fail && f.follower && f.tries < min(f.policy.MaxReceives, maxTriesInPlace)
	switch {
	case f.policy.For > 0 && !overdue:
		delay := cmp.Or(asked, retry.Backoff(f.policy.Delay, max(f.message.Receives, f.verdict.Failures), f.id))
		if last || f.policy.Spread(f.message) > delay {
			return keep, delay
		}
		return backOff, delay
	case untried && (last || overdue):
		rest := min(cmp.Or(asked, retry.Backoff(f.policy.Delay, f.tries, f.id)), maxRestInPlace)
		return retryInPlace, min(rest, cmp.Or(f.timeLeft/(2*maxTriesInPlace), rest))
	case overdue, last && f.rejectLastReceive && (!f.fifo || !f.unfinished):
		return f.giveUp()
	case last && f.laneGoesOn && !f.unfinished: // backing off would take the followers to the dead-letter queue too
		return skipIfDoomed, cmp.Or(asked, f.usual())
	}
	return backOff, cmp.Or(asked, f.usual())
}
