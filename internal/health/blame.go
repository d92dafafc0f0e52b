package health

import (
	"math"
	"time"
)

const (
	// A message is blamed once a healthy one would be refused as often only one time in 2^convictionBits.
	convictionBits = 20
	// leastChance is the lowest that a healthy message's chance of a refusal is taken to be.
	leastChance = 1.0 / 16
	// minRefusals is how many a message always gets in each receive.
	minRefusals = 5
)

// A Record is what one message's refusals have shown, since it was received.
type Record struct {
	// Refusals counts them all, and Alone those since another message last passed.
	Refusals, Alone int
	// Witnessed counts those after which another message passed.
	Witnessed int

	firstStart, lastStart time.Time // of its refused calls
	balance               int       // the evidence's, after its first refusal
}

// evidence is what a route has seen of refusals in general.
type evidence struct {
	lastPassed time.Time // the latest start of a call that succeeded
	// Moving means: the share of first tries that are refused, and the share of
	// retries that pass, after a refusal which others escaped.
	refusedShare, clearedShare float64
	// balance is first tries that were refused, less messages that passed.
	balance int
	// convictions counts the messages blamed since a refused one last passed.
	convictions int
	// convicts were refused too often, and failers failed before another passed.
	convicts, failers recentIDs
	// hastyConvicts were refused less often than chance allows for, and blamed because
	// no such message had ever passed. They are cleared when one does.
	hastyConvicts recentIDs
}

func (e *evidence) convicted(id string) bool { return e.convicts.has(id) || e.hastyConvicts.has(id) }

func (e *evidence) convict(id string, r *Record) {
	if e.convictions++; e.convicts.has(id) || r.Witnessed >= witnessesAt(e.refusedShare) {
		e.convicts.add(id)
	} else {
		e.hastyConvicts.add(id)
	}
}

func (e *evidence) passed(started time.Time) {
	if started.After(e.lastPassed) {
		e.lastPassed = started
	}
}

// recentIDs remembers the latest ids, from 5,000 to twice that.
type recentIDs struct{ newer, older map[string]bool }

func (r *recentIDs) has(id string) bool { return r.newer[id] || r.older[id] }

func (r *recentIDs) add(id string) {
	if r.newer == nil || len(r.newer) >= 5000 {
		r.newer, r.older = map[string]bool{}, r.newer
	}
	r.newer[id] = true
}

// refusalsClear reports whether refused messages have lately gone on to pass.
func (e *evidence) refusalsClear() bool { return e.clearedShare > 0.05 }

// witnessesNeeded is how often a message must be refused while others pass. It
// takes fewer on a route where what is refused has never passed later, since the
// queue may run out of others.
func (e *evidence) witnessesNeeded(r *Record) int {
	switch {
	case e.balance > r.balance: // since its first refusal, more others were refused than passed
		return witnessesAt(max(e.refusedShare, 0.5))
	case e.refusalsClear() || e.refusedShare >= 0.5:
		return witnessesAt(e.refusedShare)
	case e.convictions >= 3:
		return 1
	}
	return 2
}

// witnessesAt is how many refusals are too many for a chance of each.
func witnessesAt(chance float64) int {
	return int(min(math.Ceil(convictionBits/-math.Log2(min(max(chance, leastChance), 0.99))), 1000))
}

// Passed takes a message that succeeded.
func (t *Target) Passed(r *Record) {
	e := &t.evidence
	if e.balance--; r.Refusals == 0 {
		e.refusedShare -= e.refusedShare / 32
	} else {
		e.clearedShare += (1 - e.clearedShare) / 8
		e.convictions = 0
	}
	if r.Witnessed > 1 {
		e.hastyConvicts = recentIDs{}
	}
}

// A Standing is what a refusal says of its message.
type Standing int

// The standings.
const (
	Innocent Standing = iota // it says more about the target, or the pace
	Doubtful                 // the message was refused before while another passed, so not about the pace
	Suspect                  // more than once, so not about the target
	Guilty                   // too often for chance
)

// Judge takes a message of a refused call. Unless the refusal was of that message
// alone, it may be another's fault.
func (t *Target) Judge(now, started time.Time, id string, r *Record, alone bool) Standing {
	e := &t.evidence
	switch {
	case r.Refusals == 0 && !e.convicted(id):
		e.refusedShare += (1 - e.refusedShare) / 32
		e.balance++
		r.balance = e.balance
	case r.Refusals > 0 && !e.lastPassed.Before(r.lastStart):
		r.Witnessed, r.Alone = r.Witnessed+1, 0
		e.clearedShare -= e.clearedShare / 8
	}
	if r.Refusals == 0 {
		r.firstStart = started
	}
	r.Refusals, r.Alone, r.lastStart = r.Refusals+1, r.Alone+1, started

	// While others are refused too, nobody is convicted.
	others := len(t.streak.refused)
	if t.streak.refused[id] {
		others--
	}
	proven := r.Witnessed >= e.witnessesNeeded(r) || e.convicted(id)
	switch {
	case proven && alone && r.Refusals >= minRefusals && others < pauseAfter && !t.failing(now):
		e.convict(id, r)
		t.excuse(id)
		return Guilty
	case proven:
		return Suspect
	case r.Witnessed == 0 || e.refusalsClear():
		return Innocent
	case r.Witnessed == 1:
		return Doubtful
	}
	return Suspect
}

// excuse takes a guilty message's refusals off the target's account.
func (t *Target) excuse(id string) {
	s := &t.streak
	if delete(s.refused, id); len(s.refused) == 0 {
		*s = streak{failedSince: s.failedSince, failed: s.failed, tried: s.tried}
	}
}
