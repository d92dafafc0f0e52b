package cycle

import (
	"context"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/memory"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/retry"
)

const retention = 96 * time.Hour

// A bench has a run's stages with no loop and no SQS. The test plays both.
type bench struct {
	*run
	t      *testing.T
	cancel context.CancelFunc
}

func onBench(t *testing.T, cfg *Config, limits Limits, test func(bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		cfg.Logger, cfg.Memory, cfg.MaxKeptBytes = slog.New(slog.DiscardHandler), memory.New(1<<20).Open(), 1<<20
		route := NewRoute(*cfg)
		route.info.learn(t0, queue.Info{Visibility: time.Minute, Retention: retention, DeadLetter: "dead", MaxReceives: 3})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		r := newRun(ctx, route, limits)
		defer r.close()
		r.begin()
		test(bench{r, t, cancel})
	})
}

func (b bench) receive(ids string) { b.receiveAgain(ids, 1, 0) }

// receiveAgain brings messages on a later receive, so long after they were sent and first received.
func (b bench) receiveAgain(ids string, receives int, age time.Duration) {
	messages := stamped(raws(ids), b.clock.now.Add(-age), b.clock.now.Add(-age))
	for _, m := range messages {
		*m.MessageId, m.Attributes["ApproximateReceiveCount"] = "message "+*m.MessageId, strconv.Itoa(receives)
	}
	b.receiver.polled(&poll{Poll: queue.Poll{Max: 10, Visibility: time.Minute}, started: b.clock.now}, haul{raws: messages}, nil)
}

func (b bench) start() *call {
	b.route.scheduler.endRests(b.clock.now)
	c, _ := b.route.scheduler.nextCall(b.route.gate.CallSize())
	for _, m := range c.messages {
		b.settler.ledger.start(m)
	}
	c.ticket = b.route.keys.Started(c.started, b.route.keys.Get(c.started, ""), len(c.messages), len(b.route.scheduler.calls))
	return c
}

// returns ends a call with a verdict for each message.
func (b bench) returns(c *call, verdicts ...Verdict) {
	for i, v := range verdicts {
		c.outcomes[i].Verdict = v
	}
	b.collector.returned(c)
}

func (b bench) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
	b.clock.read()
}

// deletes answers the deletes that are due, and names their messages.
func (b bench) deletes() string {
	f, _ := b.settler.deletes.Take(b.clock.now)
	if f == nil {
		return ""
	}
	b.settler.flushed(f, b.clock.now, make([]error, len(f.Handles())))
	return strings.ReplaceAll(strings.Join(f.Handles(), " "), "handle of ", "")
}

// hides answers the changes of visibility that are due, and returns them by message.
func (b bench) hides() map[string]time.Duration {
	hides := map[string]time.Duration{}
	batches, _, _ := b.settler.leases.Take(b.clock.now)
	for _, batch := range batches {
		for _, change := range batch.Changes {
			hides[strings.TrimPrefix(change.Handle, "handle of ")] = change.Hide
		}
		b.settler.leasesEnded(b.settler.leases.Done(b.clock.now, batch, make([]error, len(batch.Changes))))
	}
	return hides
}

func TestFailureHoldsBackOnlyItsFollowers(t *testing.T) {
	cfg := testConfig("jobs.fifo")
	cfg.Batched = true
	onBench(t, cfg, Limits{}, func(b bench) {
		b.receive("A1 A2 A3 B1")
		b.returns(b.start(), Commit, Fail, Commit, Commit)
		equal(b.t, "deleted", b.deletes(), "A1 B1")
		hides := b.hides()
		equal(b.t, "the follower is backed off with it", len(hides) == 2 && hides["A2"] >= cfg.RetryDelay && hides["A3"] == hides["A2"], true)
		equal(b.t, "all is settled", b.lookout.quiet(), true)
	})
}

