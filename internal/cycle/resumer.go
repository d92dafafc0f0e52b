package cycle

import (
	"time"

	"github.com/poller/poller/internal/gate"
	"github.com/poller/poller/internal/queue"
)

// A resumer is the stage that takes kept messages off the shelf, in their turn.
type resumer struct {
	clock    *clock
	info     *queueInfo
	gate     *gate.Gate
	shelf    *shelf
	planner  *planner
	keeper   *keeper
	intake   *intake
	rejecter *rejecter
}

// resume starts taking due lanes off the shelf, and reports whether any are on their way.
func (r *resumer) resume(s *snapshot) bool {
	if r.keeper.resuming || r.shelf.messages == 0 {
		return r.keeper.resuming
	}
	r.keeper.resumeExpiring(min(queue.MaxBatch, r.planner.unclaimed()), r.rejectExpiring)
	if !r.keeper.resuming && r.shelf.hasDue(s.now) {
		// Retries take turns with new messages. With keys the usher sees to that, unless the run has a quota.
		retries, newWait := s.room.Retries, (!s.keyed || r.planner.quota.most > 0) && r.planner.expectsMessages(s)
		if newWait && !r.gate.RetriesTurn(s.now) {
			retries = 0
		}
		if most := min(r.planner.resumable(s), s.room.Messages-r.planner.polls.requested()); most > 0 {
			r.keeper.resume(most, retries, func(lanes []*keptLane, hiddenAt time.Time) { r.resumed(lanes, hiddenAt, newWait) })
		}
	}
	return r.keeper.resuming
}

func (r *resumer) underWay() bool { return r.keeper.resuming }

func (r *resumer) resumed(lanes []*keptLane, hiddenAt time.Time, aheadOfNew bool) {
	c, retries := r.intake.reopen(lanes, hiddenAt), 0
	r.planner.resumed(c)
	for _, l := range c.lanes {
		if l.cause != "" {
			retries++
		}
	}
	r.intake.readmit(c)
	r.gate.Took(r.clock.now, len(c.messages), retries, aheadOfNew)
}

func (r *resumer) rejectExpiring(lanes []*keptLane, hiddenAt time.Time) {
	c, policy := r.intake.reopen(lanes, hiddenAt), r.info.policy()
	r.planner.resumed(c)
	for _, l := range c.lanes {
		cause, behind := l.cause, "about to expire behind message "+l.head().id+", which failed: "+l.cause
		for len(l.rest()) > 0 && (l.next == 0 || policy.Expires(r.info.lifeOf(l.head()).at(r.clock.now), policy.Cover()*6/5)) {
			r.rejecter.addUntried(rejection{message: l.head(), cause: cause, backoff: policy.Delay})
			l.moveOn()
			cause = behind
		}
	}
}
