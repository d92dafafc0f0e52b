package sim

import (
	"slices"
	"time"

	"pgregory.net/rapid"
)

// In each list of choices the plainest comes first: that is where rapid shrinks to.

var scenarios = rapid.Custom(func(t *rapid.T) scenario {
	s := drawTroubles(t)
	order := pick[uint64](t, 0, 1, 2, 3)
	switch {
	case rarely(t, true):
		s.drawKeys(t)
	case rarely(t, true) && pick(t, false, false, false, false, true):
		s = drawTenants(t)
	}
	s.Order = order
	return s
})

func drawTroubles(t *rapid.T) scenario {
	s := drawFaults(t)
	if rarely(t, true) && pick(t, false, false, true) {
		return drawMix(t)
	}
	if rarely(t, true) && pick(t, false, false, false, true) {
		s.spendReceives(t)
		return s
	}
	for i := range s.Queues {
		s.drawLastingTroubles(t, &s.Queues[i])
	}
	for i := range s.Queues {
		s.Queues[i].drawUntidiness(t)
	}
	return s
}

func (q *queueSpec) drawUntidiness(t *rapid.T) {
	q.Fair, q.DepthLag = !q.FIFO && rarely(t, true), rarely(t, 5*sec, time.Minute)
	if q.Shallow = rarely(t, 20, 1000); q.Shallow > 0 {
		q.FalselyEmpty = pick(t, 0, 0.01, 0.1)
	}
}

// spendReceives lines up what the rules on time are about: a few messages that
// fail for hours, and runs so far apart that each needs a receive.
func (s *scenario) spendReceives(t *rapid.T) {
	s.Queues, s.Processes, s.Faults = s.Queues[:1], s.Processes[:1], nil
	q, p := &s.Queues[0], &s.Processes[0]
	q.Bursts, q.Troubles, q.Retention, q.RaisedAt = []burst{{Count: pick(t, 1, 3), Groups: 3}}, nil, 0, 0
	q.Target = targetSpec{Trouble: pick(t, outage, badDeploy)}
	q.MaxReceives, p.MaxHeldBytes = pick(t, 3, 5), 0
	if q.Target.Trouble == badDeploy || pick(t, false, false, true) {
		q.RetryFor = pick(t, 10*time.Minute, 5*time.Hour, 20*time.Hour, 72*time.Hour)
	}
	p.Runs = slices.Repeat([]runSpec{{After: pick(t, 200*sec, 2*time.Hour, 7*time.Hour), Deadline: 20 * sec, Cold: pick(t, true, false)}}, 12)
}

// drawLastingTroubles adds a period for retries, and messages that never pass.
func (s *scenario) drawLastingTroubles(t *rapid.T, q *queueSpec) {
	if pick(t, false, false, false, true) {
		q.RetryFor = pick(t, time.Hour, 20*sec, 3*sec, 3*time.Minute, 20*time.Hour, 72*time.Hour)
	}
	// Hidden messages count toward the limit, so bad ones would hold all of it.
	if q.InFlightLimit == 0 && rarely(t, true) && pick(t, false, true) {
		q.Bad = s.drawBad(t)
	}
	// With no room to keep them, they would come back faster than such runs take them.
	if slices.ContainsFunc(s.Processes, func(p processSpec) bool { return p.takesFew() && p.MaxHeldBytes > 0 }) {
		q.Bad = badSpec{}
	}
}

func (s *scenario) drawBad(t *rapid.T) badSpec {
	bad := pick(t,
		badSpec{First: 1}, badSpec{First: 5, Percent: 5}, badSpec{First: 12}, badSpec{First: 50}, badSpec{Every: 2}, badSpec{Every: 20},
		badSpec{Percent: 1}, badSpec{Percent: 5}, badSpec{Percent: 20}, badSpec{Percent: 50}, badSpec{Percent: 90})
	bad.Outcome, bad.Takes = pick(t, unavailable, fails), pick(t, 0, 10*ms, 50*ms)
	// A batch that fails plainly as a whole is backed off as a whole. And SQS may hand out
	// what was backed off first, so that it fills every run that takes only a few messages.
	if slices.ContainsFunc(s.Processes, func(p processSpec) bool { return p.Atomic || p.takesFew() }) {
		bad.Outcome = unavailable
	}
	return bad
}

