package health

import (
	"math"
	"testing"
	"time"
)

func TestRoundsAllowance(t *testing.T) {
	const all = math.MaxInt32
	nextRun := func(r *trial, after time.Duration) {
		r.wait(after)
		r.BeginRun(r.now)
	}
	for name, tc := range map[string]struct {
		history        func(*trial)
		receive, retry int
		grows          time.Duration // from t0; 0 for never
	}{
		"before the first outcome": {func(r *trial) { r.Received(r.now, 10, false); r.wait(time.Minute) }, 30, all, 0},
		"awaiting it":              {func(r *trial) { r.wait(time.Second); r.Received(r.now, 40, false) }, 0, all, time.Second + firstAnswer},
		"slow first calls":         {func(r *trial) { r.Received(r.now, 40, false); r.wait(firstAnswer) }, all, all, 0},
		"after a success":          {func(r *trial) { r.pass() }, all, all, 0},
		"one refusal":              {func(r *trial) { r.Received(r.now, 10, false); r.refuse(1, 0) }, 30, all, blipTime},
		"a pause just begun":       {func(r *trial) { r.refuse(3, 0) }, 0, maxRetried, blipTime},
		"a pause in the last run":  {func(r *trial) { r.refuse(3, 0); nextRun(r, time.Minute) }, maxInOutage, maxRetried, 0},
		"a pause that lasts":       {func(r *trial) { r.Received(r.now, 10, false); r.refuse(3, 0); r.wait(blipTime) }, 30, maxRetried, 0},
		"an asked pause":           {func(r *trial) { r.refuse(3, 5*time.Second) }, 0, 0, 5 * time.Second},
		"an outage":                {func(r *trial) { r.goDown(); r.Received(r.now, 5, false); r.Retried(r.now, 4) }, 31, 6, 0},
		"an outage, all spent":     {func(r *trial) { r.goDown(); r.Received(r.now, 40, false) }, 0, 0, 0},
		"one half-life on":         {func(r *trial) { r.goDown(); nextRun(r, probeHalfLife) }, 20, maxRetried, 0},
		"a day on":                 {func(r *trial) { r.goDown(); nextRun(r, 24*time.Hour) }, 1, maxRetried, 0},
		"after a worn message":     {func(r *trial) { r.goDown(); r.Received(r.now, 1, true); nextRun(r, time.Minute) }, 1, maxRetried, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newTrial(0)
			tc.history(r)
			receive, grows := r.MayReceive(r.now, 10)
			equal(t, "may receive", receive, tc.receive)
			equal(t, "may retry", r.MayRetry(r.now), tc.retry)
			equal(t, "grows after", max(grows.Sub(t0), 0), tc.grows)
		})
	}
}

func TestWideRouteFillsItsSlotsBeforeAnyOutcome(t *testing.T) {
	got, _ := newTrial(0).MayReceive(t0, 500)
	equal(t, "may receive", got, 500)
}

func TestUnavailableTakesAFailureInThisRound(t *testing.T) {
	r := newTrial(0)
	r.refuse(1, 0)
	equal(t, "with nothing but a refusal", r.Unavailable(r.now), true)
	r.pass()
	r.refuse(1, 0)
	equal(t, "with a success too", r.Unavailable(r.now), false)
	r.goDown()
	equal(t, "in an outage", r.Unavailable(r.now), true)
	r.BeginRun(r.now)
	equal(t, "in a run that has made no call", r.Unavailable(r.now), false)
}

func TestEachRunIsPatientOnce(t *testing.T) {
	r := newTrial(0)
	r.goDown()
	equal(t, "the first gives up at", r.GiveUpAt(r.now), t0.Add(Patience))
	r.wait(time.Minute)
	r.BeginRun(r.now)
	equal(t, "the next gives up at", r.GiveUpAt(r.now), r.now.Add(Patience))
	r.refuse(longPauseMessages, time.Hour)
	equal(t, "told to wait an hour, it gives up at", r.GiveUpAt(r.now), r.now)
}

func TestEndlessRunProbesInRounds(t *testing.T) {
	r := newTrial(0)
	equal(t, "a healthy target's next round", r.NextRound(t0), time.Time{})
	r.goDown()
	r.Received(r.now, maxInOutage, false)
	for _, step := range []struct {
		at, next time.Duration
		receive  int
	}{{RoundTime - 1, RoundTime, 0}, {RoundTime, 2 * RoundTime, maxInOutage}} {
		equal(t, "next round", r.NextRound(t0.Add(step.at)), t0.Add(step.next))
		got, _ := r.MayReceive(t0.Add(step.at), 1)
		equal(t, "may receive", got, step.receive)
	}
}
