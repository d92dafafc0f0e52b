package gate

import (
	"slices"
	"time"
)

// A Ticket is a started call, as its route's gate and its key's know it.
type Ticket struct {
	Key        *Key
	own, route Call
	// paced says that its key was going as fast as it had learnt to, or had spent its quota.
	paced bool
}

// Started takes a call that starts now. Its level is how many the route then has under way.
func (ks *Keys) Started(now time.Time, k *Key, messages, level int) Ticket {
	t := Ticket{Key: k, route: ks.route.Started(now, messages, level)}
	if ks.Keyed() {
		t.paced = k.atItsPace(now)
		t.own = k.Started(now, messages, k.running+1)
	}
	return t
}

// Ended takes a call that has returned, even one that was abandoned, and what its answer announced.
func (ks *Keys) Ended(now time.Time, t *Ticket, a Announcement) {
	if !ks.Keyed() {
		ks.route.Ended(now, &t.route, a)
		return
	}
	ks.route.Ended(now, &t.route, Announcement{})
	t.paced = t.Key.Ended(now, &t.own, a) || t.paced
	if t.Key.timed(now.Sub(t.own.started)); !t.Key.slow() {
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

// Failed takes a call's failures, and returns a verdict on each. With keys, a call has only one failure.
func (ks *Keys) Failed(now time.Time, t *Ticket, failures []Failure) []Verdict {
	if !ks.Keyed() {
		return ks.route.Failed(now, &t.route, failures)
	}
	g, k, f := ks.route, t.Key, failures[0]
	wasDown := k.Down(now)
	k.record.fail(now, g.passes, true)

	// A refusal teaches its key's pace, and the route's too if refusals come whatever the key.
	routeWide := f.Refused && !t.paced && !wasDown && ks.refusedAfterOthers(now, k)
	t.route.excused = !routeWide
	verdicts := k.Failed(now, &t.own, failures)

	// The route ignores a key that fails while others pass, unless the refusal is route-wide.
	// It never heeds a key's Retry-After.
	switch unexplained := !k.record.suspect && !t.paced; {
	case routeWide, unexplained && f.Refused:
		g.Failed(now, &t.route, []Failure{{ID: k.Name, Messages: 1, Refused: true, Cut: f.Cut}})
	case unexplained && !wasDown: // so that it takes many keys to make an outage
		g.Failed(now, &t.route, failures)
	}
	if k.Down(now) && !k.record.suspect {
		g.goDown()
	}
	if g.outage(now) && verdicts[0].Step != Aside {
		verdicts[0].Step, verdicts[0].Rest = Aside, ks.records.open(f.ID).putAside(true)
	}
	return verdicts
}

// A refusal is when a key was last refused.
type refusal struct {
	key *Key
	at  time.Time
}

// refusedAfterOthers takes a refused key, and reports whether many others were refused
// lately. That points to a limit on the whole route: keys' own limits hit the same few.
func (ks *Keys) refusedAfterOthers(now time.Time, k *Key) bool {
	ks.refused = slices.DeleteFunc(ks.refused, func(r refusal) bool { return r.key == k || now.Sub(r.at) > lately })
	many := len(ks.refused) == manyKeys
	if ks.refused = append(ks.refused, refusal{k, now}); many {
		ks.refused = slices.Delete(ks.refused, 0, 1)
	}
	return many
}

// Excuses reports whether an outage, of the route or of its key, explains a message's failure.
func (ks *Keys) Excuses(now time.Time, k *Key, id string) bool {
	return k.Excuses(now, id) || ks.route.outage(now)
}
