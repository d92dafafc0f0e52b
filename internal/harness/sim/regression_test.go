package sim

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Each scenario here is one in which the search found a fault.

func mustHold(t *testing.T, s scenario) *history {
	t.Helper()
	h := simulate(t, s)
	if len(h.violations) > 0 {
		t.Fatalf("%v\n%s", h.firstOfEachRule(), h.timeline())
	}
	return h
}

// mustSpendNoReceive wants more than promise 6 does: each message received only once.
func mustSpendNoReceive(t *testing.T, s scenario) {
	t.Helper()
	h := mustHold(t, s)
	for _, m := range h.queues[0].messages {
		if slices.ContainsFunc(h.covered(m), (*delivery).spent) {
			t.Fatalf("%v spent a receive\n%s", m, h.timeline())
		}
	}
}

func TestLongPollsWaitIsNotTakenForARoundTrip(t *testing.T) {
	h := mustHold(t, scenario{
		Queues:    []queueSpec{{Visibility: 3 * sec, Delay: 5 * sec, Bursts: []burst{{Count: 1}}}},
		Processes: []processSpec{{MaxMessages: 1, WaitTime: 5 * sec, Runs: []runSpec{{Deadline: 60 * sec}}}},
	})
	if got := h.runs[0].routes[0].report; got.Deleted != 1 {
		t.Errorf("the message was not handled on its first receive: %+v", got)
	}
}

func TestSlowRequestsDoNotKeepLaterRunsFromReceiving(t *testing.T) {
	h := mustHold(t, scenario{
		Queues:    []queueSpec{{Bursts: []burst{{Count: 10}}}},
		Processes: []processSpec{{BatchSize: 1, Concurrency: 1, ParallelCycles: 1, MaxMessages: 9, Runs: []runSpec{{Deadline: 60 * sec}, {Deadline: 2 * sec}}}},
		Faults:    []faultSpec{{Calls: deletes, Fault: slow, Count: 9, Delay: 4 * sec}, {Calls: receives, Fault: slow, Count: 9, Delay: 2 * sec}},
	})
	if got := h.runs[1].routes[0].report; got.Deleted != 1 {
		t.Errorf("the short run did not take the last message: %+v", got)
	}
}

func TestProbeIsTimedBeforeTheNextReceiveWithSingleDeletes(t *testing.T) {
	h := mustHold(t, scenario{
		Latency: 20 * ms,
		Queues: []queueSpec{{
			Bursts:   []burst{{Count: 4, Takes: 4 * sec}},
			Troubles: []trouble{{Count: 1, Attempts: 1, Takes: 20 * sec}},
		}},
		Processes: []processSpec{{SingleDeletes: true, BatchSize: 1, ParallelCycles: 2, MaxMessages: 2,
			Runs: []runSpec{{Deadline: 60 * sec}, {Deadline: 5 * sec}}}},
	})
	if got := h.runs[1].routes[0].report; got.Received != 1 || got.Deleted != 1 {
		t.Errorf("want one message received and deleted: %+v", got)
	}
}

func TestRateThatLeavesNoTimeForTheHandlerTimeoutIsRefused(t *testing.T) {
	h := simulate(t, scenario{
		Queues:    []queueSpec{{Bursts: []burst{{Count: 1}}}},
		Processes: []processSpec{{PerMinute: 60, HandlerTimeout: 5 * sec, MaxDuration: 6 * sec, Runs: []runSpec{{Deadline: 60 * sec}}}},
	})
	if i := slices.IndexFunc(h.runs, func(r *run) bool {
		return r.err == nil || !strings.Contains(r.err.Error(), "POLLER_RATE_LIMIT")
	}); i >= 0 {
		t.Errorf("run %d could start nothing, and its error was: %v", i, h.runs[i].err)
	}
}

