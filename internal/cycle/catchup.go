package cycle

import (
	"time"

	"github.com/poller/poller/internal/queue"
)

const (
	// manyMessages in a tick are several a second.
	manyMessages = 100
	// lastSweepMargin is what a run's last sweep should leave of its time.
	lastSweepMargin = 1500 * time.Millisecond
)

// traffic is what a route has learnt of how messages arrive. It lasts from one run to the next.
type traffic struct {
	// live says that messages have arrived during a run, and each run since has found a batch or more.
	live bool
	// shortsMislead is set once a short answer has left older messages in the queue.
	shortsMislead bool
}

// An answer is how a poll that brought messages went.
type answer struct {
	started, hiddenAt, now time.Time
	short, waited          bool
	// alone says that nothing else came or unlocked while the poll was open.
	alone bool
}

// A catchUp lets arriving messages gather into full batches. A sweep drains what
// was waiting when it began. Then the run ends, or pauses until the next sweep.
//
// A short or empty answer does not show that a sweep is over, since SQS gives
// those on a deep queue too. The messages' ages do.
type catchUp struct {
	traffic *traffic
	// delay is the longest that a message should wait; zero leaves it to the next tick.
	delay time.Duration
	// nextTick, if set, is when another run takes over, and cutoff when this one must end.
	nextTick, cutoff time.Time

	clock    sqsClock
	began    time.Time     // of the sweep
	gathered time.Duration // before it
	order    order
	// lastShort is the start of a poll that gave a short answer, until another answer
	// tests it. Groups that have unlocked since do not count against it.
	lastShort, lastShortEnded time.Time
	unlocked                  map[string]bool
	// behind are held FIFO lanes whose groups may have more from before the sweep.
	behind            map[*lane]bool
	behindEnded       time.Time // when one last unlocked
	received, empties int       // in the run, and in a row

	// Polls wait until pauseUntil, or for one of those groups, or for good.
	pauseUntil         time.Time
	awaitsGroup, ended bool
}

func newCatchUp(t *traffic, now time.Time, delay time.Duration, nextTick, cutoff time.Time) *catchUp {
	return &catchUp{
		traffic: t, delay: delay, nextTick: nextTick, cutoff: cutoff, began: now,
		unlocked: map[string]bool{}, behind: map[*lane]bool{},
	}
}

// found takes an answer with messages.
func (c *catchUp) found(a answer, opened *cycle) {
	c.clock.observe(a.started, opened)
	c.testLastShort(a, opened)
	c.received, c.empties = c.received+len(opened.messages), 0
	if a.started.Before(c.began) {
		return // a poll of the last sweep has only now answered
	}
	fresh, justSent := c.sortOut(a, opened)
	if fresh > 0 {
		c.traffic.live = true
	}
	if a.short && a.alone {
		c.lastShort, c.lastShortEnded = a.started, a.now
	}
	// A run that stays can afford to trust a short answer: a mistake costs one pause.
	trusted := !c.traffic.shortsMislead && (fresh > 0 || c.delay > 0)
	nothingOlder := a.short && (trusted || c.order.isPast(c.began)) || a.waited && justSent == len(opened.messages)
	switch {
	case !nothingOlder, c.behindEnded.After(a.started):
	case len(c.behind) == 0:
		c.caughtUp(a.hiddenAt)
	case c.delay > 0:
		c.awaitsGroup, c.pauseUntil = true, a.hiddenAt.Add(c.delay)
	default:
		c.awaitsGroup = true
	}
}

// sortOut counts the messages sent since the sweep began, and since their poll did.
// It notes the FIFO lanes that may have older ones behind them.
func (c *catchUp) sortOut(a answer, opened *cycle) (fresh, justSent int) {
	for i := range opened.messages {
		m := &opened.messages[i]
		sent := c.clock.earliestSent(m.raw)
		c.order.add(sent, c.began)
		if sent.After(c.began) {
			fresh++
		}
		if sent.After(a.started) {
			justSent++
		}
		// SQS takes all that it can of one group before the next.
		whole := !c.traffic.shortsMislead && (a.short || m.lane != opened.lanes[len(opened.lanes)-1])
		if sent.After(c.began) || whole && c.delay > 0 {
			delete(c.behind, m.lane)
		} else if m.lane.group != "" {
			c.behind[m.lane] = true
		}
	}
	return fresh, justSent
}

func (c *catchUp) testLastShort(a answer, opened *cycle) {
	if c.lastShort.IsZero() || a.started.Before(c.lastShortEnded) {
		return
	}
	for i := range opened.messages {
		m := &opened.messages[i]
		if age, ok := ageOf(m.raw); ok && a.now.Add(2*time.Millisecond-age).Before(c.lastShort) && !c.unlocked[m.lane.group] {
			c.traffic.shortsMislead = true
		}
	}
	c.lastShort = time.Time{}
	clear(c.unlocked)
}

// doubtsEmpty takes an empty answer, and reports whether it takes another to be
// believed: messages have been arriving, and nothing else says that they are all in.
func (c *catchUp) doubtsEmpty() bool {
	c.empties++
	switch {
	case !c.traffic.live, !c.lastShort.IsZero() && !c.traffic.shortsMislead:
		return false
	case c.received > manyMessages && !c.order.isPast(c.began):
		return c.empties < 3 // such traffic is unlikely to have stopped just before the sweep
	}
	return c.empties < 2
}

// idle takes an empty answer that is believed. The next poll may wait as long as it likes.
func (c *catchUp) idle(now time.Time) {
	if now.After(c.began) {
		c.began, c.gathered, c.order = now, 0, order{}
	}
	c.ended = c.ended || c.delay > 0 && c.nextTickIsInTime(now)
}

// resumed takes FIFO lanes that were kept. Their groups may have more from before the sweep.
func (c *catchUp) resumed(lanes []*lane) {
	for _, l := range lanes {
		c.behind[l] = true
	}
	if c.ended {
		c.ended, c.awaitsGroup = false, true
	}
}

func (c *catchUp) groupUnlocked(now time.Time, l *lane) {
	if !c.lastShort.IsZero() {
		c.unlocked[l.group] = true
	}
	if c.behind[l] {
		delete(c.behind, l)
		if c.behindEnded = now; c.awaitsGroup {
			c.awaitsGroup, c.pauseUntil = false, time.Time{}
		}
	}
}

func (c *catchUp) nextTickIsInTime(at time.Time) bool {
	return !c.nextTick.IsZero() && (c.delay == 0 || !at.Add(c.delay*9/10).Before(c.nextTick))
}

// caughtUp ends a sweep: nothing sent before the given time is left.
func (c *catchUp) caughtUp(at time.Time) {
	if c.awaitsGroup = false; c.nextTickIsInTime(at) {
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
	c.pauseUntil, c.began, c.gathered, c.order = at.Add(gather), at.Add(gather), gather, order{}
}

// pausing reports whether messages are being left to gather.
func (c *catchUp) pausing(now time.Time) bool { return c.pauseUntil.After(now) && !c.awaitsGroup }

// holdsBack reports whether polls must wait for an event, not for a time.
func (c *catchUp) holdsBack() bool { return c.ended || c.awaitsGroup && c.delay == 0 }

// endRun leaves what the next run needs to know.
func (c *catchUp) endRun() { c.traffic.live = c.traffic.live && c.received >= queue.MaxBatch }