func TestRefusedMessageRunsAgainUnderItsLease(t *testing.T) {
	onBench(t, testConfig("jobs"), Limits{}, func(b bench) {
		b.receive("A1 B1")
		b.returns(b.start(), Commit)
		b.returns(b.start(), Unavailable)
		equal(b.t, "deleted before the cycle's end", b.deletes(), "")
		equal(b.t, "changes of visibility", len(b.hides()), 0)
		b.wait(100 * ms)
		b.returns(b.start(), Commit)
		equal(b.t, "deleted", b.deletes(), "A1 B1")
		equal(b.t, "refusals", b.route.recorder.take().Refusals, 1)
	})
}

func TestRejectedMessageIsDeletedOnlyOnceCopied(t *testing.T) {
	for want, err := range map[string]error{"A1": nil, "": &queue.Error{Kind: queue.Refused}} {
		onBench(t, testConfig("jobs"), Limits{}, func(b bench) {
			b.receive("A1")
			b.returns(b.start(), Reject)
			equal(b.t, "deleted before its copy", b.deletes(), "")
			b.rejecter.copied(b.rejecter.waiting[0], "copy", err)
			equal(b.t, "deleted", b.deletes(), want)
			equal(b.t, "backed off", b.hides()["A1"] > 0, err != nil)
		})
	}
}

func TestCallCutByTheRunsEndIsKept(t *testing.T) {
	limits := Limits{Cutoff: at(10 * time.Second), CutoffReason: StopDeadline, Grace: time.Second}
	for name, end := range map[string]func(bench, *call){
		"it returns": func(b bench, c *call) { b.returns(c, Interrupted) },
		"it hangs":   func(b bench, _ *call) { b.wait(time.Second); b.watchClock() },
	} {
		onBench(t, testConfig("jobs.fifo"), limits, func(b bench) {
			b.wait(5 * time.Second)
			b.receive("A1 A2")
			c := b.start()
			b.wait(5 * time.Second)
			b.watchClock()
			end(b, c)
			equal(b.t, name+": kept before SQS confirms", b.route.shelf.messages, 0)
			equal(b.t, name+": hidden past a missed tick", b.hides()["A2"] > 2*time.Minute, true)
			equal(b.t, name+": kept", b.route.shelf.messages, 2)
			equal(b.t, name+": deleted", b.deletes(), "")
		})
	}
}

func TestHaltedRunReleasesWhatItNeverTried(t *testing.T) {
	onBench(t, testConfig("jobs"), Limits{}, func(b bench) {
		b.receive("A1")
		b.window.enter(halted, StopDeadline)
		b.halter.releaseWaiting(time.Time{})
		hide, changed := b.hides()["A1"]
		equal(b.t, "released", changed && hide == 0, true)
		equal(b.t, "kept", b.route.shelf.messages, 0)
	})
}

func retryingFor(period time.Duration) *Config {
	cfg := testConfig("jobs")
	cfg.RetryFor = period
	return cfg
}

func TestFailureWithinThePeriodIsKeptOnItsLastReceive(t *testing.T) {
	cfg := retryingFor(8 * time.Hour)
	cfg.RejectLastReceive = true
	onBench(t, cfg, Limits{}, func(b bench) {
		b.receiveAgain("A1", 3, time.Hour)
		b.returns(b.start(), Fail)
		equal(b.t, "rejections", len(b.rejecter.waiting), 0)
		equal(b.t, "hidden for", b.hides()["A1"].Round(time.Second), 7*time.Hour)
		equal(b.t, "due at once", b.route.shelf.hasDue(b.clock.now), false)
		equal(b.t, "due after the usual backoff", b.route.shelf.hasDue(at(48*time.Second)), true)
	})
}

func TestFailureAfterThePeriodIsRejectedWithItsCause(t *testing.T) {
	onBench(t, retryingFor(time.Hour), Limits{}, func(b bench) {
		b.receiveAgain("A1", 2, time.Hour)
		c := b.start()
		c.outcomes[0].Cause = "status 500"
		b.returns(c, Fail)
		if len(b.rejecter.waiting) != 1 {
			b.t.Fatalf("%d rejections, want 1", len(b.rejecter.waiting))
		}
		equal(b.t, "cause", b.rejecter.waiting[0].cause, "status 500")
	})
}