func TestCallCutOffByTheRunsEndIsNotTakenForItsTime(t *testing.T) {
	h := mustHold(t, scenario{
		Queues:    []queueSpec{{Bursts: []burst{{Count: 60, Takes: 4 * sec}}}},
		Processes: []processSpec{{Concurrency: 2, Runs: []runSpec{{Deadline: 60 * sec}, {Deadline: 2 * sec}, {Deadline: 10 * sec}}}},
	})
	if got := h.runs[2].routes[0].report; got.Deleted == 0 || got.Deleted != got.Received {
		t.Errorf("want all that was received deleted: %+v", got)
	}
}

func TestThrottledExtensionsDoNotBunchAsTheLeaseEnds(t *testing.T) {
	mustHold(t, scenario{
		Queues: []queueSpec{{
			Visibility: 3 * sec, InFlightLimit: 7, MaxReceives: 2, Bursts: []burst{{Count: 25, Takes: 30 * ms}},
			Troubles: []trouble{{Count: 1, Attempts: 1, Outcome: fails}},
		}},
		Processes: []processSpec{{Runs: []runSpec{{Deadline: 60 * sec}}}},
		Faults:    []faultSpec{{Calls: changes, Fault: throttled, Count: 1000}, {Calls: deletes, Fault: entriesFail, Count: 1000, Entries: 1}},
	})
}

func TestGroupThatLeftWithAnotherAsksForNoSecondDelete(t *testing.T) {
	mustHold(t, scenario{
		Latency:   100 * ms,
		Queues:    []queueSpec{{FIFO: true, Bursts: []burst{{Count: 12, Groups: 5, Takes: 30 * ms}}, Troubles: []trouble{{First: 3, Count: 1, Attempts: 1, Outcome: fails}}}},
		Processes: []processSpec{{Concurrency: 1, MaxHeldBytes: 1, Runs: []runSpec{{Deadline: 54 * sec}}}},
	})
}

func TestGroupUnlocksWhenAPollTurnsOutToWait(t *testing.T) {
	mustHold(t, scenario{
		Latency: 100 * ms,
		Queues: []queueSpec{{
			FIFO: true, Bursts: []burst{{Count: 3, Groups: 3, Takes: 30 * ms}},
			Troubles: []trouble{{Count: 1, Attempts: 1, Takes: 5 * sec}},
		}},
		Processes: []processSpec{{Runs: []runSpec{{Deadline: 120 * sec}}}},
	})
}

func TestMessageThatIsDeliveredTwiceIsKeptOnce(t *testing.T) {
	mustHold(t, scenario{
		Queues:    []queueSpec{{Bursts: []burst{{Count: 1}}, Target: targetSpec{Trouble: outage}}},
		Processes: []processSpec{{Runs: []runSpec{{Deadline: 60 * sec}}}},
		Faults:    []faultSpec{{Calls: receives, Fault: redelivered, Count: 3}},
	})
}

func TestFinishedGroupBesideHungCallsInEverySlot(t *testing.T) {
	mustHold(t, scenario{
		Queues: []queueSpec{{
			FIFO: true, Bursts: []burst{{Count: 3, Groups: 3}},
			Troubles: []trouble{{First: 1, Count: 1, Attempts: 1, Takes: 70 * sec, Deaf: true}},
		}},
		Processes: []processSpec{{Concurrency: 1, HandlerTimeout: 300 * ms, Runs: []runSpec{{Deadline: 60 * sec}}}},
	})
}

func TestPollThatWaitedKeepsWhatItCannotFinish(t *testing.T) {
	h := mustHold(t, scenario{
		Queues:    []queueSpec{{Delay: sec, Bursts: []burst{{Count: 2, Takes: 4 * sec}, {At: 26 * sec, Count: 25, Takes: 4 * sec}}}},
		Processes: []processSpec{{Concurrency: 1, WaitTime: 20 * sec, Runs: []runSpec{{After: sec, Deadline: 55 * sec}}}},
	})
	if got := h.runs[0].routes[0].report; got.Kept != got.Released {
		t.Errorf("want all that was not finished kept: %+v", got)
	}
}

