package behaviour

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
	"weak"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

// shortBatches cuts each receive to n messages, as SQS may on a deep queue too.
func shortBatches(n int) func(pollertest.Call, int) pollertest.Fault {
	return func(c pollertest.Call, _ int) pollertest.Fault {
		if c.Action == receive {
			return pollertest.Fault{Limit: n}
		}
		return pollertest.Fault{}
	}
}

func TestDeepQueueIsNotTakenForATrickle(t *testing.T) {
	handled := func(short, slow float64) (n int) {
		inBubble(t, standard, func(f *fixture) {
			f.send(numbered("A", 13000)...)
			f.fault = func(c pollertest.Call, nth int) (fault pollertest.Fault) {
				random := seeded(7, nth)
				if c.Action == receive && random.Float64() < short {
					fault.Limit = 3 + random.IntN(7)
				}
				if c.Action == receive && random.Float64() < slow {
					fault.Delay = 40 * time.Millisecond
				}
				return fault
			}
			n = f.drain(poller.Route{Handler: takes(50 * time.Millisecond)}).Succeeded
		})
		return n
	}
	plain := handled(0, 0)
	between(t, "handled, of the 11,800 that the slots allow", plain, 11000, 11800)
	between(t, "handled with short and slow answers", handled(0.5, 0.03), plain*9/10, 11800)
}

func TestShortBatchesStillAddPolls(t *testing.T) {
	got := map[int]int{}
	for _, limit := range []int{10, 9} {
		inBubble(t, standard, func(f *fixture) {
			f.send(numbered("A", 20000)...)
			f.fault = shortBatches(limit)
			got[limit] = f.tick(f.poller(poller.Route{Concurrency: 200, Handler: takes(50 * time.Millisecond)}), 5*time.Second).Succeeded
		})
	}
	between(t, "with full batches, of the 16,000 that the slots allow", got[10], 14000, 16000)
	between(t, "with batches of 9", got[9], got[10]*8/10, 16000)
}

func TestFalseEmptyDoesNotEndARunThatKnowsTheDepth(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 5000)...)
		f.fault = func(c pollertest.Call, n int) pollertest.Fault {
			return pollertest.Fault{Empty: c.Action == receive && n == 5}
		}
		r := f.drain(poller.Route{Handler: takes(50 * time.Millisecond)})
		equal(f, "succeeded, with stop reason "+r.StopReason, r.Succeeded, 5000)
	})
}

// freshBodies swaps each body "big" for 1 MiB that only the poller refers to.
type freshBodies struct {
	poller.SQSClient
	mu     sync.Mutex
	bodies []weak.Pointer[string]
}

func (c *freshBodies) ReceiveMessage(ctx context.Context, in *sqs.ReceiveMessageInput, o ...func(*sqs.Options)) (*sqs.ReceiveMessageOutput, error) {
	out, err := c.SQSClient.ReceiveMessage(ctx, in, o...)
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		for i, m := range out.Messages {
			if *m.Body == "big" {
				out.Messages[i].Body = new(strings.Repeat("x", 1<<20))
				c.bodies = append(c.bodies, weak.Make(out.Messages[i].Body))
			}
		}
	}
	return out, err
}

func TestIdleWorkersHoldNoBodies(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 1000)...)
		for range 400 {
			f.send("big")
		}
		client := &freshBodies{SQSClient: f.server}
		cfg := f.config(poller.Route{Concurrency: 300, IdleTimeout: 20 * time.Second})
		cfg.Routes[0].Handler = takes(500 * time.Millisecond)
		cfg.SQS, cfg.MaxHeldBytes = client, 32<<20
		var wg sync.WaitGroup
		wg.Go(func() {
			for f.queue.Len() > 0 {
				time.Sleep(500 * time.Millisecond)
			}
			runtime.GC()
			runtime.GC()
			live := 0
			client.mu.Lock()
			defer client.mu.Unlock()
			for _, b := range client.bodies {
				if b.Value() != nil {
					live++
				}
			}
			equal(f, "big bodies received", len(client.bodies), 400)
			between(f, "MiB of deleted bodies still live, budget 32", live, 0, 10)
		})
		f.tick(f.build(cfg), time.Minute)
		wg.Wait()
	})
}
