package behaviour

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/runner"
	"github.com/poller/poller/pollertest"
)

// A served is a poller that serves in the background.
type served struct {
	runner.Monitor
	cancel context.CancelFunc
	done   sync.WaitGroup
	report poller.Report
	err    error
}

func (f *fixture) serve(cfg poller.Config) *served {
	p, s := f.build(cfg), &served{}
	ctx, cancel := context.WithCancel(s.Context(f.Context()))
	s.cancel = cancel
	s.done.Go(func() { s.report, s.err = p.Serve(ctx) })
	f.Cleanup(s.done.Wait)
	return s
}

// stop ends the service as SIGTERM does, and checks what must hold of every stop.
func (f *fixture) stop(s *served) poller.RouteReport {
	f.Helper()
	asked := time.Now()
	s.cancel()
	s.done.Wait()
	if s.err != nil {
		f.Fatal(s.err)
	}
	between(f, "the time to stop", time.Since(asked), 0, 29*time.Second)
	for _, r := range s.report.Routes {
		if r.Received != r.Succeeded+r.Failed+r.Rejected+r.Released+r.Abandoned || r.Deleted+r.DeleteFailed != r.Succeeded+r.Rejected {
			f.Errorf("the report does not add up: %+v", r)
		}
	}
	return s.report.Routes[0]
}

func TestAnIdleServiceMakesOnePollIn20Seconds(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		s := f.serve(f.config(poller.Route{}))
		time.Sleep(time.Hour)
		sent := time.Now()
		f.send("A1")
		time.Sleep(2 * time.Second)
		r := f.stop(s)

		between(f, "receives", r.Requests.Receive, 175, 183)
		equal(f, "handled", f.handled(""), []string{"A1"})
		between(f, "the wait", f.starts[0].at.Sub(sent), 0, time.Second)
	})
}

func TestMaxDelayTradesAServicesWaitForFullerBatches(t *testing.T) {
	for _, tc := range []struct {
		maxDelay, longestWait time.Duration
		mostRequests          float64
	}{{0, 1100 * time.Millisecond, 0.7}, {20 * time.Second, 20 * time.Second, 0.35}} {
		inBubble(t, standard, func(f *fixture) {
			s := f.serve(f.config(poller.Route{MaxDelay: tc.maxDelay, Handler: func(_ context.Context, m poller.Message) error {
				between(f, "the wait", time.Since(m.SentAt), 0, tc.longestWait)
				return nil
			}}))
			for range 1000 {
				f.send("A")
				time.Sleep(300 * time.Millisecond)
			}
			time.Sleep(time.Minute)
			r := f.stop(s)

			perMessage := float64(r.Requests.Receive+r.Requests.Delete+r.Requests.Visibility) / 1000
			t.Logf("MaxDelay %v: %.3f requests a message", tc.maxDelay, perMessage)
			equal(f, "deleted", r.Deleted, 1000)
			between(f, "requests a message", perMessage, 0.2, tc.mostRequests)
		})
	}
}

func TestAServiceKeepsASlowRate(t *testing.T) {
	inBubble(t, redriveAfter(1, standard), func(f *fixture) {
		f.send(numbered("A", 20)...)
		s := f.serve(f.config(poller.Route{RateLimit: poller.Rate{Messages: 1, Per: time.Hour}}))
		time.Sleep(9*time.Hour + 30*time.Minute)
		equal(f, "health", s.Check(), nil)
		r := f.stop(s)
		equal(f, "received, deleted and extensions", []int{r.Received, r.Deleted, r.Requests.Visibility}, []int{10, 10, 0})
	})
}

func TestAStoppedServiceLetsCallsFinishAndReceivesNothingAgain(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 15)...)
		s := f.serve(f.config(poller.Route{Handler: takes(10 * time.Second)}))
		time.Sleep(9 * time.Second)
		r := f.stop(s)

		equal(f, "succeeded, failed and abandoned", []int{r.Deleted, r.Failed, r.Abandoned}, []int{10, 0, 0})
		equal(f, "hidden", f.hidden(), nil)
		for _, m := range f.queue.Messages() {
			between(f, "receives of "+m.Body, m.ReceiveCount, 0, 1)
		}
	})
}

func TestAStoppingServiceStillHandlesAMessageThatHasNoReceiveLeft(t *testing.T) {
	for maxReceives, want := range map[int]int{1: 1, 2: 0} {
		inBubble(t, redriveAfter(maxReceives, standard), func(f *fixture) {
			s := f.serve(f.config(poller.Route{Handler: takes(time.Second)}))
			time.Sleep(5 * time.Second)
			time.AfterFunc(3*time.Second, func() { f.send("A1") }) // to the poll that is open
			equal(f, "deleted", f.stop(s).Deleted, want)
		})
	}
}