func TestOutageBoundsWhatGathersBeforeTheFirstCall(t *testing.T) {
	mustHold(t, scenario{
		Queues:    []queueSpec{{Bursts: []burst{{Count: 2}, {At: 700 * ms, Count: 100}}, Target: targetSpec{Trouble: outage, Takes: 50 * ms}}},
		Processes: []processSpec{{Batch: true, BatchSize: 25, Runs: []runSpec{{Deadline: 54 * sec}}}},
	})
}

func TestServiceResumesWhatItAbandoned(t *testing.T) {
	h := mustHold(t, scenario{
		Queues:    []queueSpec{{Bursts: []burst{{Count: 2}}, Troubles: []trouble{{Count: 1, Attempts: 1, Takes: 12 * sec, Deaf: true}}, Target: targetSpec{Trouble: badDeploy, For: ms}}},
		Processes: []processSpec{{Serves: true, HandlerTimeout: sec, OutageFailures: 1, Runs: []runSpec{{Deadline: 1500 * sec}}}},
	})
	if got := h.runs[0].routes[0].report; got.Abandoned != 1 || got.Deleted != 2 {
		t.Errorf("want one call abandoned, and both messages deleted: %+v", got)
	}
}

func TestKeptBytesDoNotKeepARouteFromResuming(t *testing.T) {
	mustHold(t, scenario{
		Queues:    []queueSpec{{Bursts: []burst{{Count: 12}}, Target: targetSpec{Trouble: outage}}},
		Processes: []processSpec{{MaxHeldBytes: 1, Runs: []runSpec{{Deadline: 20 * sec}}}},
	})
}

func TestGroupsThatOneBusyGroupCrowdsOutAreNotBlamed(t *testing.T) {
	mustSpendNoReceive(t, scenario{
		Latency: 4 * ms,
		Queues: []queueSpec{{
			FIFO: true, MaxReceives: 3, Bursts: []burst{{Count: 60, Groups: 3, Takes: 30 * ms}, {Count: 10, Groups: 1, Takes: 4 * sec}},
			Target: targetSpec{Trouble: fewAtOnce, Limit: 1, Takes: 50 * ms},
		}},
		Processes: []processSpec{{Concurrency: 3, Runs: slices.Repeat([]runSpec{{After: 40 * sec, Deadline: 8 * sec}}, 4)}},
	})
}

func TestFirstMessagesThatALowLimitRefusesAreNotBlamed(t *testing.T) {
	mustSpendNoReceive(t, scenario{
		Latency: 4 * ms,
		Queues: []queueSpec{{
			FIFO: true, MaxReceives: 3, Bursts: []burst{{Count: 60, Groups: 40, Takes: 5 * ms}, {At: 1500 * ms, Count: 12, Groups: 5, Takes: 700 * ms}},
			Target: targetSpec{Trouble: tokenBucket, Limit: 2, Per: 10 * sec, From: 100 * ms},
		}},
		Processes: []processSpec{{Concurrency: 3, IdleTimeout: 40 * sec, Runs: []runSpec{{Deadline: 20 * sec}}}},
	})
}

func TestLeaseIsNotTakenToHaveEndedBeforeItsPollAnswered(t *testing.T) {
	mustSpendNoReceive(t, scenario{
		Latency: 100 * ms,
		Queues: []queueSpec{{
			FIFO: true, Visibility: sec, MaxReceives: 3, Bursts: []burst{{Count: 60, Groups: 2, Takes: 30 * ms}},
			Target: targetSpec{Trouble: atRandom, Limit: 10, From: 100 * ms, RetryAfter: sec},
		}},
		Processes: []processSpec{{Ticks: true, Concurrency: 25, BatchSize: 1, MaxDuration: 7 * sec, Runs: []runSpec{{Deadline: 54 * sec}}}},
	})
}

