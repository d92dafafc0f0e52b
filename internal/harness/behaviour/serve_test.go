package behaviour

import (
	"context"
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

var _ = pollertest.Fault{}
