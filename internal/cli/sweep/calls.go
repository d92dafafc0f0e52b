package sweep

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/queue"
)

// fifoCallRate stays under the 300 calls a second that a FIFO queue allows each
// action. Ten thousand releases sent at once would use up their retries.
const fifoCallRate = 280

// A caller holds what the calls share.
type caller struct {
	ctx                        context.Context
	receives, deletes, changes *rate.Limiter
}

func newCaller(ctx context.Context, q *Queue) *caller {
	limit := rate.Inf
	if q.CallLimited {
		limit = fifoCallRate
	}
	return &caller{ctx, rate.NewLimiter(limit, 10), rate.NewLimiter(limit, 10), rate.NewLimiter(limit, 10)}
}

// turn waits until the limiter allows a call, and returns the call's context.
func (c *caller) turn(limiter *rate.Limiter) context.Context {
	time.Sleep(limiter.Reserve().Delay())
	return c.ctx
}

func (l *loop) startPoll(now time.Time) {
	p := l.planner.start(now)
	go func() {
		answer, err := l.queue.Receive(l.calls.turn(l.calls.receives), l.giveUp, queue.Poll{Max: queue.MaxBatch, Wait: pollWait, Visibility: l.cfg.Visibility})
		l.outcomes <- func() {
			if err != nil && l.ctx.Err() == nil {
				l.fail(err)
			}
			seen := l.result.Seen
			l.sortAnswer(answer, p.began)
			l.planner.done(time.Now(), p, len(answer), l.result.Seen-seen)
		}
	}()
}

func (l *loop) startHandle() {
	messages := l.backlog.take(l.cfg.Lanes)
	l.handling++
	go func() {
		failures := l.cfg.Handle(l.ctx, messages)
		l.outcomes <- func() {
			l.handling--
			l.backlog.done(messages)
			l.recordHandled(messages, failures)
		}
	}()
}

func (l *loop) recordHandled(messages []poller.Message, failures poller.Failures) {
	var handled []*entry
	for _, m := range messages {
		e, err := l.ledger.entries[m.ID], failures[m.ID]
		e.state = staying
		if err == nil {
			l.result.Handled++
			handled = append(handled, e)
			continue
		}
		if g := l.groups[m.Group]; g != nil {
			g.blocked = true
		}
		if poller.IsUnavailable(err) {
			l.fail(err)
		} else if !errors.Is(err, context.Canceled) {
			l.result.Failed++
			l.result.LastError = err
		}
	}
	if l.cfg.Delete {
		l.delete(handled)
	}
}

// A deletion is a message with the handle that its delete was sent with.
type deletion struct {
	*entry
	sent string
}

func (l *loop) delete(entries []*entry) {
	now, n := time.Now(), 0
	for _, e := range entries {
		if e.state = moved; e.handle == "" {
			continue // a late answer brought what is deleted already
		}
		if e.lease == nil {
			l.planner.changed() // if its old handle fails, it must be received again
		}
		if n++; n%queue.MaxBatch == 1 {
			l.deletes.EndCycle(now, l.deleteBatches)
			l.deleteBatches++
		}
		l.deletes.Add(now, l.deleteBatches, deletion{e, e.handle}, e.handle)
		l.deleting++
	}
	l.deletes.EndCycle(now, l.deleteBatches)
}

func (l *loop) startDeletes(now time.Time) (next time.Time) {
	for {
		flush, next := l.deletes.Take(now)
		if flush == nil {
			return next
		}
		go func() {
			errs := l.queue.DeleteBatch(l.calls.turn(l.calls.deletes), flush.Handles())
			l.outcomes <- func() { l.deletes.Done(time.Now(), time.Time{}, flush, errs, l.recordDeleted) }
		}()
	}
}

func (l *loop) recordDeleted(d deletion, err error) {
	l.deleting--
	switch {
	case d.handle != d.sent: // a newer delivery has its own delete, or that has worked
	case err == nil:
		l.ledger.deleted(d.entry)
		if l.queue.FIFO() {
			l.planner.changed()
		}
	default:
		l.deleteErr = err
		if queue.KindOf(err) != queue.Refused {
			l.fail(err) // going on would copy the whole queue
		}
	}
}

func (l *loop) startChanges(now time.Time) (next time.Time) {
	// Finding what is due goes through every lease, so it waits until there is room.
	if len(l.changes) == 0 {
		l.changes, next = l.ledger.due(now)
	}
	for ; len(l.changes) > 0 && l.changing < maxChanges; l.changes = l.changes[1:] {
		batch := l.changes[0]
		l.changing++
		go func() {
			errs := l.queue.ChangeVisibility(l.calls.turn(l.calls.changes), batch.Changes, batch.Limit)
			l.outcomes <- func() {
				l.changing--
				l.ledger.done(time.Now(), batch, errs)
			}
		}()
	}
	return next
}
