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
// Gates nest: on a route with keys, each has a gate of its own, and routes can share
// one. See [Keys] and [Shared].
package gate

import (
	"cmp"
	"math"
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

	limit   limit
	quota   quota
	pace    pace
	crowd   crowd
	streak  streak
	caution caution
	round   round
	turns   turns
	records records
	keyed   bool
	member  *Member // nil unless the route shares its limit

	running        int
	passes, misses int           // calls, in all
	takes          time.Duration // the usual time of one that passes
	// ramp bounds the slots. Each stall cuts it and each pass raises it, so that the end
	// of a stall does not start every slot at once.
	ramp int
	// clearedAt is when a message last passed after failing, and recoveredAt when one
	// that was put aside did, or an outage ended.
	clearedAt, recoveredAt time.Time
}

// New returns a gate that awaits [Gate.Begin].
func New(cfg Config) *Gate {
	return &Gate{cfg: cfg, ramp: cfg.Slots, limit: limit{cfg: cfg}, pace: pace{spell: &spell{}}, turns: turns{credit: fullCredit}, records: records{}}
}

// Begin starts a run.
func (g *Gate) Begin(now time.Time, run Run) Terms {
	g.streak.skipTo(now)
	g.pace.lastStart = now
	g.round = round{began: now}
	return g.limit.begin(now, run)
}

// NextRound gives an endless run fresh room when it is time, and returns when to ask again (zero for never).
func (g *Gate) NextRound(now time.Time) time.Time {
	if g.streak.calls == 0 && !g.Down(now) {
		return time.Time{}
	}
	if now.Sub(g.round.began) >= roundTime {
		g.round = round{began: now, troubled: true}
	}
	return g.round.began.Add(roundTime)
}

// Share divides the rate that the user set among so many invocations.
func (g *Gate) Share(sharers int) { g.limit.share(sharers) }

// CallSize is the most messages in one call.
func (g *Gate) CallSize() int { return g.limit.callSize }

// ReceiveSize is the most messages worth asking for in one receive.
func (g *Gate) ReceiveSize() int { return g.limit.receiveSize }

// Slots is how many of all the slots the target lets the route use.
func (g *Gate) Slots(all int) int { return min(g.crowd.slots(all), max(g.ramp, 1)) }

// Gap is the time from a full call's start to the next; zero is no limit.
func (g *Gate) Gap() time.Duration {
	return max(g.limit.gap, g.pace.gap(), g.streak.gap(), g.outlook().gap)
}

// Member is the route's place in a shared limit, or nil. A call needs its turn there too.
func (g *Gate) Member() *Member { return g.member }

func (g *Gate) outlook() outlook { return g.member.outlook(g.limit.callSize) }

// StartAt is the earliest that a call of so many messages may start. It may be in the past.
func (g *Gate) StartAt(messages int) time.Time {
	return later(g.limit.startAt(messages), g.targetAt())
}

// targetAt is when the target will take a call, by what it has said and shown.
func (g *Gate) targetAt() time.Time { return later(g.quotaAt(), g.pace.next(), g.streak.resumeAt) }

func (g *Gate) quotaAt() time.Time { return g.quota.startAt(g.running, g.caution.lastStart) }

// Slowed reports whether the target holds calls back, or others that share its limit may.
func (g *Gate) Slowed(now time.Time) bool {
	return g.Refusing() || g.Down(now) || g.Learned() > 0 || g.quota.size > 0 || g.member != nil
}

// Retries says which may not start a call now, at the given level, whatever [Gate.StartAt] allows.
func (g *Gate) Retries(now time.Time, level int) Retries { return g.caution.retries(now, level) }

// NextToPlanFor is when a forecast should expect the next start.
func (g *Gate) NextToPlanFor(now time.Time) time.Time {
	next := later(g.limit.next, g.quotaAt(), g.pace.next(), g.outlook().resumeAt)
	if g.limit.grid { // a late start uses up the next multiple, so it is as good as waiting for it
		return later(next, roundUp(now, g.limit.gap))
	}
	return next
}

// Room is how many more messages may be taken. atOnce is how many the route can start together.
func (g *Gate) Room(now time.Time, atOnce int) Room {
	switch s := &g.streak; {
	case s.paused(now):
		return Room{Grows: s.resumeAt}
	case s.wide(), s.calls >= roundMessages && !g.keyed: // SQS may hand out one message again and again
		return g.round.atMost(true)
	case s.failing(now, g.cfg.OutageFailures):
		return g.round.atMost(false)
	}
	return g.round.untilAnswered(now, atOnce)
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

// Down reports whether there is an outage.
func (g *Gate) Down(now time.Time) bool {
	return g.streak.down || g.streak.failing(now, g.cfg.OutageFailures)
}

func (g *Gate) goDown() { g.streak.down, g.round.troubled = true, true }

// Stalled reports whether several messages in a row have been refused.
func (g *Gate) Stalled() bool { return g.streak.stalled() }

// Refusing reports whether a call has been refused since one last passed.
func (g *Gate) Refusing() bool { return g.streak.calls > 0 }

// Unavailable reports whether the round has shown the target to take nothing.
func (g *Gate) Unavailable(now time.Time) bool {
	return g.round.troubled && (g.Down(now) || g.streak.calls > 0 && !g.round.passed)
}

// GiveUpAt is when a run has waited long enough for a target that holds every
// message up; zero if it does not.
func (g *Gate) GiveUpAt(now time.Time) time.Time {
	s := &g.streak
	if !g.outage(now) {
		return time.Time{}
	}
	at := later(cmp.Or(s.since, s.failedAt), g.round.began).Add(Patience)
	if s.resumeAt.After(at) || g.round.troubled && s.paused(now) {
		return now
	}
	return at
}

// outage is [Gate.Down], but not if only one or two messages were refused: they may be bad.
func (g *Gate) outage(now time.Time) bool {
	return g.streak.down && g.streak.wide() || g.streak.failing(now, g.cfg.OutageFailures)
}

// Excuses reports whether an outage explains a message's failure. If only one or two
// messages show the outage, it explains only their own.
func (g *Gate) Excuses(now time.Time, id string) bool {
	r := g.records[id]
	return g.outage(now) || g.streak.down && r != nil && r.most > 0 && !r.suspect
}

// RecoveredAt is when an outage last ended, or a message that was put aside passed.
func (g *Gate) RecoveredAt() time.Time { return g.recoveredAt }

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

func (g *Gate) rate() float64 { return min(cmp.Or(g.pace.rate, math.Inf(1)), g.unpaced()) }