func TestAServiceOutlastsItsTarget(t *testing.T) {
	inBubble(t, redriveAfter(2, standard), func(f *fixture) {
		var up atomic.Bool
		f.send(numbered("A", 50)...)
		s := f.serve(f.config(poller.Route{Handler: func(context.Context, poller.Message) error {
			if up.Load() {
				return nil
			}
			return poller.Unavailable(nil)
		}}))
		time.Sleep(time.Hour + time.Second)
		equal(f, "health", s.Check(), nil)
		minutes, _ := f.metric("TargetUnavailable")
		up.Store(true)
		time.Sleep(time.Minute)

		equal(f, "left", append(bodiesIn(f.queue), bodiesIn(f.dead)...), nil)
		between(f, "TargetUnavailable", minutes, 59, 60)
		f.stop(s)
		equal(f, "changes of health", strings.Count(f.logs.String(), `"health":"down"`), 1)
	})
}

func TestAServiceOutlastsSQS(t *testing.T) {
	for name, tc := range map[string]struct {
		from  time.Duration
		fault pollertest.Fault
	}{
		"down at the start":    {0, pollertest.Fault{Status: 503}},
		"hung at the start":    {0, pollertest.Fault{Hang: true}},
		"down later":           {time.Minute, pollertest.Fault{Status: 500}},
		"hung later":           {time.Minute, pollertest.Fault{Hang: true}},
		"throttling":           {time.Minute, pollertest.Fault{Code: "ThrottlingException"}},
		"permission withdrawn": {time.Minute, pollertest.Fault{Code: "AccessDenied"}},
		"queue gone":           {time.Minute, pollertest.Fault{Code: "QueueDoesNotExist"}},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, standard, func(f *fixture) {
				from, until := time.Now().Add(tc.from), time.Now().Add(time.Hour)
				f.fault = func(pollertest.Call, int) pollertest.Fault {
					if now := time.Now(); now.Before(from) || now.After(until) {
						return pollertest.Fault{}
					}
					return tc.fault
				}
				s := f.serve(f.config(poller.Route{Queue: "jobs"}))
				for time.Now().Before(until) {
					time.Sleep(5 * time.Second)
					equal(f, "health", s.Check(), nil)
				}
				f.send("A1")
				time.Sleep(time.Minute)

				equal(f, "handled", f.handled(""), []string{"A1"})
				r := f.stop(s)
				between(f, "requests in the hour", r.Requests.Receive+r.Requests.Other, 100, 3600)
			})
		})
	}
}

func TestAServiceWaitsForATargetThatIsNotReady(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send("A1")
		until := time.Now().Add(10*time.Minute + time.Second)
		s := f.serve(f.config(poller.Route{Ready: func(context.Context) error {
			if time.Now().Before(until) {
				return poller.Unavailable(nil)
			}
			return nil
		}}))
		time.Sleep(time.Until(until))
		equal(f, "receives", f.server.Count(receive), 0)
		time.Sleep(5 * time.Minute)

		minutes, _ := f.metric("TargetUnavailable")
		equal(f, "TargetUnavailable", minutes, 10)
		equal(f, "deleted", f.stop(s).Deleted, 1)
		between(f, "the wait", f.starts[0].at.Sub(until), 0, time.Minute)
	})
}

func TestAMistakeAtTheStartEndsTheServiceAtOnce(t *testing.T) {
	wrongKey := func(context.Context) error { return errors.New("wrong key") }
	for want, route := range map[string]poller.Route{
		"does not exist":          {Queue: "missing"},
		"queue asleep":            {Queue: "asleep", ActiveHours: "10:00-11:00 UTC"},
		"wrong key":               {Queue: "jobs", Ready: wrongKey},
		"POLLER_RUN_MAX_MESSAGES": {Queue: "jobs", MaxMessages: 5},
		"POLLER_RUN_MAX_DURATION": {Queue: "jobs", MaxDuration: time.Minute},
	} {
		inBubble(t, standard, func(f *fixture) {
			f.send("A1")
			cfg, began := f.config(poller.Route{}), time.Now()
			route.Name, route.Handler = "second", takes(0)
			cfg.Routes = append(cfg.Routes, route)
			_, err := f.build(cfg).Serve(f.Context())

			errorHas(f, err, "route second", want)
			equal(f, "receives", f.server.Count(receive), 0)
			between(f, "the time to exit", time.Since(began), 0, time.Second)
		})
	}
}

