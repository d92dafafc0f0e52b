package cycle

import (
	"fmt"
	"testing"
	"time"

	"github.com/poller/poller/internal/health"
	"github.com/poller/poller/internal/queue"
)

func TestFailureDecisions(t *testing.T) {
	const s = time.Second
	fail, rejected := Outcome{Verdict: Fail}, Outcome{Verdict: Reject}
	asks := func(d time.Duration) Outcome { return Outcome{Verdict: Fail, Delay: d} }
	refusals := func(n int) health.Record { return health.Record{Refusals: n, Alone: n} }
	// last is a FIFO message on the last of its three receives.
	last := func(f failure) failure {
		f.fifo, f.laneGoesOn, f.deadLetters, f.receives, f.maxReceives = true, true, true, 3, 3
		return f
	}
	for name, tc := range map[string]struct {
		failure failure
		remedy  remedy
		delay   time.Duration // or up to a fifth more
	}{
		"first failure":          {failure{outcome: fail, receives: 1}, backOff, 10 * s},
		"third failure":          {failure{outcome: fail, receives: 3}, backOff, 40 * s},
		"thousandth failure":     {failure{outcome: fail, receives: 1000}, backOff, MaxBackoff},
		"asked for a delay":      {failure{outcome: asks(time.Hour)}, backOff, time.Hour},
		"asked for too long":     {failure{outcome: asks(100 * time.Hour)}, backOff, queue.MaxVisibility},
		"permanent":              {failure{outcome: rejected, deadLetters: true}, reject, 10 * s},
		"permanent, with no DLQ": {failure{outcome: rejected}, backOff, MaxBackoff},

		"last receive":                   {failure{outcome: fail, deadLetters: true, receives: 3, maxReceives: 3}, backOff, 40 * s},
		"last receive, to be rejected":   {failure{outcome: fail, deadLetters: true, receives: 3, maxReceives: 3, rejectLastReceive: true}, reject, 40 * s},
		"not yet the last receive":       {failure{outcome: fail, deadLetters: true, receives: 2, maxReceives: 3, rejectLastReceive: true}, backOff, 20 * s},
		"FIFO head":                      {last(failure{outcome: fail, tries: 1}), skipIfDoomed, 40 * s},
		"FIFO head that may be running":  {last(failure{unfinished: true, rejectLastReceive: true}), backOff, 40 * s},
		"FIFO follower":                  {last(failure{outcome: fail, follower: true, tries: 2}), retryInPlace, 20 * s},
		"FIFO follower, late in the run": {last(failure{outcome: fail, follower: true, tries: 1, timeLeft: 10 * s}), retryInPlace, s},
		"FIFO follower, out of tries":    {last(failure{outcome: fail, follower: true, tries: 3}), skipIfDoomed, 40 * s},

		"refused":                    {failure{blame: onPace, record: refusals(1)}, retryInPlace, minRefusalRest},
		"refused often":              {failure{blame: onPace, record: refusals(20)}, retryInPlace, maxRefusalRest},
		"refused for a moment":       {failure{blame: onPace, outcome: asks(5 * s)}, retryInPlace, 5 * s},
		"refused for long":           {failure{blame: onPace, outcome: asks(time.Minute)}, keep, time.Minute},
		"timed out":                  {failure{blame: onPace, unfinished: true}, retryInPlace, 10 * s},
		"a suspect with no witness":  {failure{blame: onPace, suspect: true, record: refusals(maxTriesInPlace)}, keep, keptRest},
		"outage":                     {last(failure{blame: onTarget, outcome: fail, rejectLastReceive: true}), keep, 0},
		"outage, with a time":        {failure{blame: onTarget, outcome: asks(time.Hour)}, keep, time.Hour},
		"cut by the run's end":       {last(failure{blame: onRunsEnd}), keep, 0},
		"cut, with a time":           {failure{blame: onRunsEnd, outcome: asks(time.Hour)}, keep, time.Hour},
		"cut by two whole runs' end": {failure{blame: onRunsEnd, record: refusals(2)}, keep, 2 * keptRest},
	} {
		tc.failure.retryDelay = 10 * s
		if remedy, delay := tc.failure.decide(); remedy != tc.remedy || delay < tc.delay || delay > tc.delay*6/5 {
			t.Errorf("%s: remedy %d after %v, want %d after %v", name, remedy, delay, tc.remedy, tc.delay)
		}
	}
}

func TestBackoffsAreSpread(t *testing.T) {
	seconds := map[time.Duration]bool{}
	for i := range 100 {
		seconds[backoff(time.Minute, 1, fmt.Sprint(i)).Truncate(time.Second)] = true
	}
	equal(t, "different seconds among a hundred backoffs of a minute", len(seconds), 12)
}
