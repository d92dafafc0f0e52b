package cycle

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/retry"
)

// keptOverhead is about what a kept message takes beside its body and attributes.
const keptOverhead = 1500

// terms say why a lane is kept, and when it may run again.
type terms struct {
	dueAt time.Time
	// turnAt is when its key is likely to have got to it.
	turnAt time.Time
	// troubled says that it failed, or that the target or its key held it up; cause is its last error, if any.
	troubled bool
	cause    string
	// wholeRun waits for a run that begins after dueAt, since the last one's end cut the call.
	wholeRun bool
	// hung is an abandoned call of the lane's group, which must return first.
	hung *call
	// spent says that the fault was the message's, so the lane goes back to SQS when that call returns.
	spent bool
}

// after is the terms for a lane that has failed.
func (t terms) after(cause string) terms {
	t.troubled, t.cause = true, cause
	return t
}

// A keptLane is messages that are hidden in their queue, as in any backoff, and
// whose handles this process still has. If it dies they come back by themselves.
// Its times are on the wall clock, which runs on while Lambda freezes a process.
type keptLane struct {
	terms
	name     string
	keys     []string // of its messages
	life     life     // of its first message
	followed bool     // see [lane]
	handles  []string
	raws     []*types.Message
	bytes    int
	// handlesOnly says that its bodies were dropped, so it needs a new receive; mayRelease, that it can afford one.
	handlesOnly, mayRelease bool
	// distant says that it was asked to wait for longer than any backoff.
	distant bool
	// expiring lanes are rejected, since they would pass their retention before their turn.
	expiring bool

	stage stage

	keptAt, arrived, received, hiddenUntil time.Time
	// renewAt is when to hide it again: as a rule, hiddenUntil minus lead.
	renewAt time.Time
	lead    time.Duration

	spot spot
}

// newKeptLane copies what is left of a lane.
func newKeptLane(now time.Time, l *lane, t terms, life life, lead time.Duration, mayRelease bool) *keptLane {
	k := &keptLane{terms: t, name: l.name(), arrived: l.arrived, life: life, followed: l.follows(l.head()), keptAt: now.Round(0), received: l.received.Round(0), lead: lead, mayRelease: mayRelease}
	k.dueAt, k.turnAt, k.distant = k.dueAt.Round(0), k.turnAt.Round(0), t.dueAt.Sub(now) > retry.MaxBackoff
	for _, m := range l.rest() {
		k.handles, k.raws, k.bytes = append(k.handles, m.handle), append(k.raws, m.raw), k.bytes+m.size+keptOverhead
		k.keys = append(k.keys, m.key)
	}
	return k
}

func (k *keptLane) key() string { return k.keys[0] }

// probes counts its bodies, if the target can be tried with them soon.
func (k *keptLane) probes() int {
	if k.distant {
		return 0
	}
	return len(k.raws)
}

func (k *keptLane) dropBodies() { k.handlesOnly, k.raws, k.bytes = true, nil, 0 }

// hidden takes a new timeout that SQS has confirmed. The next renewal is at least half a lead away,
// or they would come back to back near SQS's limit of 12 hours.
func (k *keptLane) hidden(now, until time.Time) {
	k.hiddenUntil, k.renewAt = until, later(until.Add(-k.lead), now.Add(k.lead/2))
}

// notHidden takes a change that failed, and yet may have been made.
func (k *keptLane) notHidden(until, retryAt time.Time) {
	k.hiddenUntil, k.dueAt, k.renewAt = earlier(k.hiddenUntil, until), later(k.dueAt, retryAt), retryAt
}

func (k *keptLane) waitsForCall() bool { return k.hung != nil && !k.hung.returned }

func (k *keptLane) callReturned() {
	if k.hung != nil && k.spent {
		k.renewAt = time.Time{}
	}
	k.hung = nil
}

// runBegan puts the lane first, so that it has the whole run.
func (k *keptLane) runBegan() { k.wholeRun, k.dueAt = false, time.Time{} }

func (k *keptLane) expire() { k.expiring = true }

func (k *keptLane) moveOn() { k.stage++ }
