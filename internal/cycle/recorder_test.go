package cycle

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/poller/poller/internal/deleter"
)

func logging() (*recorder, *strings.Builder) {
	var log strings.Builder
	return newRecorder(slog.New(slog.NewTextHandler(&log, nil))), &log
}

func TestFiguresTakenDuringARunAddUp(t *testing.T) {
	const cycles = 2000
	r, _ := logging()
	c, done := cycleOf(false, stamped(raws("A1 A2"), t0, t0)), make(chan struct{})
	go func() {
		defer close(done)
		for range cycles {
			r.opened(c)
			r.resumed(c)
			r.timed(at(20*ms), &call{started: at(10 * ms), messages: []*message{&c.messages[0], &c.messages[1]}, outcomes: []Outcome{{Verdict: Commit}, {}}})
			for _, f := range []fate{succeeded, succeeded, failed, rejected, released, abandoned} {
				r.resolved(f)
				r.deleted(f == succeeded)
			}
			r.kept(3)
			r.unmatched()
			r.helperStarted()
			r.batched([]error{nil, nil, errors.New("refused")})
			r.flushed(deleter.Linger, 3, 5*ms)
			r.groupSettled(time.Second)
		}
	}()
	var sum Result
	for running := true; running; {
		select {
		case <-done:
			running = false
		default:
		}
		part := r.take()
		sum.Add(&part)
		sum.AddSamples(&part)
	}
	want := Result{
		Health: Healthy, Cycles: cycles, Received: 4 * cycles, Resumed: 2 * cycles, Kept: 3 * cycles, Unmatched: cycles, Helpers: cycles,
		Succeeded: 2 * cycles, Failed: cycles, Rejected: cycles, Released: cycles, Abandoned: cycles, Deleted: 2 * cycles, DeleteFailed: 4 * cycles,
		CallTime: Samples{10: cycles}, MessageAge: Samples{20: cycles}, GroupLatency: Samples{1000: cycles},
		BatchFill: Samples{3: cycles}, BufferTime: Samples{5: cycles}, batchCalls: cycles, batchEntries: 2 * cycles,
	}
	want.Flushes.Linger = cycles
	if diff := cmp.Diff(want, sum, cmp.AllowUnexported(Result{})); diff != "" {
		t.Error(diff)
	}
	equal(t, "requests saved", sum.RequestsSaved(), cycles)
}

func TestWarningsAreBoundedEachMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, log := logging()
		m := &cycleOf(true, raws("A1")).messages[0]
		for range maxWarnings + 7 {
			r.messageFailed(t.Context(), m, "broken", "in 10s")
		}
		time.Sleep(time.Minute)
		r.messageFailed(t.Context(), m, "broken", "in 10s")
		equal(t, "warnings", strings.Count(log.String(), "messageId=A1 receiveCount=1 group=A error=broken"), maxWarnings+1)
		equal(t, "notes of the rest", strings.Count(log.String(), "count=7"), 1)
		equal(t, "a body or a handle is logged", strings.Contains(log.String(), "body") || strings.Contains(log.String(), "handle"), false)
		equal(t, "last error", r.take().LastError, "message A1: broken")
	})
}

func TestHealthIsLoggedAsItChanges(t *testing.T) {
	r, log := logging()
	r.refused(t0, &cycleOf(false, raws("A1")).messages[0], "429")
	for _, step := range []struct {
		at     time.Duration
		down   bool
		rate   float64
		health Health
		lines  int
	}{
		{0, false, 0, Healthy, 0},
		{0, false, 20, Throttling, 1},
		{time.Minute - 1, false, 0, Throttling, 1},
		{time.Minute, false, 0, Healthy, 2},
		{time.Minute, true, 0, Down, 3},
		{time.Hour, true, 0, Down, 3},
	} {
		r.noteHealth(t.Context(), at(step.at), step.down, step.rate)
		r.take() // which keeps the health
		equal(t, "health", r.take().Health, step.health)
		equal(t, "lines", strings.Count(log.String(), "health changed"), step.lines)
	}
}