func TestAPermissionThatWasNeverThereEndsTheService(t *testing.T) {
	for _, action := range []string{receive, deleteBatch} {
		inBubble(t, standard, func(f *fixture) {
			f.send("A1")
			f.failFirst(1000, action, pollertest.Fault{Code: "AccessDenied"})
			ctx, cancel := context.WithTimeout(f.Context(), time.Hour)
			defer cancel()
			_, err := f.poller(poller.Route{}).Serve(ctx)
			errorHas(f, err, "permission denied")
		})
	}
}

func TestAServiceSleepsOutsideItsHours(t *testing.T) {
	inBubble(t, standard, func(f *fixture) { // virtual time starts at midnight, UTC
		s := f.serve(f.config(poller.Route{ActiveHours: "01:00-02:00 UTC", HandlerTimeout: 5 * time.Minute}))
		for _, body := range []string{"A1", "A2", "A3"} {
			f.send(body)
			time.Sleep(12 * time.Hour)
			equal(f, "health", s.Check(), nil)
		}
		r := f.stop(s)

		equal(f, "deleted", r.Deleted, 3)
		for _, start := range f.starts {
			equal(f, "the start of "+start.body, start.at.UTC().Format("15:04"), "01:00")
		}
		between(f, "receives in two hours", r.Requests.Receive, 300, 370)
	})
}

func TestTheGracePeriodBoundsAStop(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send("A1")
		cfg := f.config(poller.Route{Handler: takes(time.Hour)})
		cfg.GracePeriod = 5 * time.Second
		s := f.serve(cfg)
		time.Sleep(time.Minute)
		asked := time.Now()
		r := f.stop(s)

		between(f, "the time to stop", time.Since(asked), 5*time.Second, 6*time.Second)
		equal(f, "failed and left", []int{r.Failed, f.queue.Len()}, []int{1, 1})
	})
}

func TestAServiceCutsACallThatIsNeverAnswered(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send("A1")
		var calls atomic.Int32
		s := f.serve(f.config(poller.Route{Handler: func(ctx context.Context, _ poller.Message) error {
			if calls.Add(1) == 1 {
				<-ctx.Done()
			}
			return ctx.Err()
		}}))
		time.Sleep(16 * time.Minute)

		equal(f, "deleted", f.stop(s).Deleted, 1)
		between(f, "the first call", f.starts[1].at.Sub(f.starts[0].at), 15*time.Minute, 16*time.Minute)
	})
}

func TestHealthFailsWhileHungCallsHoldEverySlot(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send("A1", "A2")
		hang := make(chan struct{})
		s := f.serve(f.config(poller.Route{Concurrency: 1, HandlerTimeout: time.Second, Handler: func(context.Context, poller.Message) error {
			<-hang
			return nil
		}}))
		time.Sleep(30 * time.Second)
		for range 300 {
			time.Sleep(time.Second)
			errorHas(f, s.Check(), "route jobs", "every slot")
		}
		close(hang)
		time.Sleep(time.Minute)

		equal(f, "health", s.Check(), nil)
		equal(f, "left", f.queue.Len(), 0)
		f.stop(s)
	})
}

// A blockedLog is a pipe that nobody reads until it is closed.
type blockedLog chan struct{}

func (b blockedLog) Write(p []byte) (int, error) {
	<-b
	return len(p), nil
}

func TestHealthFailsWhileALoopIsWedged(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send("A1")
		log, cfg := make(blockedLog), f.config(poller.Route{Handler: failing(errors.New("no"), "A1")})
		cfg.Logger = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn}))
		s := f.serve(cfg)
		time.Sleep(65 * time.Second)
		errorHas(f, s.Check(), "route jobs", "has not turned")
		close(log)
		time.Sleep(time.Second)
		equal(f, "health", s.Check(), nil)
		f.stop(s)
	})
}

func TestAServicePublishesEachBusyMinuteAndAtItsEnd(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		s := f.serve(f.config(poller.Route{}))
		for _, pause := range []time.Duration{70 * time.Second, 10 * time.Minute, 5 * time.Second} {
			f.send(numbered("A", 30)...)
			time.Sleep(pause)
		}
		equal(f, "calls before the stop", f.server.Count(putMetrics), 2)
		r := f.stop(s)

		saved, _ := f.metric("RequestsSaved")
		equal(f, "calls, and requests saved", []int{f.server.Count(putMetrics), int(saved)}, []int{3, r.RequestsSaved})
		between(f, "requests saved", r.RequestsSaved, 75, 81)
	})
}
