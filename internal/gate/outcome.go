package gate

import "time"

// A Call is what the gate knew as a call started.
type Call struct {
	started         time.Time
	messages, level int
	misses          int // the gate's count
	spell           *spell
	passed, cleared bool
	// excused says that a refusal of it says nothing of this gate's pace.
	excused bool
	shared  *Call // as a shared limit knows it
}

// Started takes a call that starts now. Its level is how many are then under way.
func (g *Gate) Started(now time.Time, messages, level int) Call {
	g.running++
	g.limit.started(now, messages)
	g.caution.started(now)
	if g.streak.pause > 0 {
		g.streak.resumeAt = now.Add(g.streak.pause).Round(0)
	}
	g.pace.started(now, g.streak.calls > 0)
	return Call{started: now, messages: messages, level: level, misses: g.misses, spell: g.pace.spell, shared: g.member.started(now, messages)}
}

// Ended takes a call that has returned, before its outcomes. It reports whether the
// answer said that the quota is spent, which explains a refusal.
func (g *Gate) Ended(now time.Time, c *Call, a Announcement) (spent bool) {
	if g.running--; g.member != nil {
		spent = g.member.ended(now, c, a)
	} else {
		spent = g.quota.ended(now, c.started, a)
	}
	c.excused = spent
	return spent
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
func (g *Gate) admitted(now time.Time, c *Call, r *record) {
	// A message that passes in a smaller call may just have left a bad one behind.
	current := r.spell == g.pace.spell || r.spell != nil && now.Sub(r.last) < Patience
	if current && r.size == c.messages && !c.cleared {
		c.cleared, r.spell.cleared = true, r.spell.cleared+r.refusals
		if cut := g.pace.cleared(r.spell, g.rate()); g.crowd.cleared(r.level, cut) {
			// The bound explains the cuts, so undo them. Calls stay spaced for now, in case it is wrong.
			g.pace = pace{rate: g.unpaced(), base: g.unpaced(), haste: maxHaste, spell: &spell{}, lastStart: now}
		}
	}
}

func (g *Gate) callPassed(now time.Time, c *Call) {
	level := max(c.level-(g.misses-c.misses), 1) // calls that have failed since may have taken no place at the target
	g.round.pass()
	g.caution.passed(min(level, g.running+1)) // a call that ended just as this one started was not beside it
	if c.started.Before(g.streak.firstStart) && g.streak.paused(now) {
		return // it began before the target asked for this pause
	}
	if g.Down(now) {
		g.recoveredAt, g.pace.spell, g.pace.lastStart = now, &spell{}, now // an outage says nothing of the pace
	}
	if g.ramp = min(g.ramp+1, 4*g.cfg.Slots); g.streak.stalled() && !g.Down(now) && g.turns.credit > 0 {
		g.ramp /= 4 // unless the credit is spent, which points to a row of bad messages
	}
	g.passes, g.streak = g.passes+1, streak{stallAt: g.streak.stallAt}
	g.takes += (max(now.Sub(c.started), time.Millisecond) - g.takes) / time.Duration(min(g.passes, 16))
	g.crowd.passed(level, g.cfg.Slots)
	g.pace.passed(now, g.unpaced())
}

// A Failure is the first message of its FIFO group to fail in a call, other than permanently.
type Failure struct {
	ID string
	// Behind are the messages that must wait for it. Messages counts its group's in the call.
	Behind   []string
	Messages int
	// Refused says that the target turned it away, or was too slow for a whole run.
	// Cut says that it was the latter, which shows the run's length and not the target's pace.
	Refused, Cut bool
	RetryAfter   time.Duration
	// Overdue says that the time for retrying it has passed.
	Overdue bool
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
	size := 0
	for _, f := range failures {
		if f.Refused {
			size += f.Messages
		} else {
			g.countFailure(now, c, f)
		}
	}
	if size > 0 {
		g.countRefusal(now, c, failures, size)
	}
	if !c.passed {
		g.callFailed(now, c, size > 0, g.records.open(failures[0].ID).suspect)
	}
	verdicts := make([]Verdict, len(failures))
	for i, f := range failures {
		r := g.records.open(f.ID)
		crowded := r.suspect && g.caution.crowded(c.level)
		step, rest := g.next(now, f, r, crowded, r.rest(failures[0].ID, g.Gap(), g.pace.progress > 0.6))
		r.backedOff = step == Own
		verdicts[i] = Verdict{
			Step: step, Rest: max(rest, f.RetryAfter), Failures: r.failures, CallSize: r.most,
			Crowded: crowded, Ahead: r.failures == 1 || r.shared && r.most > 1,
		}
	}
	return verdicts
}

func (g *Gate) callFailed(now time.Time, c *Call, refused, suspect bool) {
	g.misses++
	g.caution.missed(c.started, refused, suspect)
	if !refused && !g.Down(now) { // the target had room for it
		g.ramp = min(g.ramp+1, 4*g.cfg.Slots)
		g.pace.passed(now, g.unpaced())
	}
}

// countRefusal takes a call in which so many messages were refused. It is one refusal.
func (g *Gate) countRefusal(now time.Time, c *Call, failures []Failure, size int) {
	explained := c.excused || failures[0].Cut || g.crowd.explains(c.level) || g.pace.noise.refused()
	if !explained {
		c.spell.refused++
	}
	g.round.refused = true
	streaks, retryAfter := false, time.Duration(0)
	for _, f := range failures {
		if !f.Refused {
			continue
		}
		r := g.records.open(f.ID)
		if r.refuse(now, g.passes, size, size == c.messages); g.passes > 0 && !explained && !g.Down(now) {
			r.note(c.spell, c.level)
		}
		if !c.passed && (!r.suspect || g.streak.stalled()) {
			streaks, retryAfter = true, max(retryAfter, f.RetryAfter)
			g.streak.refused = g.streak.refused.with(f.ID, roundRetries)
		}
	}
	if streaks {
		g.streak.add(now, c.started, retryAfter, &g.round)
		g.round.troubled = true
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
		g.streak.addFailure(now, f, g.cfg.OutageFailures)
		g.round.troubled = true
	}
}

// next decides for one message. rest is what would come before a retry in place.
func (g *Gate) next(now time.Time, f Failure, r *record, crowded bool, rest time.Duration) (Step, time.Duration) {
	switch {
	case g.Excuses(now, f.ID):
		return Aside, r.putAside(true)
	case !f.Refused:
		return Own, 0
	case f.RetryAfter > Patience:
	case !r.suspect || crowded || r.shared || g.streak.stalled() && !r.kept || f.Overdue && r.failures < triesInPlace:
		return Again, rest
	default: // a suspect gets a few extra tries at first, and later one at each turn
		if r.retried = (!r.retried || r.failures < triesInPlace) && g.turns.retry(r.retried); r.retried {
			return Again, rest
		}
	}
	// Under a rate limit a healthy message can be unlucky for minutes, even past its period.
	doubtful := now.Sub(g.clearedAt) < ownAfter && r.amid < ownAfter/12
	if r.suspect && !r.shared && (r.amid >= ownAfter || f.Overdue && !doubtful) {
		return Own, 0
	}
	return Aside, r.putAside(false)
}
