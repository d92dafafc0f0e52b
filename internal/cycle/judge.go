package cycle

import (
	"cmp"
	"fmt"
	"time"

	"github.com/poller/poller/internal/gate"
)

// A failedMessage is the first of its lane to fail in a call.
type failedMessage struct {
	message *message
	outcome Outcome
	// messages counts it and its followers in the call.
	messages int
	verdict  gate.Verdict
}

// A judge tells the gate of each call's failures, and gathers what bears on their remedies.
type judge struct {
	cfg      *Config
	clock    *clock
	window   *window
	info     *queueInfo
	keys     *gate.Keys
	recorder *recorder
}

// hear takes a call whose successes have been committed, and gives each failure its verdict.
func (j *judge) hear(c *call, failures []failedMessage) {
	for i := range failures {
		o := &failures[i].outcome
		o.Cause = j.explainEnd(c, *o) + cmp.Or(o.Cause, "the handler ended its goroutine")
	}
	j.askGate(c, failures)
}

func (j *judge) timedOut(c *call) bool {
	return j.window.callLimit > 0 && j.clock.now.Sub(c.started) >= j.window.callLimit
}

func (j *judge) cutByRunsEnd(c *call) bool { return j.window.handlers.Err() != nil && !j.timedOut(c) }

// hadWholeRun reports whether no later run could give a call much more time.
func (j *judge) hadWholeRun(c *call) bool {
	w := j.window
	return w.caller.Err() == nil && w.cutoffReason != StopInactive && c.started.Sub(w.started) < w.cutoff.Sub(w.started)/10
}

func (j *judge) cutShort(c *call, o Outcome) bool { return o.mayBeCut() && j.cutByRunsEnd(c) }

// askGate gets a verdict on each failure that may say something of the target.
func (j *judge) askGate(c *call, failures []failedMessage) {
	now := j.clock.now
	var (
		told    []gate.Failure
		asked   []*failedMessage
		refused *failedMessage
	)
	for i := range failures {
		f := &failures[i]
		m, cut := f.message, j.cutShort(c, f.outcome)
		if f.outcome.Verdict == Reject {
			continue
		}
		if f.verdict.Step = gate.Aside; cut && !j.hadWholeRun(c) {
			continue
		}
		if f.outcome.Verdict == Unavailable && !cut {
			refused = f
		}
		asked, told = append(asked, f), append(told, gate.Failure{
			ID: m.id, Behind: idsOf(m.lane.rest()[1:]), Messages: f.messages,
			Refused: cut || f.outcome.Verdict == Unavailable, Cut: cut, RetryAfter: f.outcome.targetDelay(),
			Overdue: j.info.policy().Overdue(j.info.lifeOf(m).at(now)),
		})
	}
	if len(told) > 0 {
		for i, verdict := range j.keys.Failed(now, &c.ticket, told) {
			asked[i].verdict = verdict
		}
	}
	if c.refused = refused != nil; c.refused {
		j.recorder.refused(now, refused.message, refused.outcome.Cause)
	}
}

func idsOf(messages []*message) []string {
	ids := make([]string, len(messages))
	for i, m := range messages {
		ids[i] = m.id
	}
	return ids
}

// explainEnd says which bound cut a call short, if one did, so that its error is
// not taken for the target's.
func (j *judge) explainEnd(c *call, o Outcome) string {
	switch {
	case !o.mayBeCut():
	case j.timedOut(c):
		return fmt.Sprintf("cut short by the handler timeout of %v: ", j.window.callLimit)
	case j.window.caller.Err() != nil:
		return "cut short because the run was cancelled: "
	case j.window.handlers.Err() != nil:
		return fmt.Sprintf("cut short after %v by the run's end (%s): ", j.clock.now.Sub(c.started).Round(time.Millisecond), j.window.cutoffReason)
	}
	return ""
}

func (j *judge) describe(c *call, failed failedMessage) failure {
	m, now := failed.message, j.clock.now
	if failed.verdict.Step == gate.Own {
		m.failures++
	}
	f := failure{
		outcome: failed.outcome, verdict: failed.verdict, policy: j.info.policy(), message: j.info.lifeOf(m).at(now),
		share: float64(failed.messages) / float64(len(c.messages)),
		id:    m.id, tries: m.failures, follower: m.lane.follows(m), cut: j.cutShort(c, failed.outcome),
		unfinished:  failed.outcome.Verdict == Interrupted || failed.outcome.Verdict == Unavailable && (j.timedOut(c) || j.cutByRunsEnd(c)),
		laneGoesOn:  j.cfg.Queue.FIFO() && !m.lane.lost && j.window.phase < halted,
		deadLetters: j.info.attrs.DeadLetter != "", fifo: j.cfg.Queue.FIFO(), rejectLastReceive: j.cfg.RejectLastReceive,
	}
	if !j.window.cutoff.IsZero() {
		f.timeLeft = j.window.cutoff.Sub(now)
	}
	return f
}

const abandonedCause = "abandoned: the handler ignored the end of its context"

// An abandonedLane is a lane's part of a call that goes on after its context has ended.
type abandonedLane struct {
	lane     *lane
	messages int
	terms    terms
}

// abandoned takes such a call, and says on what terms to keep each of its lanes.
func (j *judge) abandoned(c *call) (lanes []abandonedLane) {
	var failures []failedMessage
	for l, outcomes := range c.lanes() {
		failures = append(failures, failedMessage{message: l.head(), messages: len(outcomes), outcome: Outcome{Verdict: Interrupted, Cause: abandonedCause}})
	}
	j.askGate(c, failures)
	for _, f := range failures {
		policy := j.info.policy()
		hasTime := policy.For > 0 && !policy.Overdue(j.info.lifeOf(f.message).at(j.clock.now))
		t := terms{spent: f.verdict.Step == gate.Own && !hasTime, wholeRun: j.cutByRunsEnd(c)}
		if f.verdict.Failures > 0 && !t.spent {
			t = t.after(abandonedCause)
		}
		// On a FIFO queue, each receive while the call hangs would cost its whole group one.
		if j.cfg.Queue.FIFO() {
			t.hung = c
		} else {
			t.dueAt = j.clock.now.Add(j.info.attrs.Visibility)
		}
		lanes = append(lanes, abandonedLane{f.message.lane, f.messages, t})
	}
	return lanes
}