func TestFailureAfterThePeriodIsKeptWhileTheTargetIsDown(t *testing.T) {
	cfg := retryingFor(time.Hour)
	cfg.OutageFailures = 2
	onBench(t, cfg, Limits{}, func(b bench) {
		b.receive("A1")
		b.returns(b.start(), Fail)
		b.receiveAgain("B1", 3, 2*time.Hour)
		b.returns(b.start(), Fail)
		equal(b.t, "rejections", len(b.rejecter.waiting), 0)
		b.hides()
		equal(b.t, "kept", b.route.shelf.lanes["message B1"] != nil, true)
	})
}

func TestCancelledRunLeavesAFailureHiddenForItsShareOfThePeriod(t *testing.T) {
	onBench(t, retryingFor(8*time.Hour), Limits{}, func(b bench) {
		b.receiveAgain("A1", 2, time.Hour)
		c := b.start()
		b.cancel()
		b.returns(c, Fail)
		equal(b.t, "hidden for", b.hides()["A1"].Round(time.Second), 7*time.Hour)
		equal(b.t, "kept", b.route.shelf.messages, 0)
	})
}

func TestCancelledRunHidesAnUntriedMessageOnlyIfItsReceivesNeedIt(t *testing.T) {
	for receives, want := range map[int]time.Duration{1: 0, 2: 20 * time.Second, 3: 7 * time.Hour} {
		onBench(t, retryingFor(8*time.Hour), Limits{}, func(b bench) {
			b.receiveAgain("A1", receives, time.Hour)
			b.cancel()
			b.window.enter(halted, StopCanceled)
			b.halter.releaseWaiting(time.Time{})
			hide, changed := b.hides()["A1"]
			equal(b.t, "changed", changed, true)
			equal(b.t, "hidden for", hide, want)
		})
	}
}

func TestAbandonedCallIsKeptOnlyWithinThePeriod(t *testing.T) {
	for period, want := range map[time.Duration]int{0: 0, time.Hour: 0, 8 * time.Hour: 1} {
		onBench(t, retryingFor(period), Limits{CallLimit: time.Second, Grace: time.Second}, func(b bench) {
			b.receiveAgain("A1", 3, time.Hour)
			b.start()
			b.wait(2 * time.Second)
			b.watchClock()
			equal(b.t, "changes of visibility", len(b.hides()), want)
			equal(b.t, "kept", b.route.shelf.messages, want)
			equal(b.t, "due while the call may go on", b.route.shelf.hasDue(at(time.Minute)), false)
			equal(b.t, "all is settled", b.lookout.quiet(), true)
		})
	}
}

func TestOutageMovesRefusedMessagesToTheShelf(t *testing.T) {
	onBench(t, testConfig("jobs"), Limits{}, func(b bench) {
		b.receive("A1 B1 C1 D1")
		a1, b1, c1 := b.start(), b.start(), b.start()
		b.returns(a1, Unavailable)
		b.returns(b1, Unavailable)
		equal(b.t, "resting before the outage", len(b.route.scheduler.lineups[0].resting), 2)
		b.wait(15 * time.Second)
		b.returns(c1, Unavailable)
		b.wait(maxCrashLinger)
		equal(b.t, "hidden past a missed tick", b.hides()["A1"] >= retry.Policy{}.Cover(), true)
		equal(b.t, "kept", b.route.shelf.messages, 3)
		equal(b.t, "still to be tried", names(b.start().messages), "message D1")
	})
}

func TestRetryDoesNotWaitForABatchToFill(t *testing.T) {
	cfg := testConfig("jobs")
	cfg.Batched, cfg.BatchWindow = true, time.Minute
	cfg.Handler = func(context.Context, string, string, []*types.Message, []Outcome) {}
	onBench(t, cfg, Limits{}, func(b bench) {
		b.receive("A1")
		b.dispatcher.dispatch(true)
		equal(b.t, "calls of a new message", len(b.route.scheduler.calls), 0)
		b.returns(b.start(), Unavailable)
		b.wait(time.Second)
		b.dispatcher.dispatch(true)
		equal(b.t, "calls of a retry", len(b.route.scheduler.calls), 1)
	})
}
