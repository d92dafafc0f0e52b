package gate

import "time"

// A Call is what the gate knew as a call started.
type Call struct {
	started         time.Time
	messages, level int
	roomy           int // the crowd's count, at its start
	spell           *spell
	passed          bool
	excused         bool  // a refusal of it says nothing of this gate's pace
	shared          *Call // as a shared limit knows it
}

// Started takes a call that starts now. Its level is how many are then under way.
func (g *Gate) Started(now time.Time, messages, level int) Call {
	var waited time.Duration
	if g.Refusing() {
		waited = now.Sub(later(g.last.started, g.round.began))
	}
	g.running++
	g.last = Call{started: now, messages: messages, level: level, roomy: g.crowd.roomy, spell: g.pace.spell, shared: g.member.started(now, messages)}
	g.limit.started(g.last)
	g.pace.started(now, waited)
	return g.last
}

// Passed takes a message that succeeded. Report a call's successes before its failures.
func (g *Gate) Passed(now time.Time, c *Call, id string) {
	if g.member.passed(now, c, id); !c.passed {
		c.passed = true
		g.callPassed(now, c)
	}
	r := g.records[id]
	if g.turns.passed(r != nil && (r.kept || r.suspect)); r == nil {
		return
	}
	delete(g.records, id)
	g.recoveredAt = now
	g.cleared(now, c, r)
}

// cleared takes a message that the target had room for. If it was refused before, that
// cuts the pace, unless it shows a bound on calls at once.
func (g *Gate) cleared(now time.Time, c *Call, r *record) {
	if r.size != c.messages || !g.pace.heeds(now, r.spell) { // a smaller call may just have left a bad message behind
		return
	}
	if g.crowd.cleared(r.level, min(c.level, g.running+1)); !g.crowd.bounded {
		least := floorRate
		if g.crowd.hinted { // calls must still overlap at times, or a bound could never show
			least = max(least, g.unpaced(g.crowd.proven)/2)
		}
		g.pace.cut(now, min(g.pace.most(), g.unpaced(g.cfg.Slots)), least)
	}
	g.pace.newSpell()
}

func (g *Gate) callPassed(now time.Time, c *Call) {
	if g.round.pass(); !c.started.After(g.streak.since) && g.streak.paused(now) {
		return // it began before the target asked for this pause
	}
	g.passes++
	g.takes += (max(now.Sub(c.started), time.Millisecond) - g.takes) / time.Duration(min(g.passes, 16))
	g.hadRoom(now, c)
	if g.Down(now) { // an outage says nothing of the pace
		g.recoveredAt = now
		g.pace.newSpell()
	} else if g.Stalled() && g.turns.credit > 0 { // with no credit, the stall was likely a row of bad messages
		g.crowd.stalled()
	}
	g.endStreak()
}

// hadRoom takes a call that was not refused.
func (g *Gate) hadRoom(now time.Time, c *Call) {
	g.crowd.hadRoom(c, g.running, g.cfg.Slots)
	g.pace.passed(now, g.unpaced(g.cfg.Slots))
}

// A Failure is the first message of its FIFO group to fail in a call, other than permanently.
type Failure struct {
	ID         string
	Behind     []string // the messages that must wait for it
	Messages   int      // counts it and those behind it in the call
	Refused    bool     // the target turned it away, or the run's end cut the call short
	Cut        bool     // a whole run was too short for the call, which says nothing of the pace
	RetryAfter time.Duration
	Overdue    bool // the time for retrying it has passed
}

// A Step is what comes next for a message that failed.
type Step int

// The steps.
const (
	Own   Step = iota // its own fault: back it off, or reject it
	Again             // try it again in this run, under its lease
	Aside             // keep it hidden, and try it again with no receive
)

// A Verdict is a step, and how long the message should rest first. Its Retry-After may ask for longer.
type Verdict struct {
	Step Step
	Rest time.Duration
	// Failures is how often the message has failed, and CallSize is the most messages for its next call.
	Failures, CallSize int
	// Ahead puts its retry before others. A first retry soon shows whether the pace was
	// the cause, and half of a batch soon shows where the bad message is.
	Ahead bool
}

// Failed takes a call's failures, and returns a verdict on each.
func (g *Gate) Failed(now time.Time, c *Call, failures []Failure) []Verdict {
	g.member.failed(now, c, failures)
	refused, size := []Failure(nil), 0
	for _, f := range failures {
		if f.Refused {
			refused, size = append(refused, f), size+f.Messages
		} else {
			g.countFailure(now, c, f)
		}
	}
	if size > 0 {
		g.countRefusal(now, c, refused, size)
	} else if !c.passed && !g.Down(now) {
		g.hadRoom(now, c)
	}
	verdicts := make([]Verdict, len(failures))
	for i, f := range failures {
		r := g.records.open(f.ID)
		r.placeCall(now.Sub(c.started) > slowCall, f.Refused && c.level > g.crowd.proven)
		v := Verdict{Failures: r.failures, CallSize: r.most, Ahead: r.failures == 1 || r.shared && r.most > 1}
		v.Step, v.Rest = g.step(now, f, r, failures[0].ID)
		verdicts[i] = v
	}
	return verdicts
}

// countRefusal takes a call in which so many messages were refused. It is one refusal.
func (g *Gate) countRefusal(now time.Time, c *Call, failures []Failure, size int) {
	level := max(c.level, g.last.level) // a call that started after it may have reached the target first
	slow := now.Sub(c.started) > slowCall
	if slow && !c.passed { // a bound says no at once, so this call had room
		g.crowd.hadRoom(c, g.running, g.cfg.Slots)
	} else if !slow && c.level > 1 && g.crawls(now) { // no refusal clears then, so nothing else would correct a false proof
		g.crowd.doubt(c.level)
	}
	explained := c.excused || failures[0].Cut || !slow && g.crowd.explains(level)
	if !explained {
		c.spell.addRefusal()
	}
	var doubts []Failure // those that cast doubt on the target
	for _, f := range failures {
		r := g.records.open(f.ID)
		if r.refuse(now, g.passes, size, size == c.messages); g.passes > 0 && !explained && !g.Down(now) {
			r.awaitClearing(c.spell, level)
		}
		if !c.passed && (!r.suspect || g.Stalled()) {
			doubts = append(doubts, f)
		}
	}
	g.addRefusal(now, doubts, !c.passed && g.records.open(failures[0].ID).suspect)
}

func (g *Gate) countFailure(now time.Time, c *Call, f Failure) {
	r := g.records.open(f.ID)
	if !g.Down(now) {
		g.cleared(now, c, r)
	}
	r.failPlainly(now, g.passes)
	g.addFailure(now, f, !c.passed && !r.suspect)
}

func (g *Gate) step(now time.Time, f Failure, r *record, call string) (Step, time.Duration) {
	// Under a rate limit a healthy message can be unlucky for minutes, even once it is overdue.
	doubtful := now.Sub(g.recoveredAt) < ownAfter && r.amid < ownAfter/12
	// Its refusal may be the doing of the target, or of other messages.
	unclear := !r.suspect || r.crowded || r.shared || g.Stalled() && !r.kept
	switch {
	case g.Excuses(now, f.ID):
		return Aside, r.putAside(true)
	case !f.Refused:
		return Own, 0
	case f.RetryAfter <= Patience && (unclear || r.failures < triesInPlace && (f.Overdue || g.turns.retry())):
		return Again, r.rest(call, g.Gap())
	case r.suspect && !r.shared && (r.amid >= ownAfter || f.Overdue && !doubtful):
		return Own, 0
	}
	return Aside, r.putAside(false)
}
