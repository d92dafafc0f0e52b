package gate

import "time"

// A Call is what the gate knew as a call started.
type Call struct {
	started         time.Time
	messages, level int
	spell           *spell
	passed          bool
	excused         bool  // a refusal of it says nothing of this gate's pace
	shared          *Call // as a shared limit knows it
}

// Started takes a call that starts now. Its level is how many are then under way.
func (g *Gate) Started(now time.Time, messages, level int) Call {
	g.running, g.lastStart = g.running+1, now
	g.limit.started(now, messages)
	g.streak.pauseFor(now, g.streak.pause)
	g.pace.started(now, g.Refusing())
	return Call{started: now, messages: messages, level: level, spell: g.pace.spell, shared: g.member.started(now, messages)}
}

// Passed takes a message that succeeded. Tell the gate of those before the call's failures.
func (g *Gate) Passed(now time.Time, c *Call, id string) {
	if g.member.passed(now, c, id); !c.passed {
		c.passed = true
		g.callPassed(now, c)
	}
	r := g.records[id]
	if g.turns.passed(r != nil && !r.backedOff && (r.suspect || r.kept)); r == nil {
		return
	}
	delete(g.records, id)
	if g.clearedAt = now; r.kept {
		g.recoveredAt = now
	}
	g.admitted(now, c, r)
}

// admitted takes a message that the target had room for, and cuts the pace if it was refused before.
// One that passes in a smaller call may just have left a bad message behind.
func (g *Gate) admitted(now time.Time, c *Call, r *record) {
	if r.size == c.messages && g.pace.cleared(r.spell, g.rate()) && g.crowd.cleared(r.level) {
		// The bound explains the cuts, so undo them. Calls stay spaced for now, in case it is wrong.
		g.pace = pace{rate: g.unpaced(), base: g.unpaced(), haste: maxHaste, spell: &spell{}, lastStart: now}
	}
}

func (g *Gate) callPassed(now time.Time, c *Call) {
	if g.round.pass(); !c.started.After(g.streak.since) && g.streak.paused(now) {
		return // it began before the target asked for this pause
	}
	g.crowd.passed(c.level, g.running+1)
	if g.Down(now) {
		g.recoveredAt, g.pace.spell, g.pace.lastStart = now, &spell{}, now // an outage says nothing of the pace
	} else if g.Stalled() && g.turns.credit > 0 { // spent credit points to a row of bad messages
		g.crowd.ramp /= 4
	}
	g.passes, g.streak = g.passes+1, streak{}
	g.takes += (max(now.Sub(c.started), time.Millisecond) - g.takes) / time.Duration(min(g.passes, 16))
	g.pace.passed(now, g.unpaced())
}

// A Failure is the first message of its FIFO group to fail in a call, other than permanently.
type Failure struct {
	ID       string
	Behind   []string // the messages that must wait for it
	Messages int      // of its group, in the call
	// Refused says that the target turned it away, or was too slow for a whole run.
	// Cut says that it was the latter, which shows the run's length and not the target's pace.
	Refused, Cut bool
	RetryAfter   time.Duration
	Overdue      bool // the time for retrying it has passed
}

// A Step is what comes next for a message that failed.
type Step int

// The steps.
const (
	Own   Step = iota // the failure counts as the message's
	Again             // try it again in this run, under its lease
	Aside             // keep it hidden, and try it again with no receive
)

// A Verdict is a step, and how long the message should rest first.
type Verdict struct {
	Step Step
	Rest time.Duration
	// Failures counts the message's, and CallSize is the most messages for its next call.
	Failures, CallSize int
	// Crowded says that it was refused beside more calls than the target is known to take.
	Crowded bool
	// Ahead puts its retry before others. A first one soon shows whether the pace was the
	// cause, and a batch that is being halved soon finds a part that passes.
	Ahead bool
}

// Failed takes a call's failures, and returns a verdict on each.
func (g *Gate) Failed(now time.Time, c *Call, failures []Failure) []Verdict {
	g.member.failed(now, c, failures)
	refused := 0
	for _, f := range failures {
		if f.Refused {
			refused += f.Messages
		} else {
			g.countFailure(now, c, f)
		}
	}
	if refused > 0 {
		g.countRefusal(now, c, failures, refused)
	} else if !c.passed && !g.Down(now) { // the target had room for it
		g.crowd.widen()
		g.pace.passed(now, g.unpaced())
	}
	verdicts := make([]Verdict, len(failures))
	for i, f := range failures {
		r := g.records.open(f.ID)
		v := Verdict{Failures: r.failures, CallSize: r.most, Crowded: r.suspect && g.crowded(c.level), Ahead: r.failures == 1 || r.shared && r.most > 1}
		v.Step, v.Rest = g.step(now, f, r, v.Crowded, failures[0].ID)
		v.Rest, r.backedOff = max(v.Rest, f.RetryAfter), v.Step == Own
		verdicts[i] = v
	}
	return verdicts
}

// countRefusal takes a call in which so many messages were refused. It is one refusal.
func (g *Gate) countRefusal(now time.Time, c *Call, failures []Failure, size int) {
	explained := c.excused || failures[0].Cut || g.crowd.explains(c.level) || g.pace.noise.refused()
	if g.round.refused = true; !explained {
		c.spell.refused++
	}
	streaks, retryAfter := false, time.Duration(0)
	for _, f := range failures {
		if !f.Refused {
			continue
		}
		r := g.records.open(f.ID)
		if r.refuse(now, g.passes, size, size == c.messages); g.passes > 0 && !explained && !g.Down(now) {
			r.spell, r.level = c.spell, c.level
		}
		if !c.passed && (!r.suspect || g.Stalled()) {
			streaks, retryAfter = true, max(retryAfter, f.RetryAfter)
			g.streak.refused.add(roundRetries, f.ID)
		}
	}
	if streaks {
		g.addRefusal(now, retryAfter)
	}
	if !c.passed && g.records.open(failures[0].ID).suspect {
		g.streak.suspects++
	}
}

func (g *Gate) countFailure(now time.Time, c *Call, f Failure) {
	r := g.records.open(f.ID)
	if !g.Down(now) {
		g.admitted(now, c, r)
	}
	r.fail(now, g.passes)
	r.spell, r.shared, r.kept = nil, false, true
	if g.round.answered = true; !c.passed && !r.suspect {
		g.addFailure(now, f)
	}
}

func (g *Gate) step(now time.Time, f Failure, r *record, crowded bool, call string) (Step, time.Duration) {
	// Under a rate limit a healthy message can be unlucky for minutes, even past its period.
	doubtful := now.Sub(g.clearedAt) < ownAfter && r.amid < ownAfter/12
	// Its refusal may be the doing of the target, or of other messages.
	unclear := !r.suspect || crowded || r.shared || g.Stalled() && !r.kept
	switch {
	case g.Excuses(now, f.ID):
		return Aside, r.putAside(true)
	case !f.Refused:
		return Own, 0
	case f.RetryAfter <= Patience && (unclear || r.failures < triesInPlace && (f.Overdue || g.turns.retry(r.failures > 2))):
		return Again, r.rest(call, g.Gap())
	case r.suspect && !r.shared && (r.amid >= ownAfter || f.Overdue && !doubtful):
		return Own, 0
	}
	return Aside, r.putAside(false)
}