// drawFaults draws a few runs, in which anything may go wrong.
func drawFaults(t *rapid.T) scenario {
	s := scenario{
		Latency:            pick(t, 0, 20*ms, 4*ms, 20*ms, 100*ms),
		SleepThroughUnlock: pick(t, false, true),
		Queues:             []queueSpec{queues.Draw(t, "queue")},
		Processes:          []processSpec{processes.Draw(t, "process")},
	}
	if pick(t, false, false, false, false, true) {
		s.Queues = append(s.Queues, queues.Draw(t, "queue"))
	}
	if pick(t, false, false, true) {
		s.Processes = append(s.Processes, rapid.SliceOfN(processes, 1, 2).Draw(t, "rivals")...)
	}
	if pick(t, false, true, true, true) {
		s.Faults = rapid.SliceOfN(faults, 1, 6).Draw(t, "faults")
	}
	switch pick(t, "", "", "", "", "", "", "troubled target", "troubled target", "troubled target", "live traffic", "steady work", "steady work") {
	case "troubled target":
		s.tickOnTroubledTarget(t)
	case "live traffic":
		s.tickOnLiveTraffic(t)
	case "steady work":
		s.runOnSteadyWork(t)
	}
	return s
}

// tickOnTroubledTarget lines up what promise 6 is about: a warm process that
// ticks often, on a queue with a redrive policy.
func (s *scenario) tickOnTroubledTarget(t *rapid.T) {
	q, p := &s.Queues[0], &s.Processes[0]
	q.MaxReceives, q.Retention = pick(t, 3, 3, 5), 0
	q.Bursts[0].Count = pick(t, 12, 3, 60, 60)
	q.Bursts[0].At, q.Delay, q.InFlightLimit = 0, 0, 0
	if pick(t, true, true, false) {
		q.Troubles, s.Faults, s.Processes = nil, nil, s.Processes[:1]
		p.MaxHeldBytes, p.MaxMessages, p.PerMinute, p.HandlerTimeout = 0, 0, 0, 0
		q.Bursts[0].Takes = pick(t, 30*ms, 200*ms, 5*ms)
	}
	if q.Target = targets.Draw(t, "target"); pick(t, false, false, false, false, true) {
		q.Target, q.Troubles = targetSpec{}, []trouble{{First: 2, Count: 9, Attempts: 100, Takes: pick(t, 6*sec, 15*sec)}} // the runs' ends cut these
	}
	if q.Target.Trouble == outage || q.Target.Trouble == badDeploy {
		q.Target.For, p.OutageFailures = pick(t, 0, 200*sec), pick(t, 5, 5, 15, 0)
	}
	if q.Target.Trouble == outage && pick(t, false, true) { // more than a run may take, for a route that could take it all
		q.Target.From, q.Bursts[0].Count, q.Bursts[0].Groups, p.Batch = 0, 100, 40, true
	}
	p.Runs = slices.Repeat([]runSpec{{After: pick(t, 5*sec, 40*sec), Deadline: pick(t, 20*sec, 54*sec, 8*sec)}}, pick(t, 4, 8))
	if p.Runs[0].After = 0; p.Serves {
		p.Runs = []runSpec{{Deadline: pick(t, 300*sec, 300*sec, 1500*sec)}}
	}
}

// runOnSteadyWork lines up what promise 5 is about: even calls on a standard queue, and no fault.
func (s *scenario) runOnSteadyWork(t *rapid.T) {
	q, takes := &s.Queues[0], pick(t, 200*ms, 700*ms, 1300*ms, 4*sec)
	s.Faults, q.FIFO, q.Troubles, q.Target = nil, false, nil, targetSpec{}
	q.Bursts = []burst{{Count: 60, Takes: takes}}
	if pick(t, false, true) { // the second burst finds a poll waiting, and a delay shows it all at once
		q.Delay = pick(t, 0, sec)
		q.Bursts = []burst{{Count: 2, Takes: takes}, {At: 2*takes + pick(t, 500*ms, 900*ms, 4*sec), Count: pick(t, 25, 1, 5), Takes: takes}}
	}
	for i := range s.Processes {
		s.Processes[i].Serves = false
	}
}

// tickOnLiveTraffic gives one process, and no fault, messages that keep arriving.
func (s *scenario) tickOnLiveTraffic(t *rapid.T) {
	s.Processes, s.Faults = s.Processes[:1], nil
	q, p := &s.Queues[0], &s.Processes[0]
	q.InFlightLimit, q.Target = 0, targetSpec{}
	every, each := pick(t, 700*ms, 130*ms, 3*sec, 7*sec), burst{Count: pick(t, 1, 3), Groups: pick(t, 1, 3), Takes: pick(t, 30*ms, 200*ms)}
	for range 20 {
		each.At += every
		q.Bursts = append(q.Bursts, each)
	}
	p.Ticks, p.MaxDelay = !p.Serves, pick(t, 0, 3*sec, sec, 10*sec)
	p.MaxMessages, p.MaxHeldBytes, p.ParallelCycles, p.PerMinute = 0, 0, 0, 0
	p.Runs = []runSpec{{After: pick(t, 0, 2*sec), Deadline: 54 * sec}, {After: 5 * sec, Deadline: 54 * sec}}
}

