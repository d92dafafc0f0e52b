package behaviour

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/lambda/messages"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

func TestUnavailableTargetStopsTheRun(t *testing.T) {
	for _, queue := range []pollertest.QueueConfig{standard, fifo} {
		for _, each := range []time.Duration{0, 5 * time.Millisecond, 300 * time.Millisecond} {
			inBubble(t, queue, func(f *fixture) {
				for i := range 1000 {
					f.queue.SendGroup(fmt.Sprint(i), "work")
				}
				r := f.drain(poller.Route{Handler: func(context.Context, poller.Message) error {
					time.Sleep(each)
					return poller.Unavailable(errBoom)
				}})
				equal(f, "stop reason", r.StopReason, "unavailable")
				between(f, "received", r.Received, 10, 40)
			})
		}
	}
}

func TestOutageIsLoudAndEndsByItself(t *testing.T) {
	inBubble(t, redriveAfter(5, standard), func(f *fixture) {
		f.send(numbered("A", 200)...)
		err := errRefused
		p := f.poller(poller.Route{Handler: func(context.Context, poller.Message) error { return err }})
		for range 3 {
			r := f.tick(p, time.Minute)
			equal(f, "stop reason", r.StopReason, "unavailable")
			between(f, "received", r.Received, 1, 40)
			equal(f, "kept", r.Kept, r.Received)
			between(f, "refusals", r.Refusals, r.Failed, 60)
			time.Sleep(time.Minute)
		}
		err = nil
		equal(f, "succeeded", f.tick(p, time.Minute).Succeeded, 200)
		equal(f, "dead letters", f.dead.Len(), 0)
		runs, _ := f.metric("TargetUnavailable")
		equal(f, "runs that the metric shows", runs, 3)
		equal(f, "changes of health logged", strings.Count(f.logs.String(), "health changed"), 2)
		errorHas(f, errors.New(f.logs.String()), `"health":"down","was":"healthy"`, `"health":"healthy","was":"down"`)
	})
}

func TestOutageOnLongFIFOGroupsReceivesAtMost40(t *testing.T) {
	inBubble(t, fifo, func(f *fixture) {
		f.send(numbered("ABCDEFGHIJKLMNOPQRST", 20)...)
		r := f.drain(poller.Route{Handler: func(context.Context, poller.Message) error {
			time.Sleep(300 * time.Millisecond)
			return errRefused
		}})
		equal(f, "stop reason", r.StopReason, "unavailable")
		between(f, "received", r.Received, 10, 40)
	})
}

func TestOutageBoundsReceivesThatEachBringOneMessage(t *testing.T) {
	for _, fault := range []pollertest.Fault{{Limit: 1}, {Limit: 1, Redeliver: true}} {
		inBubble(t, standard, func(f *fixture) {
			f.send(numbered("A", 500)...)
			f.failFirst(1000, receive, fault)
			r := f.drain(poller.Route{Handler: answers(func(poller.Message) error { return errRefused })})
			equal(f, "stop reason", r.StopReason, "unavailable")
			between(f, "receives", r.Requests.Receive, 1, 45) // some are under way as the 40th call is refused
		})
	}
}

func TestRetryAfterFromEveryCallPausesTheRouteAcrossTicks(t *testing.T) {
	onSchedule(t, allKinds, 3, func(s *schedule) {
		s.send(500)
		var callsInThePause atomic.Int64
		s.start(poller.Route{Handler: answers(func(poller.Message) error {
			left := 150*time.Second - s.age()
			if left <= 0 {
				return nil
			}
			if s.age() > 5*time.Second {
				callsInThePause.Add(1)
			}
			return errors.Join(errRefused, poller.RetryAfter(left))
		})})
		s.ticks(4)
		equal(s, "calls in the pause", callsInThePause.Load(), 0)
		equal(s, "a tick in the pause", []any{s.reports[1].StopReason, s.reports[1].Requests.Receive, s.took[1] < time.Second}, []any{"unavailable", 0, true})
		equal(s, "delivered after it", s.reports[3].Succeeded, 500)
	})
}

func TestRetryAfterForOneTenantHoldsNobodyElseUp(t *testing.T) {
	onSchedule(t, standardKinds, 3, func(s *schedule) {
		s.send(500)
		s.start(poller.Route{Handler: answers(func(m poller.Message) error {
			if numberOf(m)%10 < 4 && s.age() < 30*time.Minute {
				return errors.Join(errRefused, poller.RetryAfter(30*time.Minute))
			}
			return nil
		})})
		s.ticks(1)
		equal(s, "delivered at once", s.succeeded(), 300)
		s.ticks(31)
		equal(s, "delivered in the end, and refusals", []int{s.succeeded(), s.refusals()}, []int{500, 200})
	})
}

