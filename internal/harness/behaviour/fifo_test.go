package behaviour

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

// ticks makes cold runs until the queue is empty, each after any backoff has passed.
func (f *fixture) ticks(route poller.Route) {
	f.Helper()
	for n := 0; f.queue.Len() > 0; n++ {
		if n == 20 {
			f.Fatalf("still in the queue: %v", bodiesIn(f.queue))
		}
		f.drain(route)
		time.Sleep(20 * time.Minute)
	}
}

// batched makes a batch handler that wrongly goes on after a failure.
func (f *fixture) batched(handler poller.Handler) poller.BatchHandler {
	return func(ctx context.Context, msgs []poller.Message) error {
		failures := poller.Failures{}
		for _, m := range msgs {
			f.record(m)
			failures[m.ID] = handler(ctx, m)
		}
		return failures
	}
}

func TestFailureHoldsBackOnlyItsFollowers(t *testing.T) {
	inBubble(t, fifo, func(f *fixture) {
		f.send("A1", "A2", "A3", "B1", "B2")
		r := f.drain(poller.Route{Handler: failing(errBoom, "A2")})
		equal(f, "failed and released", []int{r.Failed, r.Released}, []int{1, 1})
		left := f.queue.Messages()
		equal(f, "left", bodiesIn(f.queue), []string{"A2", "A3"})
		equal(f, "the follower's return", left[1].VisibleAt, left[0].VisibleAt)
		f.ticks(poller.Route{})
		equal(f, "handled", f.handled("A"), []string{"A1", "A2", "A2", "A3"})
	})
}

func TestFollowerIsKeptWhateverABatchHandlerReports(t *testing.T) {
	inBubble(t, fifo, func(f *fixture) {
		f.send("A1", "A2", "A3", "B1", "B2")
		f.drain(poller.Route{BatchHandler: f.batched(failing(errBoom, "A2"))})
		equal(f, "left", bodiesIn(f.queue), []string{"A2", "A3"})
	})
}

func TestOnlyThePoisonIsDeadLettered(t *testing.T) {
	inBubble(t, redriveAfter(3, fifo), func(f *fixture) {
		f.send(numbered("A", 5)...)
		f.ticks(poller.Route{Handler: failing(errBoom, "A1")})
		equal(f, "handled", f.handled(""), []string{"A1", "A1", "A1", "A2", "A3", "A4", "A5"})
		equal(f, "dead letters", bodiesIn(f.dead), []string{"A1"})
	})
	inBubble(t, redriveAfter(3, fifo), func(f *fixture) {
		f.send(numbered("A", 5)...)
		f.ticks(poller.Route{BatchHandler: f.batched(failing(errBoom, "A1"))})
		equal(f, "the fresh call", f.handled("")[15:], []string{"A2", "A3", "A4", "A5"})
		equal(f, "dead letters", bodiesIn(f.dead), []string{"A1"})
	})
}

func TestSparedFollowerIsRetriedInPlace(t *testing.T) {
	inBubble(t, redriveAfter(3, fifo), func(f *fixture) {
		f.send(numbered("A", 4)...)
		f.ticks(poller.Route{Handler: func(_ context.Context, m poller.Message) error {
			if m.Body == "A1" || m.Body == "A3" || m.Body == "A2" && len(f.handled("A2")) == 1 {
				return errBoom
			}
			return nil
		}})
		equal(f, "handled", f.handled(""), []string{"A1", "A1", "A1", "A2", "A2", "A3", "A3", "A3", "A4"})
		equal(f, "dead letters", bodiesIn(f.dead), []string{"A1", "A3"})
	})
}

func TestHeadIsNotSkippedOnAStaleRedrivePolicy(t *testing.T) {
	inBubble(t, redriveAfter(1, fifo), func(f *fixture) {
		f.send("A1", "A2")
		f.drain(poller.Route{Handler: func(ctx context.Context, _ poller.Message) error {
			_, err := f.server.SetQueueAttributes(ctx, &sqs.SetQueueAttributesInput{QueueUrl: aws.String(f.queue.URL()), Attributes: map[string]string{"RedrivePolicy": ""}})
			equal(f, "error", err, nil)
			return errBoom
		}})
		equal(f, "handled", f.handled(""), []string{"A1"})
	})
}

func TestHeadThatWasCancelledIsNotSkippedAndTheLossIsLogged(t *testing.T) {
	inBubble(t, redriveAfter(1, fifo), func(f *fixture) {
		f.send("A1", "A2")
		f.drain(poller.Route{HandlerTimeout: time.Second, Handler: takes(time.Hour)})
		equal(f, "handled", f.handled(""), []string{"A1"})
		errorHas(f, errors.New(f.logs.String()), "untried message on its last receive")
	})
}