var targets = rapid.Custom(func(t *rapid.T) targetSpec {
	spec := targetSpec{
		Trouble:    pick(t, outage, tokenBucket, fixedWindow, fewAtOnce, atRandom, outage, tokenBucket, badDeploy),
		From:       pick(t, 0, 0, 0, 100*ms, 3*sec),
		For:        pick(t, 0, 0, 300*ms, 20*sec, 200*sec),
		Takes:      pick(t, 0, 10*ms, 50*ms, 2*sec),
		RetryAfter: pick(t, 0, 0, 0, sec, 7*sec, 90*sec),
	}
	switch spec.Trouble {
	case tokenBucket, fixedWindow:
		spec.Limit, spec.Per = pick(t, 2, 5, 20), pick(t, sec, 10*sec)
	case fewAtOnce:
		spec.Limit = pick(t, 1, 3)
	case atRandom:
		spec.Limit = pick(t, 50, 10, 30)
	}
	return spec
})

var queues = rapid.Custom(func(t *rapid.T) queueSpec {
	q := queueSpec{
		FIFO:          pick(t, false, true),
		Visibility:    pick(t, 0, 3*sec, 2*sec, 5*sec, 9*sec, sec, 1207*sec),
		Delay:         rarely(t, sec, 5*sec, 40*sec),
		Retention:     rarely(t, 60*sec, 90*sec),
		InFlightLimit: rarely(t, 1, 7, 15),
		Shuffle:       pick[uint64](t, 0, 0, 1, 2),
		MaxReceives:   pick(t, 0, 2, 0, 1, 3, 5),
		Bursts:        rapid.SliceOfN(bursts, 1, 3).Draw(t, "bursts"),
	}
	if pick(t, false, false, false, false, false, true) {
		q.Target = targets.Draw(t, "target")
	}
	if q.Unmatched = rarely(t, "delete", "reject"); q.MaxReceives == 0 && q.Unmatched != "" {
		q.Unmatched = "delete" // there is nowhere to reject to
	}
	if q.MaxReceives > 0 {
		q.RaisedAt = rarely(t, 501*ms, 5001*ms, 30001*ms)
	}
	if pick(t, false, true, true, true) {
		q.Troubles = rapid.SliceOfN(troubles, 1, 5).Draw(t, "troubles")
	}
	// Independent draws would seldom line up to these.
	switch pick(t, "", "", "", "", "", "", "", "", "poison heads", "outage") {
	case "poison heads":
		q.FIFO, q.MaxReceives = true, pick(t, 2, 1, 3)
		q.Troubles = append(q.Troubles, trouble{Count: 1, Attempts: 100, Outcome: fails}, trouble{First: 1, Count: 8, Attempts: 1, Outcome: fails})
	case "outage":
		q.Troubles = append(q.Troubles, trouble{Count: 120, Attempts: pick(t, 1, 100), Outcome: unavailable, Takes: pick(t, 0, 50*ms)})
	}
	return q
})

var bursts = rapid.Custom(func(t *rapid.T) burst {
	return burst{
		At:      pick(t, 0, 0, 0, 300*ms, 1500*ms, 8*sec, 45*sec),
		Count:   pick(t, 1, 12, 3, 25, 2, 10, 5, 40),
		Groups:  pick(t, 1, 3, 2, 5, 40),
		Takes:   pick(t, 0, 30*ms, 200*ms, 5*ms, 700*ms, 1300*ms, 4*sec),
		Padding: rarely(t, 1000, 5000),
	}
})

var troubles = rapid.Custom(func(t *rapid.T) trouble {
	tr := trouble{
		First:    rapid.IntRange(0, 20).Draw(t, "first"),
		Count:    pick(t, 1, 1, 1, 2, 4, 60),
		Attempts: pick(t, 1, 100, 2, 3),
		Outcome:  pick(t, fails, succeeds, permanent, asksToWait, unavailable, panics),
		Takes:    pick(t, 0, 50*ms, 600*ms, 2500*ms, 12*sec, 70*sec),
		Deaf:     pick(t, false, false, false, true),
	}
	if tr.Outcome == asksToWait {
		tr.RetryAfter = pick(t, sec, 7*sec, 0, 300*sec, 24*time.Hour)
	}
	if tr.Outcome == unavailable {
		tr.RetryAfter = pick(t, 0, 0, 0, 2*sec, 300*sec)
	}
	return tr
})

