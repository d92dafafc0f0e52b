package cycle

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poller/poller/internal/memory"
	"github.com/poller/poller/internal/queue"
)

// A bench has a run's stages with no loop and no SQS. The test plays both.
type bench struct {
	*run
	t *testing.T
}

func onBench(t *testing.T, cfg *Config, limits Limits, test func(bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		cfg.Logger, cfg.Memory, cfg.MaxKeptBytes = slog.New(slog.DiscardHandler), memory.New(1<<20).Open(), 1<<20
		route := NewRoute(*cfg)
		route.info.learn(t0, queue.Info{Visibility: time.Minute, DeadLetter: "dead", MaxReceives: 3})
		r := newRun(t.Context(), route, limits)
		defer r.close()
		r.begin()
		test(bench{r, t})
	})
}

func (b bench) receive(ids string) {
	b.receiver.polled(&poll{Poll: queue.Poll{Max: 10, Visibility: time.Minute}, started: b.clock.now}, raws(ids), nil, nil)
}

func (b bench) start() *call {
	b.route.scheduler.endRests(b.clock.now, false)
	c, _ := b.route.scheduler.next(b.clock.now, b.route.pacer.CallSize())
	for _, m := range c.messages {
		b.settler.ledger.start(m)
	}
	return c
}

// returns ends a call with a verdict for each message.
func (b bench) returns(c *call, verdicts ...Verdict) {
	for i, v := range verdicts {
		c.outcomes[i].Verdict = v
	}
	b.dispatcher.returned(c)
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
		equal(b.t, "all is settled", b.receiver.quiet(), true)
	})
}

func TestRefusedMessageRunsAgainUnderItsLease(t *testing.T) {
	onBench(t, testConfig("jobs"), Limits{}, func(b bench) {
		b.receive("A1 B1")
		b.returns(b.start(), Commit)
		b.returns(b.start(), Unavailable)
		equal(b.t, "deleted before the cycle's end", b.deletes(), "")
		equal(b.t, "changes of visibility", len(b.hides()), 0)
		b.wait(2 * minRefusalRest)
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
		b.receiver.releaseWaiting()
		hide, changed := b.hides()["A1"]
		equal(b.t, "released", changed && hide == 0, true)
		equal(b.t, "kept", b.route.shelf.messages, 0)
	})
}
