package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/poller/poller/internal/cycle"
	"github.com/poller/poller/internal/settings"
)

const (
	// firstReceive is about what passes before a run's first call can start.
	firstReceive = 150 * time.Millisecond
	// maxSettleTime and maxPublishTime apply where no deadline is nearer.
	maxSettleTime  = 10 * time.Second
	maxPublishTime = 3 * time.Second
)

// A budget divides a run's time, working back from its deadline:
//
//	handle messages | flush and release    | metrics | return
//	                |<------ 75% ------->  |<- 20% ->|<- 5% ->| of the flush margin
type budget struct {
	start, deadline time.Time // the deadline is zero if there is none
	margin          time.Duration
}

func newBudget(ctx context.Context, margin time.Duration) budget {
	deadline, _ := ctx.Deadline()
	return budget{start: time.Now(), deadline: deadline, margin: margin}
}

// check refuses a deadline under which no message could be handled.
func (b budget) check(handlerTimeout time.Duration) error {
	if b.deadline.IsZero() {
		return nil
	}
	left := b.deadline.Sub(b.start)
	needed := max(b.margin, time.Second+b.margin/4) + firstReceive
	switch {
	case left <= 0:
		return fmt.Errorf("the deadline has already passed: %w", context.DeadlineExceeded)
	case left < needed:
		return fmt.Errorf("the deadline is %v away, and one poll and the flush margin (POLLER_FLUSH_MARGIN, %v) need %v",
			left.Round(time.Millisecond), b.margin, needed)
	}
	if err := CheckHandlerTimeout(handlerTimeout, left-b.margin); err != nil {
		return settings.HandlerTimeout.Wrong(err)
	}
	return nil
}

// CheckHandlerTimeout refuses a timeout that does not fit between a run's start and its cutoff.
func CheckHandlerTimeout(timeout, run time.Duration) error {
	if room := max(run-firstReceive, 0); timeout > room {
		return fmt.Errorf("%v is longer than the %v that a run has for handlers, so no call could start", timeout, room.Round(time.Millisecond))
	}
	return nil
}

func (b budget) limits() cycle.Limits {
	l := cycle.Limits{Grace: b.margin / 5, CutoffReason: cycle.StopDeadline}
	if !b.deadline.IsZero() {
		l.Cutoff, l.SettleBy = b.deadline.Add(-b.margin), b.deadline.Add(-b.margin/4)
	}
	return l
}

func (b budget) publishBy() time.Time {
	by := time.Now().Add(maxPublishTime)
	if last := b.deadline.Add(-b.margin / 20); !b.deadline.IsZero() && last.Before(by) {
		return last
	}
	return by
}
