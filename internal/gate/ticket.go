package gate

import "time"

// A Ticket is a call that has passed its gates.
type Ticket struct {
	Key        *Key
	own, route Call
	// paced says that its key was going as fast as it had learnt to.
	paced bool
}

// Started takes a call that starts now. Its level is how many the route then has under way.
func (ks *Keys) Started(now time.Time, k *Key, messages, level int) Ticket {
	t := Ticket{Key: k, route: ks.route.Started(now, messages, level)}
	if ks.Keyed() {
		t.paced, k.lastStart = k.atItsPace(now), now
		k.running++
		t.own = k.Started(now, messages, k.running)
	}
	return t
}

// Ended takes a call that has returned, even one that was abandoned.
func (ks *Keys) Ended(now time.Time, t *Ticket) {
	if !ks.Keyed() {
		return
	}
	if t.Key.ended(now.Sub(t.own.started)); !t.Key.slow() {
		ks.quickAt = now
	}
}

// Passed takes a message that succeeded.
func (ks *Keys) Passed(now time.Time, t *Ticket, id string) {
	if ks.route.Passed(now, &t.route, id); ks.Keyed() {
		ks.route.Passed(now, &t.route, t.Key.Name)
		t.Key.Passed(now, &t.own, id)
		t.Key.record = record{}
	}
}

// Failed takes a call's failures, and returns a verdict on each. A call with a key has one.
func (ks *Keys) Failed(now time.Time, t *Ticket, failures []Failure) []Verdict {
	if !ks.Keyed() {
		return ks.route.Failed(now, &t.route, failures)
	}
	k, f := t.Key, failures[0]
	wasDown := k.Down(now)
	k.record.fail(now, ks.route.passes)
	explained := k.record.suspect || t.paced

	// A refusal teaches one pace: the route's if it comes whatever the key, and else the key's.
	routeWide := f.Refused && !explained && ks.refused[0] != k && ks.refused[1] != k && ks.refused[0] != ks.refused[1]
	if f.Refused && !explained {
		ks.refused = [2]*Key{k, ks.refused[0]}
	}
	t.own.excused, t.route.excused = routeWide, !routeWide

	verdicts := k.Failed(now, &t.own, failures)
	if !explained {
		ks.tellRoute(now, t, f, wasDown)
	}
	if ks.route.outage(now) && verdicts[0].Step != Aside {
		verdicts[0].Step, verdicts[0].Rest = Aside, max(ks.records.open(f.ID).putAside(true), f.RetryAfter)
	}
	return verdicts
}

// tellRoute passes on a failure of a key that has not been seen to fail while others pass.
// No one key can stall the route: its refusals count as one, and its other failures until it is down.
func (ks *Keys) tellRoute(now time.Time, t *Ticket, f Failure, wasDown bool) {
	g, k := ks.route, t.Key
	switch {
	case f.Refused && (g.streak.stalled() || !g.streak.refused[k.Name]):
		g.Failed(now, &t.route, []Failure{{ID: k.Name, Messages: 1, Refused: true}})
	case !f.Refused && !wasDown:
		g.Failed(now, &t.route, []Failure{f})
	}
	if k.Down(now) { // and no other key passes
		g.streak.down, g.round.troubled = true, true
	}
}

// Excuses reports whether an outage, of the route or of its key, explains a message's failure.
func (ks *Keys) Excuses(now time.Time, k *Key, id string) bool {
	return k.Excuses(now, id) || ks.route.outage(now)
}
