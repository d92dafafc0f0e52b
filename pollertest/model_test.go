package pollertest_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/pollertest"
)

// expectedBatch states FIFO's rule the slow way: groups in the order of their
// heads, each up to its first hidden message.
func expectedBatch(queue []pollertest.Message, limit int) []string {
	var batch, done []string
	for _, head := range queue {
		if slices.Contains(done, head.Group) {
			continue
		}
		done = append(done, head.Group)
		for _, m := range queue {
			if m.Group != head.Group {
				continue
			}
			if m.Hidden || len(batch) == limit {
				break
			}
			batch = append(batch, m.Body)
		}
	}
	return batch
}

func TestFIFOFollowsItsRuleThroughRandomHistories(t *testing.T) {
	for seed := range uint64(50) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			f := setUp(t, pollertest.Config{}, pollertest.QueueConfig{Name: "orders.fifo", VisibilityTimeout: 5 * time.Second, Retention: time.Minute})
			var held []types.Message
			for step := range 400 {
				switch action := random.IntN(7); {
				case action < 2:
					f.send(string(rune('a'+random.IntN(4))) + strconv.Itoa(step))
				case action == 2:
					time.Sleep(2 * time.Second)
				case action == 3 || len(held) == 0:
					limit := 1 + random.Int32N(10)
					want, got := expectedBatch(f.q.Messages(), int(limit)), f.receive(limit, 0)
					if !slices.Equal(bodies(got), want) {
						t.Fatalf("seed %d, step %d: received %v, want %v", seed, step, bodies(got), want)
					}
					held = append(held[max(0, len(held)-5):], got...)
				case action == 4:
					_ = f.change(held[random.IntN(len(held))], random.Int32N(3)*4) // stale handles are meant to fail
				default:
					f.delete(held[random.IntN(len(held))])
				}
			}
		})
	}
}
