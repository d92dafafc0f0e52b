package cycle

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/poller/poller/internal/harness/seeded"
	"github.com/poller/poller/internal/queue"
)

func busy() bool { return true }

func TestWindowOnlyAdvances(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		now := time.Now()
		w := newWindow(ctx, now, Limits{Cutoff: now.Add(time.Hour), CutoffReason: StopDeadline, StopGrace: time.Minute}, busy)
		defer w.close()
		last, cancellations := receiving, 0
		t.Repeat(map[string]func(*rapid.T){
			"enter":  func(t *rapid.T) { w.enter(phase(rapid.IntRange(0, int(halted)).Draw(t, "phase")), StopIdle) },
			"fail":   func(*rapid.T) { w.fail(&queue.Error{}) },
			"cancel": func(*rapid.T) { cancel() },
			"advance": func(t *rapid.T) {
				now = now.Add(time.Duration(rapid.IntRange(0, 900).Draw(t, "seconds")) * time.Second)
				if just, _ := w.advance(now, time.Second); just {
					cancellations++
				}
			},
			"": func(t *rapid.T) {
				stopped := false
				select {
				case <-w.stopped:
					stopped = true
				default:
				}
				if w.phase < last || cancellations > 1 || stopped != (w.phase > receiving) || stopped != (w.reason != "") || (w.err != nil) != (w.reason == StopError) {
					t.Fatalf("after phase %d and %d cancellations: %+v", last, cancellations, w)
				}
				last = w.phase
			},
		})
	})
}

func TestStopReasonIsWhatCutWorkShort(t *testing.T) {
	for hasWork, want := range map[bool]StopReason{false: StopMaxMessages, true: StopDeadline} {
		w := newWindow(t.Context(), t0, Limits{}, func() bool { return hasWork })
		w.enter(draining, StopMaxMessages)
		w.enter(halted, StopDeadline)
		w.enter(cancelled, StopCanceled)
		equal(t, "reason", w.reason, want)
	}
}

func TestOnlyAFatalErrorHaltsHeldWork(t *testing.T) {
	w, first := newWindow(t.Context(), t0, Limits{}, busy), &queue.Error{Kind: queue.Transient}
	w.fail(first)
	equal(t, "phase", w.phase, draining)
	w.fail(&queue.Error{Kind: queue.Fatal})
	equal(t, "phase after a fatal error", w.phase, halted)
	equal(t, "the first error is kept", errors.Is(w.err, first), true)
}

func TestCutoffEndsCallsBeforeRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWindow(t.Context(), t0, Limits{Cutoff: at(time.Minute), CutoffReason: StopDeadline, SettleBy: at(61 * time.Second)}, busy)
		defer w.close()
		_, callsCancelled := w.events()
		<-callsCancelled
		just, _ := w.advance(time.Now(), time.Second)
		equal(t, "cancelled", just, true)
		sameTime(t, "cancelled at", w.cancelledAt, time.Minute)
		equal(t, "reason", w.reason, StopDeadline)
		_, callsCancelled = w.events()
		equal(t, "the event, once handled", callsCancelled, nil)
		<-w.sqs.Done()
		sameTime(t, "requests end at", time.Now(), 61*time.Second)
	})
}

func TestCancelledRunGivesCallsTheirGrace(t *testing.T) {
	for grace, settleBy := range map[time.Duration]time.Duration{0: 6 * time.Second, 25 * time.Second: 29 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			w := newWindow(ctx, t0, Limits{StopGrace: grace}, busy)
			defer w.close()
			underWay := w.sqs
			callerCancelled, callsCancelled := w.events()
			cancel()
			select {
			case <-callerCancelled:
			case <-callsCancelled:
			}
			if grace > 0 {
				_, wake := w.advance(t0, time.Second)
				equal(t, "phase", w.phase, halted)
				sameTime(t, "wake", wake, grace)
				time.Sleep(grace)
				equal(t, "the calls' error within the grace", w.handlers.Err(), nil)
			}
			just, _ := w.advance(time.Now(), time.Second)
			equal(t, "calls cancelled", just && w.handlers.Err() != nil, true)
			equal(t, "reason", w.reason, StopCanceled)
			<-underWay.Done()
			sameTime(t, "requests end at", time.Now(), settleBy)
		})
	}
}

func TestClockRingsAtTheEarliestTimeAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClock()
		for _, wake := range []time.Time{at(3 * ms), at(ms), {}, at(2 * ms)} {
			c.wakeAt(wake)
		}
		<-c.timer.C
		c.rang()
		sameTime(t, "now", c.now, ms)
		c.wakeAt(at(time.Second))
		<-c.timer.C
		c.read()
		sameTime(t, "now", c.now, time.Second)
	})
}
