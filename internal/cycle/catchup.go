package cycle

import (
	"time"

	"github.com/poller/poller/internal/queue"
)

const (
	// lastSweepMargin is how long before the cutoff a run's last sweep should end.
	lastSweepMargin = 1500 * time.Millisecond
	// A run that sweeps often reads the depth only once in depthInterval. If a sweep turns out to have
	// left messages behind, every sweep reads it until wary has passed.
	depthInterval, wary = time.Minute, 10 * time.Minute
)

// traffic is what a route has learnt from its sweeps. It lasts from one run to the next.
type traffic struct {
	lastRun  int // messages that the last run received
	misledAt time.Time
}

// An answer is how a poll that brought messages went.
type answer struct {
	started, hiddenAt, now time.Time
	short, waited          bool
	outdated               bool // a FIFO group unlocked while the poll was open
}

// A catchUp lets arriving messages gather into full batches. A sweep drains what
// was waiting when it began. Then the run ends, or pauses until the next sweep.
//
// A short answer (fewer messages than asked for) with a new one in it suggests that a sweep is over,
// and so does an empty answer. Neither proves it, so the queue's depth must agree.
type catchUp struct {
	traffic *traffic
	claim   *claim
	// delay is the longest that a message should wait; zero leaves it to the next tick.
	delay time.Duration
	// nextTick, if set, is when another run takes over, and cutoff when this one must end.
	nextTick, cutoff time.Time

	began, lastBegan time.Time     // of this sweep, and the one before
	gathered         time.Duration // between them
	// behind are held FIFO lanes. Their groups may have older messages, locked behind them.
	behind           map[*lane]bool
	readAt           time.Time // when the run last read the depth
	received, unread int       // messages in the run, and those that the last depth did not count

	// Polls wait for a time (pauseUntil), the depth (question), a lane in behind (awaitsGroup), or for good (ended).
	pauseUntil         time.Time
	question           *question
	awaitsGroup, ended bool
}

// A question is a read of the depth, to check a short or empty answer that came at the given time.
type question struct {
	at           time.Time
	empty, asked bool
}

func newCatchUp(t *traffic, claim *claim, now time.Time, delay time.Duration, nextTick, cutoff time.Time) *catchUp {
	return &catchUp{
		traffic: t, claim: claim, delay: delay, nextTick: nextTick, cutoff: cutoff,
		began: now, behind: map[*lane]bool{}, unread: t.lastRun,
	}
}

// found takes an answer with messages.
func (c *catchUp) found(a answer, opened *cycle) {
	all := len(opened.messages)
	if c.received += all; a.started.Before(c.began) {
		return // a poll of the last sweep has only now answered
	}
	firsts, fresh, justSent := c.sortOut(a, opened)
	c.unread += max(all-max(c.claim.owed, 0), fresh)
	c.claim.pay(all, fresh < all)
	drained := justSent == all // the queue had nothing as the poll began
	seemsOver := drained || a.short && (fresh > 0 || firsts > 0 && c.trustsShorts(a.now))
	switch {
	case !seemsOver, a.outdated, c.question != nil:
	case len(c.behind) > 0 && c.delay > 0:
		c.awaitsGroup, c.pauseUntil = true, a.hiddenAt.Add(c.delay)
	case len(c.behind) > 0:
		c.awaitsGroup = true
	case drained:
		c.caughtUp(a.hiddenAt)
	case c.claim.stands():
		if fresh == all && !c.claim.outlasts(1) {
			c.caughtUp(a.hiddenAt)
		}
	case c.depthIsDue(a.now):
		c.question = &question{at: a.hiddenAt}
	default:
		c.caughtUp(a.hiddenAt)
	}
}

// trustsShorts reports whether a short answer alone may end a sweep. It may in a run that
// sweeps again, where a mistake costs one pause, unless a sweep has lately left messages behind.
func (c *catchUp) trustsShorts(now time.Time) bool {
	return c.delay > 0 && now.Sub(c.traffic.misledAt) >= wary
}

func (c *catchUp) depthIsDue(now time.Time) bool {
	return !c.trustsShorts(now) || now.Sub(c.readAt) >= depthInterval
}

