package sweep

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/poller/poller/internal/deleter"
	"github.com/poller/poller/internal/lease"
	"github.com/poller/poller/internal/queue"
)

const (
	// maxBacklogBytes pauses the polls while large bodies wait for Handle.
	maxBacklogBytes = 32 << 20
	// maxDeleting pauses Handle while deletes lag or fail. A kill, or deletes that
	// are given up, would have all of those messages handled again.
	maxDeleting = 200
	// maxChanges is how many extensions and releases are in calls at once. It
	// sets how long Ctrl-C takes.
	maxChanges = 32
	// retryGrace lets a poll recover a lost answer after a stop, to release what it held.
	retryGrace = 5 * time.Second
	// gatherTime is how long FIFO groups wait for others to fill their sends.
	gatherTime = 100 * time.Millisecond
)

// A loop is one sweep. Its goroutine owns all of this: a call runs on another,
// and sends back a function that records the outcome.
type loop struct {
	queue *Queue
	cfg   Config
	// ctx ends the looking. Calls outlive it, or their messages would stay hidden.
	ctx  context.Context
	stop context.CancelFunc
	// giveUp is closed a little after that, and ends the polls' retries.
	giveUp   chan struct{}
	calls    *caller
	outcomes chan func()

	planner planner
	ledger  ledger
	backlog backlog
	groups  map[string]*group
	deletes deleter.Buffer[deletion]
	changes []*lease.Batch[*entry] // due, and waiting their turn
	// reopening is the messages being released for another look at their groups.
	reopening []*entry
	// revisiting is set if the last answer had no new group: there are no others to wait for.
	revisiting  bool
	gatherUntil time.Time

	handling, changing int // calls under way
	deleting           int // messages
	deleteBatches      int
	releasingAll       bool
	deleteErr          error // the last
	result             Result
	err                error
}

func newLoop(ctx context.Context, q *Queue, cfg Config) *loop {
	l := &loop{
		queue: q, cfg: cfg, calls: newCaller(context.WithoutCancel(ctx), q), outcomes: make(chan func()), giveUp: make(chan struct{}),
		planner: planner{missing: q.Depth},
		ledger:  ledger{visibility: cfg.Visibility, entries: map[string]*entry{}, stuck: map[*entry]bool{}},
		groups:  map[string]*group{},
	}
	l.ctx, l.stop = context.WithCancel(ctx)
	return l
}

func (l *loop) run() (Result, error) {
	defer l.stop()
	alarm, stopped := time.NewTimer(0), l.ctx.Done()
	defer alarm.Stop()
	for {
		now := time.Now()
		if !l.releasingAll {
			l.look(now)
		}
		nextChange, nextDelete := l.startChanges(now), l.startDeletes(now)
		if l.releasingAll && l.ledger.held == 0 && l.changing == 0 {
			return l.result, errors.Join(l.err, l.ledger.stuckError())
		}
		alarm.Reset(time.Until(earliest(now.Add(gatherTime), nextChange, nextDelete)))
		select {
		case record := <-l.outcomes:
			record()
		case <-alarm.C:
		case <-stopped:
			stopped = nil
			defer time.AfterFunc(retryGrace, func() { close(l.giveUp) }).Stop()
		}
		if l.cfg.Progress != nil {
			l.cfg.Progress(l.result)
		}
	}
}

// look starts what can be started, and when all is over begins the last releases.
func (l *loop) look(now time.Time) {
	if l.ctx.Err() != nil {
		if l.planner.open+l.handling+l.deleting == 0 {
			l.result.Stopped = true
			l.releaseAll(now)
		}
		return
	}
	for l.handling < l.cfg.Concurrency && l.deleting < maxDeleting && l.callIsReady(now) {
		l.startHandle()
	}
	working := len(l.backlog.lanes)+l.handling+l.deleting > 0
	if idle := !working && l.planner.open == 0; idle && len(l.reopening) == 0 {
		switch finished := l.planner.finished(now); {
		case (l.planner.dry || finished) && l.reopen(now):
		case finished:
			l.releaseAll(now)
			return
		}
	}
	// A poll among the releases could get part of a group's head.
	if l.reopening = slices.DeleteFunc(l.reopening, func(e *entry) bool { return e.lease == nil }); len(l.reopening) > 0 {
		return
	}
	l.planner.watchBacklog(now, l.backlogIsFull())
	for !l.backlogIsFull() && l.planner.wants(working) && !l.planner.finished(now) {
		l.startPoll(now)
	}
}

func (l *loop) backlogIsFull() bool {
	return len(l.backlog.lanes) >= 2*queue.MaxBatch || l.backlog.bytes >= maxBacklogBytes
}

// callIsReady waits for a full call while more messages can be expected. On a
// FIFO queue they may come only once these are deleted.
func (l *loop) callIsReady(now time.Time) bool {
	switch lanes := len(l.backlog.lanes); {
	case lanes == 0:
		return false
	case lanes >= l.cfg.Lanes, !l.cfg.Delete, l.backlogIsFull():
		return true
	case l.planner.dry, l.planner.missing == 0, l.planner.finished(now):
		return true
	}
	return l.queue.FIFO() && l.handling == 0 && (l.revisiting || !now.Before(l.gatherUntil))
}

// reopen releases the FIFO groups of which another look would show more, and
// reports whether there are any. It spends no second receive where that counts.
func (l *loop) reopen(now time.Time) bool {
	if l.planner.missing == 0 || l.queue.MaxReceives > 0 {
		return false
	}
	for _, g := range l.groups {
		if g.worthReopening(l.cfg.Delete) {
			for _, e := range g.entries {
				if l.ledger.release(now, e) {
					l.reopening = append(l.reopening, e)
				}
			}
			g.look = look{}
			l.planner.changed()
		}
	}
	return len(l.reopening) > 0
}

func (l *loop) releaseAll(now time.Time) {
	l.releasingAll, l.result.Held = true, l.ledger.held
	// Counted only now, since a message whose delete failed may be received again.
	if l.result.Undeleted = l.ledger.undeleted(); l.result.Undeleted > 0 {
		l.result.LastError = l.deleteErr
	}
	for _, g := range l.groups {
		l.result.Locked = l.result.Locked || g.locked()
	}
	for _, e := range l.ledger.entries {
		l.ledger.release(now, e)
	}
}

// fail ends the looking.
func (l *loop) fail(err error) {
	if l.err == nil {
		l.err = err
	}
	l.stop()
}

// earliest ignores the zero times among others.
func earliest(first time.Time, others ...time.Time) time.Time {
	for _, t := range others {
		if !t.IsZero() && t.Before(first) {
			first = t
		}
	}
	return first
}