func TestRefusedBatchCallIsOneRefusal(t *testing.T) {
	inBubble(t, redriveAfter(1, standard), func(f *fixture) {
		f.send(numbered("A", 10)...)
		var sizes []int
		r := f.drain(poller.Route{BatchHandler: func(_ context.Context, msgs []poller.Message) error {
			if sizes = append(sizes, len(msgs)); len(sizes) == 1 {
				return errRefused
			}
			return nil
		}})
		equal(f, "calls", sizes, []int{10, 10})
		equal(f, "report", []any{r.StopReason, r.Refusals, r.Received, r.Succeeded}, []any{"idle", 1, 10, 10})
	})
}

func TestMessageThatSpoilsItsBatchIsSingledOut(t *testing.T) {
	onSchedule(t, standardKinds, 3, func(s *schedule) {
		s.start(poller.Route{BatchHandler: func(_ context.Context, msgs []poller.Message) error {
			time.Sleep(callTime)
			if slices.ContainsFunc(msgs, func(m poller.Message) bool { return numberOf(m) == 3 }) {
				return errRefused
			}
			return nil
		}})
		for range 15 {
			s.send(100)
			s.ticks(1)
		}
		equal(s, "delivered", s.succeeded(), 1499)
		s.trickle(90)
		equal(s, "dead letters", bodiesIn(s.dead), []string{"3"})
		equal(s, "delivered in the end", s.succeeded(), s.sent-1)
	})
}

func TestKeptMessagesThatLeftTheQueueAreNotDelivered(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send("A1")
		err := errRefused
		p := f.poller(poller.Route{Handler: func(context.Context, poller.Message) error { return err }})
		equal(f, "kept", f.tick(p, time.Minute).Kept, 1)
		time.Sleep(time.Minute)
		err = nil
		f.fault = func(c pollertest.Call, _ int) pollertest.Fault {
			if c.Action == visibility { // as after a purge
				return pollertest.Fault{Entries: map[int]pollertest.EntryFault{0: {Code: "InvalidParameterValue", SenderFault: true}}}
			}
			return pollertest.Fault{}
		}
		r := f.tick(p, time.Minute)
		equal(f, "received, and the stop reason", []any{r.Received, r.StopReason}, []any{0, "idle"})
	})
}

func TestHungCallsInEverySlotAskForAFreshProcess(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 30)...)
		hang := make(chan struct{})
		defer close(hang)
		p := f.poller(poller.Route{Handler: func(context.Context, poller.Message) error { <-hang; return nil }})
		equal(f, "abandoned", f.tick(p, time.Minute).Abandoned, 10)
		r, err := f.try(p, time.Minute, "{}")
		errorHas(f, err, "every slot is held")
		exit, _ := errors.AsType[messages.InvokeResponse_Error](err)
		equal(f, "stop reason, and whether the runtime ends the process", []any{r.StopReason, exit.ShouldExit}, []any{"unavailable", true})
		runs, _ := f.metric("TargetUnavailable")
		between(f, "runs that the metric shows", runs, 1, 2)
	})
}

func TestHangingTargetStopsTheRoute(t *testing.T) {
	inBubble(t, redriveAfter(3, standard), func(f *fixture) {
		f.send(numbered("A", 1000)...)
		p := f.poller(poller.Route{HandlerTimeout: 2 * time.Second, Handler: func(ctx context.Context, _ poller.Message) error {
			<-ctx.Done()
			return poller.Unavailable(ctx.Err())
		}})
		r := f.tick(p, time.Minute)
		equal(f, "stop", r.StopReason, "unavailable")
		between(f, "received", r.Received, 0, 40)
		for range 4 {
			f.tick(p, time.Minute)
		}
		equal(f, "dead-lettered after 5 ticks", len(f.dead.Messages()), 0)
	})
}

func TestMessagesThatAreAlwaysRefusedDoNotTakeEveryProbe(t *testing.T) {
	inBubble(t, fifo, func(f *fixture) {
		for i := range 20 {
			f.queue.SendGroup(fmt.Sprint("bad", i), "bad")
		}
		f.send("good")
		p := f.poller(poller.Route{BatchSize: 1, Handler: failing(poller.Unavailable(errors.New("403")), "bad")})
		for range 120 {
			next := time.Now().Add(time.Minute)
			f.tick(p, 55*time.Second)
			time.Sleep(time.Until(next))
		}
		equal(f, "handled", f.handled("good"), []string{"good"})
	})
}