// sortOut counts the messages on their first receive, those sent since the sweep began, and those
// that their poll waited for. It notes the FIFO lanes that may have older ones behind them.
func (c *catchUp) sortOut(a answer, opened *cycle) (firsts, fresh, justSent int) {
	for i := range opened.messages {
		m := &opened.messages[i]
		waited, first := firstWait(m.raw) // by SQS's clock alone, to the millisecond
		isJustSent := first && a.waited && waited <= a.now.Sub(a.hiddenAt)
		isFresh := isJustSent || first && waited+time.Millisecond < a.started.Sub(c.began)
		if first {
			firsts++
		}
		if isFresh {
			fresh++
		}
		if isJustSent {
			justSent++
		}
		if first && !c.lastBegan.IsZero() && waited-time.Millisecond > a.now.Sub(c.lastBegan) {
			c.traffic.misledAt = a.now
		}
		// SQS takes all that it can of one group before the next, so only a full answer's last lane may have more.
		whole := c.trustsShorts(a.now) && (a.short || m.lane != opened.lanes[len(opened.lanes)-1])
		if isFresh || whole {
			delete(c.behind, m.lane)
		} else if m.lane.group != "" {
			c.behind[m.lane] = true
		}
	}
	return firsts, fresh, justSent
}

// doubtsEmpty takes an empty answer, and reports whether the depth must confirm it.
// On a quiet queue it need not, so that an idle tick is one request.
func (c *catchUp) doubtsEmpty(now time.Time) bool {
	if c.question == nil && c.unread >= queue.MaxBatch && c.depthIsDue(now) {
		c.question = &question{at: now, empty: true}
	}
	return c.question != nil
}

// wantsDepth reports, once for each question, that the depth should be read.
func (c *catchUp) wantsDepth() bool {
	wants := c.question != nil && !c.question.asked
	if wants {
		c.question.asked = true
	}
	return wants
}

// depthRead is called once the claim has the new depth. If that confirms an empty answer, it returns its time.
func (c *catchUp) depthRead(now time.Time) (emptyAt time.Time) {
	q := c.question
	c.question, c.unread, c.readAt = nil, 0, now
	switch {
	case q == nil || c.claim.stands():
	case q.empty:
		return q.at
	case len(c.behind) == 0:
		c.caughtUp(q.at)
	}
	return time.Time{}
}

// idle takes an empty answer that is believed. The next poll may wait as long as it likes.
func (c *catchUp) idle(now time.Time) {
	if now.After(c.began) {
		c.began, c.gathered = now, 0
	}
	c.ended = c.ended || c.delay > 0 && c.nextTickIsInTime(now)
}

// reopen begins another sweep.
func (c *catchUp) reopen(now time.Time) {
	c.ended, c.awaitsGroup, c.began, c.pauseUntil = false, false, now, time.Time{}
}

// resumed takes FIFO lanes that were kept. Their groups may have more from before the sweep.
func (c *catchUp) resumed(lanes []*lane) {
	for _, l := range lanes {
		c.behind[l] = true
	}
}

// groupUnlocked reports whether older messages may have been locked behind a lane.
// Polls may then look for them, even if the sweep had seemed over.
func (c *catchUp) groupUnlocked(l *lane) bool {
	if !c.behind[l] {
		return false
	}
	delete(c.behind, l)
	if c.ended = false; c.awaitsGroup {
		c.awaitsGroup, c.pauseUntil = false, time.Time{}
	}
	return true
}

func (c *catchUp) nextTickIsInTime(at time.Time) bool {
	return !c.nextTick.IsZero() && (c.delay == 0 || !at.Add(c.delay*9/10).Before(c.nextTick))
}

// caughtUp ends a sweep: nothing sent before the given time is left.
func (c *catchUp) caughtUp(at time.Time) {
	if c.awaitsGroup, *c.claim = false, (claim{}); c.nextTickIsInTime(at) {
		c.ended = true
		return
	}
	// A standard queue may hand out its oldest message last, so a sweep's own length counts.
	took := at.Sub(c.began)
	busy := 0.0 // seconds of sweeping for each second of gathering
	if c.gathered > 0 {
		busy = took.Seconds() / c.gathered.Seconds()
	}
	gather := time.Duration(float64(c.delay) * 0.95 / (1 + min(busy, 3)))
	if !c.cutoff.IsZero() { // the last sweep must end in time
		gather = min(gather, max(time.Duration(float64(c.cutoff.Sub(at)-lastSweepMargin)/(1+busy)), min(gatherTime, gather)))
	}
	c.lastBegan = c.began
	c.pauseUntil, c.began, c.gathered = at.Add(gather), at.Add(gather), gather
}

// pausing reports whether messages are being left to gather.
func (c *catchUp) pausing(now time.Time) bool { return c.pauseUntil.After(now) && !c.awaitsGroup }

// holdsBack reports whether polls must wait for an event, not for a time.
func (c *catchUp) holdsBack() bool {
	return c.ended || c.question != nil || c.awaitsGroup && c.delay == 0
}

// endRun leaves what the next run needs to know.
func (c *catchUp) endRun() { c.traffic.lastRun = c.received }