func TestTwoRefusedBatchesAreAllThatAnOutageGets(t *testing.T) {
	mustHold(t, scenario{
		Latency:   20 * ms,
		Queues:    []queueSpec{{Bursts: []burst{{Count: 100}}, Target: targetSpec{Trouble: outage, Takes: 10 * ms, RetryAfter: 90 * sec}}},
		Processes: []processSpec{{Batch: true, Concurrency: 1, BatchSize: 25, Runs: []runSpec{{Deadline: 20 * sec}}}},
	})
}

func TestServiceKeepsWhatHungCallsLeaveNoSlotFor(t *testing.T) {
	mustSpendNoReceive(t, scenario{
		Queues: []queueSpec{{
			MaxReceives: 3, Bursts: []burst{{Count: 5}},
			Troubles: []trouble{{Count: 1, Attempts: 1, Outcome: fails, Takes: 12 * sec, Deaf: true}},
		}},
		Processes: []processSpec{{Serves: true, Concurrency: 1, HandlerTimeout: sec, Runs: []runSpec{{Deadline: 60 * sec}}}},
	})
}

func TestRefusalsOfAnEarlierRunDoNotDelayReceivesForGood(t *testing.T) {
	h := mustHold(t, scenario{
		Queues: []queueSpec{{
			Bursts:   []burst{{Count: 6, Takes: 6 * sec}},
			Troubles: []trouble{{First: 3, Count: 3, Attempts: 1, Outcome: unavailable, RetryAfter: 5 * sec}},
		}},
		Processes: []processSpec{{Concurrency: 3, BatchSize: 3, MaxDuration: 7 * sec, Runs: []runSpec{
			{Deadline: 54 * sec}, {Deadline: 54 * sec}, {After: 400 * sec, Deadline: 54 * sec},
		}}},
	})
	if got := h.runs[2].routes[0].report; got.Deleted == 0 { // the learned pace lets it start only one
		t.Errorf("the run after the refusals took nothing: %+v", got)
	}
}

func TestOneMessagesDelayDoesNotPauseItsRoute(t *testing.T) {
	h := mustHold(t, scenario{
		Queues: []queueSpec{{
			Bursts: []burst{{Count: 12}, {At: 30 * sec, Count: 1}},
			Troubles: []trouble{
				{Count: 11, Attempts: 1, Takes: 70 * sec},
				{First: 11, Count: 1, Attempts: 1, Outcome: asksToWait, RetryAfter: 3600 * sec, Takes: 20*sec + 50*ms, Deaf: true},
			},
		}},
		Processes: []processSpec{{Concurrency: 25, Runs: []runSpec{{Deadline: 20 * sec}, {After: 40 * sec, Deadline: 20 * sec}}}},
	})
	if got := h.runs[1].routes[0].report; got.Deleted < 12 {
		t.Errorf("want the other messages deleted in the next run: %+v", got)
	}
}

func TestTickTakesWhatWaitsBehindAResumedGroup(t *testing.T) {
	mustHold(t, scenario{
		Queues: []queueSpec{{
			FIFO: true, Bursts: []burst{{Count: 12, Takes: 700 * ms}, {At: 60 * sec, Count: 2, Groups: 2}, {At: 62500 * ms, Count: 2, Groups: 2}},
			Troubles: []trouble{{Count: 1, Attempts: 1, Outcome: unavailable, RetryAfter: 20 * sec}},
		}},
		Processes: []processSpec{{Ticks: true, Runs: []runSpec{{Deadline: 54 * sec}, {After: 60 * sec, Deadline: 54 * sec}}}},
	})
}

func TestMessagesThatShareALastCallAreForecastWithIt(t *testing.T) {
	mustHold(t, scenario{
		Queues:    []queueSpec{{Unmatched: "delete", Bursts: []burst{{Count: 60, Takes: 200 * ms}}}},
		Processes: []processSpec{{Batch: true, BatchSize: 25, PerMinute: 300, Runs: []runSpec{{Deadline: 10 * sec}}}},
	})
}

