package cycle

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/gate"
)

// An intake makes a cycle of the messages that a receive or the shelf has brought.
type intake struct {
	clock     *clock
	gate      *gate.Gate
	ledger    *ledger
	scheduler *scheduler
	shelf     *shelf
	recorder  *recorder
	settler   *settler
	screen    *screen
	usher     *usher
	info      *queueInfo

	lastArrival time.Time
}

// open makes a cycle of a poll's messages, which SQS has hidden for timeout. displaced are older
// lanes of the same FIFO groups: pass them to [intake.lose].
func (in *intake) open(raws []types.Message, keys map[string]string, result pollResult, timeout time.Duration) (c *cycle, displaced []*lane) {
	c, displaced = in.ledger.open(in.clock.now, raws)
	c.full, c.waited = result.full, result.waited
	for _, l := range c.lanes {
		l.label(keys)
		l.arrive(result.hiddenAt, in.arrival(l.head()), in.gate.RetrySize(in.clock.now, l.head().id, false))
		in.settler.hold(l, result.hiddenAt, timeout)
		in.shelf.forget(l.name())
	}
	in.recorder.opened(c)
	return c, displaced
}

// arrival gives a message its place in its key's backlog. One that SQS delivers again keeps its old one.
func (in *intake) arrival(m *message) time.Time {
	if m.receives > 1 {
		return in.info.lifeOf(m).firstReceived
	}
	in.lastArrival = later(in.clock.now.Round(0), in.lastArrival.Add(1))
	return in.lastArrival
}

func (in *intake) lose(displaced []*lane) { in.settler.lose(displaced...) }

// reopen makes a cycle of kept lanes, once SQS has confirmed that their handles are still good.
func (in *intake) reopen(lanes []*keptLane, hiddenAt time.Time) *cycle {
	var raws []types.Message
	kept := map[string]*keptLane{}
	for _, k := range lanes {
		kept[k.name] = k
		for _, raw := range k.raws {
			raws = append(raws, *raw)
		}
	}
	c, displaced := in.ledger.open(in.clock.now, raws)
	for _, l := range c.lanes {
		k := kept[l.name()]
		l.inherit(k, in.gate.RetrySize(in.clock.now, l.head().id, k.cause != ""))
		in.settler.hold(l, hiddenAt, k.hiddenUntil.Sub(hiddenAt))
	}
	in.recorder.resumed(c)
	in.lose(displaced)
	return c
}

// readmit queues the lanes of a cycle that came off the shelf.
func (in *intake) readmit(c *cycle) {
	for _, l := range c.lanes {
		in.scheduler.add(in.clock.now, l)
	}
}

// admit passes a cycle's lanes to the usher, without the messages that the filter turned away.
func (in *intake) admit(c *cycle, unmatched map[string]bool) {
	for _, l := range c.lanes {
		if len(unmatched) == 0 || in.screen.turnAway(l, unmatched) {
			in.usher.admit(l)
		}
	}
}