var processes = rapid.Custom(func(t *rapid.T) processSpec {
	p := processSpec{
		Batch:             pick(t, false, false, true),
		SingleDeletes:     pick(t, false, false, false, true),
		Metrics:           pick(t, false, true),
		Ticks:             pick(t, false, true),
		RejectLastReceive: rarely(t, true),
		MaxDelay:          rarely(t, 3*sec, sec, 10*sec, 120*sec),
		Concurrency:       pick(t, 0, 1, 2, 3, 25),
		BatchSize:         pick(t, 0, 0, 0, 1, 3, 7),
		ParallelCycles:    rarely(t, 1, 2, 4),
		MaxMessages:       rarely(t, 1, 7, 15),
		MaxHeldBytes:      rarely(t, 1, 20_000, 3<<20),
		PerMinute:         rarely(t, 300, 60, 6000, 20),
		Linger:            rarely(t, ms, 300*ms, 20*sec),
		WaitTime:          rarely(t, 2*sec, 5*sec, 20*sec),
		IdleTimeout:       rarely(t, 3*sec, 15*sec, 40*sec),
		FlushMargin:       rarely(t, 500*ms, 3*sec),
		HandlerTimeout:    rarely(t, sec, 300*ms, 5*sec),
		RetryDelay:        pick(t, 0, sec, 4*sec),
		OutageFailures:    rarely(t, 5, 15, -1),
		MaxDuration:       rarely(t, 7*sec, 20*sec),
		Runs:              rapid.SliceOfN(runs, 1, 5).Draw(t, "runs"),
	}
	if p.Serves = pick(t, false, false, false, false, true); p.Serves {
		p.Ticks, p.MaxMessages, p.MaxDuration, p.GracePeriod = false, 0, 0, pick(t, 0, 0, 2*sec, 10*sec)
	}
	if p.Ticks && p.gap() > sec && p.HandlerTimeout > sec {
		p.MaxDuration = 0 // or every run would be too short for the rate
	}
	if p.Batch {
		style := pick(t, "plain", "terse", "atomic")
		p.Terse, p.Atomic = style == "terse", style == "atomic"
		p.BatchSize = pick(t, p.BatchSize, p.BatchSize, 25, 500)
		p.BatchWindow = pick(t, 0, 0, 2*sec, 20*sec)
	}
	return p
})

var runs = rapid.Custom(func(t *rapid.T) runSpec {
	return runSpec{
		After:    pick(t, 0, 100*ms, 2*sec, 15*sec, 60*sec, 400*sec),
		Deadline: pick(t, 60*sec, 5*sec, 2*sec, 10*sec, 3300*ms, 25*sec, 0),
		CancelAt: rarely(t, 100*ms, 15*ms, 750*ms, 2*sec, 6*sec),
		KillAt:   rarely(t, 100*ms, 35*ms, 750*ms, 2*sec, 6*sec),
		Cold:     pick(t, false, false, true),
	}
})

var faults = rapid.Custom(func(t *rapid.T) faultSpec {
	f := faultSpec{
		Calls: pick(t, deletes, receives, changes, deletes, receives, changes, sends, lookups, metrics),
		Skip:  pick(t, 0, 1, 2, 3, 5, 9),
		Count: pick(t, 1, 2, 3, 8, 1000),
		Every: pick(t, 1, 1, 2, 5),
	}
	kinds := []faultKind{serverError, replyLost, hangs, slow, throttled, replyHangs, throttled403, denied}
	switch f.Calls {
	case receives:
		kinds = append([]faultKind{shortBatch, duplicated, redelivered, falselyEmpty}, append(kinds, overLimit)...)
	case deletes, changes, sends:
		kinds = append([]faultKind{entriesFail, entriesFail, entriesStale}, kinds...)
	}
	switch f.Fault = pick(t, kinds...); f.Fault {
	case slow:
		f.Delay = pick(t, 200*ms, 900*ms, 2500*ms, 8*sec)
	case entriesFail, entriesStale:
		f.Entries = pick(t, 1, 2, 0b1111111111, 0b0101010101, 0b1100)
	}
	return f
})

// pick draws one of the choices, all about equally likely. rapid.SampledFrom
// would favour the first, and so rarely combine the others.
func pick[T any](t *rapid.T, choices ...T) T {
	i := 0
	for _, bit := range sixBits.Draw(t, "choice") {
		if i *= 2; bit {
			i++
		}
	}
	return choices[i*len(choices)/64]
}

var sixBits = rapid.Custom(func(t *rapid.T) (bits [6]bool) {
	for i := range bits {
		bits[i] = coin.Draw(t, "bit")
	}
	return bits
})

var coin = rapid.Bool()

// rarely is zero four times in five.
func rarely[T any](t *rapid.T, choices ...T) T {
	return pick(t, append(make([]T, 4*len(choices)), choices...)...)
}