func TestMessageBlamedOnLittleEvidenceIsClearedWhenAnotherSuspectPasses(t *testing.T) {
	mustHold(t, scenario{
		Latency: 4 * ms,
		Queues: []queueSpec{{
			MaxReceives: 3, Unmatched: "delete", Bursts: []burst{{Count: 3, Takes: 30 * ms}, {At: 1500 * ms, Count: 12, Takes: 700 * ms}},
			Target: targetSpec{Trouble: tokenBucket, Limit: 2, Per: 10 * sec, RetryAfter: sec},
		}},
		Processes: []processSpec{{Serves: true, BatchSize: 1, Runs: []runSpec{{Deadline: 300 * sec}}}},
	})
}

func TestLowLimitAfterAnOutageIsNotTakenForRandomRefusals(t *testing.T) {
	for order := range uint64(8) {
		mustHold(t, scenario{
			Latency: 4 * ms, Order: order, Schedule: schedule{Every: 60 * sec},
			Queues: []queueSpec{{
				MaxReceives: 5, Bursts: []burst{{Count: 60, Groups: 40, Takes: 50 * ms, Uneven: true}},
				Target: targetSpec{Trouble: fixedWindow, Limit: 2, Per: sec, Takes: 50 * ms, Down: downtime{For: 20 * sec}},
			}},
			Processes: []processSpec{{Ticks: true, Concurrency: 25}},
		})
	}
}

func TestLimitIsLearntAfterALongOutage(t *testing.T) {
	const down = 600 * sec
	for _, process := range []processSpec{{Serves: true}, {Ticks: true}} {
		h := mustHold(t, scenario{
			Schedule: schedule{Every: 60 * sec}, Processes: []processSpec{process},
			Queues: []queueSpec{{
				MaxReceives: 3, Bursts: []burst{{Count: 400, Groups: 40, Takes: 5 * ms}},
				Target: targetSpec{Trouble: tokenBucket, Limit: 2, Per: sec, Takes: 10 * ms, RetryAfter: sec, Down: downtime{For: down}},
			}},
		})
		refusals := 0
		for _, m := range h.queues[0].messages {
			refusals += len(filter(m.attempts, func(a *attempt) bool { return a.outcome == unavailable && a.end.at > down }))
		}
		if refusals > 100 {
			t.Errorf("%d refusals for 400 messages after the outage, with %+v", refusals, process)
		}
	}
}

// These faults take scenarios that are too long to write out.
func TestSeedsThatOnceBrokeARule(t *testing.T) {
	for _, seed := range []int{50479, 55202, 55314, 65522, 66517, 74997, 92279} {
		mustHold(t, rapid.Custom(drawFaults).Example(seed))
	}
}

func TestWholeScenariosThatOnceBrokeARule(t *testing.T) {
	for _, seed := range []int{8640952, 8698830, 8749875, 8760369, 8808515, 8861434, 8955329, 8962949, 9001549, 9169300, 9204749, 8954812, 9464329, 9561454, 9571167, 9594936, 9625775, 9735209, 9812246, 9554415, 10096673, 10044844, 10903709, 10996876, 11297836, 11299435, 10716291, 11495238, 11588144, 12165011, 12180602, 12321133, 12554767} {
		mustHold(t, scenarios.Example(seed))
	}
}

func TestMixesThatOnceBrokeARule(t *testing.T) {
	for _, seed := range []int{988, 1189, 1428, 2270, 4592, 5829, 24271} {
		mustHold(t, rapid.Custom(drawMix).Example(seed))
	}
	for _, seed := range []int{1094061, 1361363, 5029292, 5038549, 5126126, 6006953, 6107494, 6152433, 7118841, 7174783, 8006803, 8044595, 8164580, 8471339, 9530080, 9915025, 9958492, 9986819, 10054836, 10200668, 10323139, 10589682, 10925034, 11196174, 11267357, 11462140, 11864309, 11998292, 12391502, 12645707, 12739420} {
		mustHold(t, scenarios.Example(seed))
	}
}
