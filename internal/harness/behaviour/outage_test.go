package behaviour

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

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

func TestOutageIsProbedAndDeadLettersNothing(t *testing.T) {
	inBubble(t, redriveAfter(5, standard), func(f *fixture) {
		f.send(numbered("A", 200)...)
		err := poller.Unavailable(errBoom)
		p := f.poller(poller.Route{Handler: func(context.Context, poller.Message) error { return err }})
		for _, most := range []int{40, 1, 1} {
			r := f.tick(p, time.Minute)
			equal(f, "stop reason", r.StopReason, "unavailable")
			between(f, "received", r.Received, 1, most)
			time.Sleep(time.Minute)
		}
		err = nil
		equal(f, "succeeded", f.tick(p, time.Minute).Succeeded, 200)
		equal(f, "dead letters", f.dead.Len(), 0)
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
