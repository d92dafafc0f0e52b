package cycle

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/poller/poller/internal/gate"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/retry"
)

type decision struct {
	failure failure
	remedy  remedy
	delay   time.Duration // or up to a fifth more
}

func checkDecisions(t *testing.T, period time.Duration, decisions map[string]decision) {
	t.Helper()
	for name, tc := range decisions {
		tc.failure.policy.For, tc.failure.policy.Delay = period, 10*time.Second
		if remedy, delay := tc.failure.decide(); remedy != tc.remedy || delay < tc.delay || delay > tc.delay*6/5 {
			t.Errorf("%s: remedy %d after %v, want %d after %v", name, remedy, delay, tc.remedy, tc.delay)
		}
	}
}

// onReceive puts a failure on one of a queue's receives. With 0 of them it has no dead-letter queue.
func onReceive(receive, of int, f failure) failure {
	f.message.Receives, f.policy.MaxReceives, f.deadLetters = receive, of, of > 0
	return f
}

// inGroup puts a failure on a FIFO queue, by default on the last of three receives.
func inGroup(f failure) failure {
	f.fifo, f.laneGoesOn = true, true
	return onReceive(cmp.Or(f.message.Receives, 3), 3, f)
}

func asks(d time.Duration) Outcome { return Outcome{Verdict: Fail, Delay: d} }

func TestDecisionsOnAMessagesOwnFailure(t *testing.T) {
	const s = time.Second
	fail, rejected := Outcome{Verdict: Fail}, Outcome{Verdict: Reject}
	checkDecisions(t, 0, map[string]decision{
		"first failure":           {onReceive(1, 0, failure{outcome: fail}), backOff, 10 * s},
		"third failure":           {onReceive(3, 0, failure{outcome: fail}), backOff, 40 * s},
		"thousandth failure":      {onReceive(1000, 0, failure{outcome: fail}), backOff, retry.MaxBackoff},
		"asked for a delay":       {failure{outcome: asks(time.Hour)}, backOff, time.Hour},
		"asked for too long":      {failure{outcome: asks(100 * time.Hour)}, backOff, queue.MaxVisibility},
		"permanent":               {failure{outcome: rejected, deadLetters: true}, reject, 10 * s},
		"permanent, with no DLQ":  {failure{outcome: rejected}, backOff, retry.MaxBackoff},
		"old, and soon to expire": {onReceive(1, 3, failure{outcome: fail, message: retry.Message{Age: 90 * time.Hour, Left: s}}), backOff, 10 * s},

		"last receive":                   {onReceive(3, 3, failure{outcome: fail}), backOff, 40 * s},
		"last receive, to be rejected":   {onReceive(3, 3, failure{outcome: fail, rejectLastReceive: true}), reject, 40 * s},
		"not yet the last receive":       {onReceive(2, 3, failure{outcome: fail, rejectLastReceive: true}), backOff, 20 * s},
		"FIFO head":                      {inGroup(failure{outcome: fail, tries: 1}), skipIfDoomed, 40 * s},
		"FIFO head that may be running":  {inGroup(failure{unfinished: true, rejectLastReceive: true}), backOff, 40 * s},
		"FIFO follower":                  {inGroup(failure{outcome: fail, follower: true, tries: 2}), retryInPlace, 20 * s},
		"FIFO follower, late in the run": {inGroup(failure{outcome: fail, follower: true, tries: 1, timeLeft: 10 * s}), retryInPlace, s},
		"FIFO follower, out of tries":    {inGroup(failure{outcome: fail, follower: true, tries: 3}), skipIfDoomed, 40 * s},
	})
}

func TestDecisionsOnAFailureThatMayBeTheTargets(t *testing.T) {
	const s = time.Second
	again := gate.Verdict{Step: gate.Again, Rest: 50 * ms, Failures: 1}
	aside := func(failures int) gate.Verdict { return gate.Verdict{Step: gate.Aside, Failures: failures} }
	outage := gate.Verdict{Step: gate.Aside, Rest: gate.OutageRest, Failures: 1}
	checkDecisions(t, 0, map[string]decision{
		"refused":                    {failure{verdict: again}, retryInPlace, 50 * ms},
		"refused for a moment":       {failure{verdict: again, outcome: asks(5 * s)}, retryInPlace, 5 * s},
		"refused for long":           {failure{verdict: again, outcome: asks(time.Minute)}, keep, time.Minute},
		"timed out":                  {failure{verdict: again, unfinished: true}, retryInPlace, 10 * s},
		"outage":                     {inGroup(failure{verdict: outage, outcome: Outcome{Verdict: Fail}, rejectLastReceive: true}), keep, gate.OutageRest},
		"outage, with a time":        {failure{verdict: outage, outcome: asks(time.Hour)}, keep, time.Hour},
		"cut by the run's end":       {inGroup(failure{verdict: aside(0), cut: true, unfinished: true}), keep, 0},
		"cut, with a time":           {failure{verdict: aside(0), cut: true, outcome: asks(time.Hour)}, keep, time.Hour},
		"cut by a whole run's end":   {failure{verdict: again, cut: true, unfinished: true}, keep, 0},
		"cut by two whole runs' end": {failure{verdict: aside(2), cut: true, unfinished: true}, keep, time.Minute},
	})
}

