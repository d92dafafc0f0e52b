// Package gate decides whether a route's next call may start, when if not, and how
// many messages are worth receiving. It makes no call and starts no goroutine: its
// one owner tells it the time, and how each call went.
//
// It never decides whose fault a refusal is. Time decides when a message is given
// up (see package retry), and two more rules do the rest:
//
//   - Only a refusal that later clears says anything about the pace. See [pace].
//   - New messages always get their turn. See [round] and [turns].
//
// Words that recur:
//
//   - A call passes if the target takes one of its messages.
//   - A call's level is how many calls were under way as it started, itself included.
//   - A refusal clears when its message later passes, or at least is not refused.
//   - A suspect is a message that has failed again after another passed.
//   - A stall is several messages refused in a row.
//   - A crawl is an outage, or a stall so long that calls are far apart.
//   - A cut lowers the learned rate.
//   - A refused message is retried in place, within its run, or is put aside: kept hidden for a later try.
//
// Gates nest: each key can have its own, and routes can share one. See [Keys] and [Shared].
package gate

import (
	"cmp"
	"time"
)

// Config is what the user set, and the shape of the route's calls.
type Config struct {
	// Spacing is the time between starts of messages; zero is no limit.
	Spacing time.Duration
	// ReceiveSize and CallSize are the most messages in one receive and in one call.
	ReceiveSize, CallSize int
	Slots                 int
	// OutageFailures is how many different messages failing in a row are an outage; 0 for none.
	OutageFailures int
}

// A Gate lasts from one run to the next.
type Gate struct {
	cfg Config

	limit limit
	quota quota
	pace  pace
	crowd crowd
	trouble
	turns   turns
	records records
	member  *Member // nil unless the route shares its limit

	running, passes int           // calls under way, and calls that have passed
	last            Call          // the last to start
	takes           time.Duration // the usual time of a call that passes
	recoveredAt     time.Time
}

// New returns a gate that awaits [Gate.Begin].
func New(cfg Config) *Gate {
	return &Gate{
		cfg: cfg, limit: limit{cfg: cfg}, pace: pace{spell: &spell{}}, crowd: crowd{proven: 1, ramp: cfg.Slots},
		trouble: trouble{outageAt: cfg.OutageFailures}, turns: turns{credit: fullCredit}, records: records{},
	}
}

// Begin starts a run.
func (g *Gate) Begin(now time.Time, run Run) Terms {
	g.beginRound(now)
	return g.limit.begin(now, run)
}

// Share divides the rate that the user set among so many invocations.
func (g *Gate) Share(sharers int) { g.limit.share(sharers) }

// CallSize is the most messages in one call.
func (g *Gate) CallSize() int { return g.limit.callSize }

// ReceiveSize is the most messages worth asking for in one receive.
func (g *Gate) ReceiveSize() int { return g.limit.receiveSize }

// Slots is how many of all the slots the target lets the route use.
func (g *Gate) Slots(all int) int { return g.crowd.slots(all) }

// Gap is the time from a full call's start to the next; zero is no limit.
func (g *Gate) Gap() time.Duration {
	return max(g.limit.gap, g.pace.gap(), g.streak.pause, g.outlook().gap)
}

// StartAt is the earliest that a call of so many messages may start. It may be in the past.
func (g *Gate) StartAt(messages int) time.Time {
	return later(g.limit.startAt(messages), g.targetAt(), g.outlook().resumeAt)
}

// targetAt is the earliest start that the target allows.
func (g *Gate) targetAt() time.Time { return later(g.quotaAt(), g.pace.next(), g.streak.next(g.last)) }

// Slowed reports whether the target holds calls back, or others that share its limit may.
func (g *Gate) Slowed(now time.Time) bool {
	return g.Refusing() || g.Down(now) || g.Learned() > 0 || g.quota.size > 0 || g.member != nil
}

// MayRetry reports whether a failed message may start a call at a level. A crowded one must keep to the proven
// level, and so must the others in a crawl. Otherwise bad messages could fill the target whenever a healthy one
// is tried. One whose last call was slow is likely to be bad, so it is the one to risk on a higher level.
func (g *Gate) MayRetry(now time.Time, id string, level int) bool {
	r := g.records.open(id)
	return level <= g.crowd.proven || r.slow || !r.crowded && !g.crawls(now)
}

// Excuses reports whether an outage explains a message's failure. If only one or two
// messages have shown the outage, it excuses only those that were refused and are not suspects.
func (g *Gate) Excuses(now time.Time, id string) bool {
	r := g.records.open(id)
	return g.outage(now) || g.Down(now) && r.size > 0 && !r.suspect
}

// RetriesTurn reports whether messages that were put aside may go ahead of new ones that wait.
func (g *Gate) RetriesTurn(now time.Time) bool {
	hadShare := g.Refusing() && g.round.resumed >= roundRetries // on FIFO, each retry brings its followers
	return !hadShare && !g.turns.newNext && (g.turns.credit > 0 || !g.turns.newWait || g.Down(now))
}

// Took counts messages that were received or resumed. retries is how many of them were put aside.
// newWait says that more new messages are likely to be waiting.
func (g *Gate) Took(now time.Time, messages, retries int, newWait bool) {
	g.round.take(now, messages, retries)
	g.turns.took(retries, newWait)
}

// LeftUntried takes a new message that a run had no time for. New messages have then not had their turn.
func (g *Gate) LeftUntried() { g.turns.oweNew() }

// BookReturn returns the least backoff for a message that has failed again, and that SQS will redeliver.
// It is charged share times its call's time. share can exceed 1 if runs fill only part of a schedule.
func (g *Gate) BookReturn(now time.Time, took time.Duration, share float64) time.Duration {
	return g.turns.bookReturn(now, time.Duration(share*max(float64(took)/float64(g.Slots(g.cfg.Slots)), float64(g.Gap()))))
}

// RetrySize is the largest call that a message may join when it is received again or resumed. It is 0, for
// no bound, if an outage that has ended may explain its refusals, or if it failed plainly and was not kept.
// During an outage a kept message goes alone, lest a bad one in each batch hide the outage's end.
func (g *Gate) RetrySize(now time.Time, id string, kept bool) int {
	if kept && g.Down(now) {
		return 1
	}
	if r := g.records[id]; r != nil && (r.amid > 0 && kept || r.most > 0 && (r.amid > 0 || r.passes == g.passes)) {
		return max(r.most, 1)
	}
	return 0
}

// RecoveredAt is when an outage last ended, or a message passed that had failed before.
func (g *Gate) RecoveredAt() time.Time { return g.recoveredAt }

// Learned is the calls a second that the target takes, or 0 if it has shown no limit.
func (g *Gate) Learned() float64 {
	if !g.crowd.bounded {
		return cmp.Or(g.pace.rate, g.outlook().learned)
	}
	return min(g.pace.most(), g.unpaced(g.crowd.proven))
}

// unpaced is the calls a second that so many slots would make with no learned rate.
func (g *Gate) unpaced(slots int) float64 {
	return 1 / max(g.takes.Seconds()/float64(slots), g.limit.gap.Seconds())
}
