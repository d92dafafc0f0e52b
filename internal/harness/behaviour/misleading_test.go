package behaviour

import (
	"testing"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

func TestNewMessageDrawnFromABurstDoesNotEndTheTick(t *testing.T) {
	onSchedule(t, []queueKind{shuffled}, 3, func(s *schedule) {
		s.fault = func(c pollertest.Call) pollertest.Fault { return shortBatches(1)(c, 0) }
		s.start(poller.Route{Handler: takes(callTime)})
		s.send(500)
		time.AfterFunc(time.Second, func() { s.send(5) })
		s.ticks(1)
		equal(s, "delivered", s.succeeded(), 505)
	})
}

func TestMaxDelayFillsBatchesThoughShortAnswersMislead(t *testing.T) {
	t.Parallel()
	onSchedule(t, []queueKind{oldestFirst}, 3, func(s *schedule) {
		cut := oneIn(20)
		s.fault = func(c pollertest.Call) pollertest.Fault {
			if c.Action == receive && cut() {
				return pollertest.Fault{Limit: 5}
			}
			return pollertest.Fault{}
		}
		s.start(poller.Route{MaxDelay: 10 * time.Second, Handler: takes(callTime)})
		s.live(1_000_000, 10)
		measured(s, "requests a message", s.requestsAMessage(), 0.2, 0.23) // the short answers themselves cost 0.01
		measured(s, "99th percentile wait", s.wait99(), 0, 10*time.Second)
	})
}
