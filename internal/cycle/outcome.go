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
	// suspectReceives is when a message, more than its target, may be what is unavailable.
	suspectReceives = 5
)

// apply takes the outcomes of a lane's next messages. Those after a failure
// count as untried, whatever the handler said of them.
func (r *run) apply(c *call, l *lane, outcomes []Outcome) {
	for i, o := range outcomes {
		m := l.messages[l.next]
		l.next++
		if o.Verdict == Commit {
			r.unavailable, r.spareProbes = 0, 0
			if r.SingleDeletes {
				m.awaitedBy = c
				c.awaited++
			}
			r.commit(m, &r.Succeeded)
			continue
		}
		c.failed = true
		followers := len(outcomes) - i - 1
		r.waiting += followers
		if o.Verdict == Unavailable && (r.handlerCtx.Err() == nil || r.timedOut(c)) { // the run's end is not the target's fault
			r.noteUnavailable(m, 1+followers)
		}
		o.Cause = r.explainEnd(c, o) + cmp.Or(o.Cause, "the handler ended its goroutine")
		r.fail(m, o)
		return
	}
	if l.unresolved > 0 {
		c.resume = append(c.resume, l)
	}
}

// noteUnavailable counts messages toward stopping the route. With no dead-letter
// queue to take them, a few that are always refused could take every probe and
// starve the rest; and there, probing on costs them nothing.
func (r *run) noteUnavailable(m *message, messages int) {
	if r.spareProbes > 0 && r.info.MaxReceives == 0 && m.receives >= suspectReceives {
		r.spareProbes--
		return
	}
	r.unavailable += messages
}

func (r *run) fail(m *message, o Outcome) {
	m.failures++
	// On its last receive, backing off would take the followers to the dead-letter queue too.
	lastChance := r.fifo && o.Verdict == Fail && r.onLastReceive(m) && !m.lane.lost && r.phase < halted
	switch {
	case o.Verdict == Reject && r.info.DeadLetter != "":
		r.rejects.waiting = append(r.rejects.waiting, reject{m, o})
	case o.Verdict == Reject:
		r.backOff(m, Outcome{Delay: MaxBackoff, Cause: o.Cause})
	case lastChance && m != m.lane.messages[0] && m.failures < min(r.info.MaxReceives, maxTriesInPlace):
		r.retryInPlace(m, o)
	case lastChance:
		r.skipIfDoomed(m, o)
	default:
		r.backOff(m, o)
	}
}

// backOff hides a failed message for a while, and its followers with it.
func (r *run) backOff(m *message, o Outcome) {
	delay := cmp.Or(min(o.Delay, queue.MaxVisibility), backoff(r.RetryDelay, m.receives, m.id))
	if r.onLastReceive(m) {
		r.logFailure(m, o, "none: SQS moves it to the dead-letter queue")
	} else {
		r.logFailure(m, o, "in "+delay.Round(time.Second).String())
	}
	r.letGo(m, &r.Failed, delay)
	r.endLane(m.lane, delay)
}

// retryInPlace gives a follower the attempts that it lost: its receives were
// spent while it waited behind another message.
func (r *run) retryInPlace(m *message, o Outcome) {
	rest := min(cmp.Or(o.Delay, backoff(r.RetryDelay, m.failures, m.id)), maxRestInPlace)
	if !r.Cutoff.IsZero() {
		rest = min(rest, r.Cutoff.Sub(r.now)/(2*maxTriesInPlace))
	}
	r.logFailure(m, o, "in "+rest.Round(time.Millisecond).String()+", in this run")
	m.lane.next--
	m.lane.restUntil = r.now.Add(rest)
	r.waiting++
	r.resume(m.lane)
}

// skipIfDoomed lets the followers run if SQS will never deliver m again. That
// breaks order if it is wrong, so it takes a fresh look at the redrive policy.
func (r *run) skipIfDoomed(m *message, o Outcome) {
	r.describe(r.handlerCtx.Done(), func(err error) {
		if err != nil || !r.onLastReceive(m) {
			r.noteError("could not read the queue's redrive policy", err)
			r.backOff(m, o)
			return
		}
		r.logFailure(m, o, "none: SQS moves it to the dead-letter queue")
		m.lane.skipped = append(m.lane.skipped, m)
		r.resume(m.lane)
	})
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