func TestDecisionsUnderRetryFor(t *testing.T) {
	const s, period = time.Second, 8 * time.Hour
	fail, outage := Outcome{Verdict: Fail}, gate.Verdict{Step: gate.Aside, Rest: gate.OutageRest}
	due, overdue, expiring := retry.Message{Age: period - 1}, retry.Message{Receives: 2, Age: period}, retry.Message{Left: time.Minute}
	checkDecisions(t, period, map[string]decision{
		"receives to spare":          {onReceive(1, 1000, failure{outcome: fail}), backOff, 10 * s},
		"few receives":               {onReceive(1, 3, failure{outcome: fail}), keep, 10 * s},
		"again, with no new receive": {onReceive(1, 3, failure{outcome: fail, verdict: gate.Verdict{Failures: 4}}), keep, 80 * s},
		"last receive":               {onReceive(3, 3, failure{outcome: fail, message: due, rejectLastReceive: true}), keep, 40 * s},
		"FIFO head":                  {inGroup(failure{outcome: fail, tries: 1}), keep, 40 * s},
		"permanent":                  {onReceive(1, 3, failure{outcome: Outcome{Verdict: Reject}}), reject, 10 * s},

		"overdue":                        {onReceive(2, 1000, failure{outcome: fail, message: overdue}), reject, 20 * s},
		"overdue, with no DLQ":           {onReceive(2, 0, failure{outcome: fail, message: overdue}), backOff, retry.MaxBackoff},
		"overdue in an outage":           {onReceive(3, 3, failure{outcome: fail, message: overdue, verdict: outage}), keep, gate.OutageRest},
		"overdue follower":               {inGroup(failure{outcome: fail, message: overdue, follower: true, tries: 1}), retryInPlace, 10 * s},
		"overdue follower, out of tries": {inGroup(failure{outcome: fail, message: overdue, follower: true, tries: 3}), reject, 20 * s},

		"expiring":                     {onReceive(1, 1000, failure{outcome: fail, message: expiring}), reject, 10 * s},
		"expiring in an outage":        {onReceive(1, 3, failure{verdict: outage, message: expiring}), reject, 10 * s},
		"expiring, with no DLQ":        {onReceive(1, 0, failure{outcome: fail, message: expiring}), backOff, 10 * s},
		"expiring, with a try at once": {onReceive(1, 3, failure{verdict: gate.Verdict{Step: gate.Again, Rest: s}, message: expiring}), retryInPlace, s},
		"asked to wait past its end":   {onReceive(1, 3, failure{outcome: asks(time.Hour), message: retry.Message{Left: time.Hour}}), reject, 10 * s},
	})
}

func TestBackoffsAreSpread(t *testing.T) {
	seconds := map[time.Duration]bool{}
	for i := range 100 {
		f := failure{policy: retry.Policy{Delay: time.Minute}, id: fmt.Sprint(i)}
		seconds[f.usual().Truncate(time.Second)] = true
	}
	equal(t, "different seconds among a hundred backoffs of a minute", len(seconds), 12)
}

func TestKeptMessageFallsDueOnAWholeSecondButNeverTooSoon(t *testing.T) {
	const s = time.Second
	f, now := failure{policy: retry.Policy{Delay: 10 * s}}, at(700*ms)
	sameTime(t, "after a long rest", f.terms(now, 30*s).dueAt, 30*s)
	sameTime(t, "after the first backoff", f.terms(now, 10*s).dueAt, 10*s+700*ms)
	f.outcome = asks(30 * s)
	sameTime(t, "after the delay that it asked for", f.terms(now, 30*s).dueAt, 30*s+700*ms)
}

func TestMessageThatCannotBeKeptSpreadsItsReceivesOnlyIfItFailed(t *testing.T) {
	f := onReceive(1, 3, failure{policy: retry.Policy{Delay: 10 * time.Second}})
	equal(t, "if it was only cut short", f.unkept(), f.usual())
	f.verdict.Failures = 1
	equal(t, "if it failed", f.unkept(), 100*time.Second)
}