func TestGroupDoesNotWaitOutAPollThatSleepsThroughItsUnlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, pollertest.Config{Latency: latency, SleepThroughUnlock: true}, fifo)
		f.send(numbered("A", 30)...)
		f.drain(poller.Route{WaitTime: 20 * time.Second, Handler: takes(10 * time.Millisecond)})
		equal(f, "handled", f.handled(""), numbered("A", 30))
		between(f, "time to the last call", f.starts[29].at.Sub(f.starts[0].at), 0, 500*time.Millisecond)
	})
}

func TestHeadsThatFailTheirLastReceiveShareALookup(t *testing.T) {
	inBubble(t, redriveAfter(1, fifo), func(f *fixture) {
		f.send("A1", "B1", "C1", "D1", "E1", "A2", "B2", "C2", "D2", "E2")
		r := f.drain(poller.Route{Handler: failing(errBoom, "A1", "B1", "C1", "D1", "E1")})
		equal(f, "followers delivered", r.Succeeded, 5)
		between(f, "lookups, beside the first and one for the depth", r.Requests.Other-2, 1, 2)
	})
}

func TestGroupsRunSideBySide(t *testing.T) {
	inBubble(t, fifo, func(f *fixture) {
		f.send(numbered("ABCDEFGHIJ", 10)...)
		f.drain(poller.Route{Handler: takes(time.Second)})
		// All but four groups wait half a second, in case the first calls are refused.
		between(f, "time to the last call", f.starts[99].at.Sub(f.starts[0].at), 9*time.Second, 9700*time.Millisecond)
	})
}

func TestLostReceiveIsRecoveredByItsAttemptID(t *testing.T) {
	inBubble(t, fifo, func(f *fixture) {
		f.send("A1", "A2")
		f.failFirst(1, receive, pollertest.Fault{LoseReply: true})
		equal(f, "succeeded", f.drain(poller.Route{}).Succeeded, 2)
		polls := f.callsTo(receive)
		equal(f, "replayed", []bool{polls[1].Replayed, polls[2].AttemptID == polls[0].AttemptID}, []bool{true, false})
	})
}

func TestGroupStopsWhenItsLeaseIsLost(t *testing.T) {
	inBubble(t, hiddenFor(3*time.Second, fifo), func(f *fixture) {
		f.send(numbered("A", 5)...)
		f.failFirst(1000, visibility, pollertest.Fault{Status: 500})
		r := f.drain(poller.Route{MaxMessages: 5, Handler: takes(2 * time.Second)})
		equal(f, "handled", f.handled(""), []string{"A1", "A2"})
		equal(f, "released and undeleted", []int{r.Released, r.DeleteFailed}, []int{3, 2})
	})
}

func TestExpiredHandleIsCountedAndTheWorkGoesOn(t *testing.T) {
	inBubble(t, hiddenFor(2*time.Second, fifo), func(f *fixture) {
		f.send("A1", "B1", "C1")
		f.fault = func(c pollertest.Call, n int) pollertest.Fault {
			switch {
			case c.Action == visibility:
				return pollertest.Fault{Status: 500}
			case c.Action == deleteBatch && n == 1:
				return pollertest.Fault{Delay: 3 * time.Second}
			}
			return pollertest.Fault{}
		}
		p := f.poller(poller.Route{BatchSize: 1, ParallelCycles: 1})
		r := f.tick(p, time.Minute)
		equal(f, "deleted and undeleted", []int{r.Deleted, r.DeleteFailed}, []int{3, 1})
		f.send("A2")
		equal(f, "deleted in the next run", f.tick(p, time.Minute).Deleted, 1)
	})
}

func TestEachFIFOMessageIsHandledOnceThoughDeletesFail(t *testing.T) {
	for seed := range uint64(20) {
		inBubble(t, fifo, func(f *fixture) {
			const groups = "ABCDEFGHIJ"
			f.send(numbered(groups, 100)...)
			f.fault = func(c pollertest.Call, n int) (fault pollertest.Fault) {
				if c.Action != deleteBatch {
					return fault
				}
				random := seeded(seed, n)
				if random.IntN(5) == 0 {
					return pollertest.Fault{Status: 500}
				}
				fault.Entries = map[int]pollertest.EntryFault{}
				for i := range c.Entries {
					if random.IntN(10) == 0 {
						fault.Entries[i] = pollertest.EntryFault{}
					}
				}
				return fault
			}
			r := f.drain(poller.Route{Handler: takes(5 * time.Millisecond)})
			equal(f, "left", f.queue.Len(), 0)
			between(f, "delete calls", r.Requests.Delete, 150, 400)
			for group := range strings.SplitSeq(groups, "") {
				if !slices.Equal(f.handled(group), numbered(group, 100)) {
					f.Errorf("seed %d: group %s ran as %v", seed, group, f.handled(group))
				}
			}
		})
	}
}
