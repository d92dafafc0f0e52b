// Package gate decides whether a route's next call may start, when if not, and how
// many messages are worth receiving. It makes no call and starts no goroutine: its
// one owner tells it the time, and how each call went.
//
// It never decides whose fault a refusal is. Package retry makes a wrong guess
// cheap, and two more rules do the rest:
//
//   - Only a refusal that later clears says anything about the pace. See [pace].
//   - New messages always get their turn. See [round] and [turns].
//
// Words that recur: a call passes if the target takes one of its messages, and its
// level is how many calls were under way once it had started. A suspect is a message
// that has failed again after another passed. A stall is several messages refused in a row.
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

	running, passes int // calls
	lastStart       time.Time
	takes           time.Duration // the usual time of a call that passes
	clearedAt       time.Time     // when a message last passed after failing
}

// New returns a gate that awaits [Gate.Begin].
func New(cfg Config) *Gate {
	return &Gate{
		cfg: cfg, limit: limit{cfg: cfg}, pace: pace{spell: &spell{}}, crowd: crowd{most: cfg.Slots, ramp: cfg.Slots},
		trouble: trouble{stallAt: stallAfter, outageAt: cfg.OutageFailures}, turns: turns{credit: fullCredit}, records: records{},
	}
}

// Begin starts a run.
func (g *Gate) Begin(now time.Time, run Run) Terms {
	g.beginRound(now)
	g.pace.lastStart = now
	return g.limit.begin(now, run)
}

// Share divides the rate that the user set among so many invocations.
func (g *Gate) Share(sharers int) { g.limit.share(sharers) }

// CallSize is the most messages in one call.
func (g *Gate) CallSize() int { return g.limit.callSize }

// ReceiveSize is the most messages worth asking for in one receive.
func (g *Gate) ReceiveSize() int { return g.limit.receiveSize }

// Slots is how many of all the slots the target lets the route use.
func (g *Gate) Slots(all int) int {
	if g.crowd.bound > 0 {
		all = min(all, g.crowd.bound+min(g.crowd.clean/crowdRetest, 1))
	}
	return min(all, max(g.crowd.ramp, 1))
}

// Gap is the time from a full call's start to the next; zero is no limit.
func (g *Gate) Gap() time.Duration {
	gap := max(g.limit.gap, g.pace.gap(), g.outlook().gap)
	if g.streak.down { // the pause soon grows to this
		return max(gap, maxPause/2)
	}
	return gap
}

// StartAt is the earliest that a call of so many messages may start. It may be in the past.
func (g *Gate) StartAt(messages int) time.Time {
	return later(g.limit.startAt(messages), g.quotaAt(), g.pace.next(), g.streak.resumeAt)
}

// NextToPlanFor is when a forecast should expect the next start.
func (g *Gate) NextToPlanFor(now time.Time) time.Time {
	return later(g.limit.planned(now), g.quotaAt(), g.pace.next(), g.outlook().resumeAt)
}

// Slowed reports whether the target holds calls back, or others that share its limit may.
func (g *Gate) Slowed(now time.Time) bool {
	return g.Refusing() || g.Down(now) || g.Learned() > 0 || g.quota.size > 0 || g.member != nil
}

// MayRetry reports whether a message that has failed may start a call at the given level, and when
// to ask again if no call ends. crowded is its [Verdict]'s. Bad messages use up a target's limit
// too, so a healthy one that was always retried beside them might never get through.
func (g *Gate) MayRetry(now time.Time, level int, crowded bool) (may bool, at time.Time) {
	if g.streak.suspects >= roundRetries || g.streak.down {
		crowded, at = true, g.lastStart.Add(maxPause/2)
	}
	return !at.After(now) && (!crowded || !g.crowded(level)), at
}

// crowded reports whether a level is above the highest that has passed. The other calls
// may have been refusals then, so that is lowered by one for each 30 refusals in a row.
func (g *Gate) crowded(level int) bool {
	return level > max(g.crowd.proven-max(g.streak.suspects, g.streak.calls)/30, 1)
}

// RetriesTurn reports whether messages that were put aside may go ahead of new ones that wait.
func (g *Gate) RetriesTurn(now time.Time) bool {
	return !g.turns.newNext && (g.turns.credit > 0 || !g.turns.newWait || g.Down(now))
}

// Took counts messages that were received or resumed. retries of them have failed before.
// newWait says that more new messages are likely to be waiting.
func (g *Gate) Took(now time.Time, messages, retries int, newWait bool) {
	g.round.take(now, messages, retries)
	g.turns.took(retries, newWait)
}

// RetrySize bounds the next call of a message that has failed before; 0 is no bound.
// It goes into a full batch again if an outage that has ended may explain its
// refusals, or if it failed plainly and was not kept.
func (g *Gate) RetrySize(id string, kept bool) int {
	if r := g.records[id]; r != nil && (r.amid > 0 && kept || r.most > 0 && (r.amid > 0 || r.passes == g.passes)) {
		return max(r.most, 1)
	}
	return 0
}

// Excuses reports whether an outage explains a message's failure. If only one or two
// messages show the outage, it explains only their own.
func (g *Gate) Excuses(now time.Time, id string) bool {
	r := g.records[id]
	return g.outage(now) || g.streak.down && r != nil && r.most > 0 && !r.suspect
}

// Learned is the calls a second that the target takes, or 0 if it has shown no limit.
func (g *Gate) Learned() float64 {
	if g.crowd.bound == 0 {
		return cmp.Or(g.pace.rate, g.outlook().learned)
	}
	return g.rate()
}

// unpaced is the calls a second that the route would make with no learned rate.
func (g *Gate) unpaced() float64 {
	return 1 / max(g.takes.Seconds()/float64(cmp.Or(g.crowd.bound, g.cfg.Slots)), g.limit.gap.Seconds())
}

func (g *Gate) rate() float64 { return min(g.pace.most(), g.unpaced()) }
