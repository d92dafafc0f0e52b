package pollertest_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/poller/poller/pollertest"
)

// deliveryOrder sends 1,000 messages, whose bodies sort by age, and receives them all.
func deliveryOrder(t *testing.T, queue pollertest.QueueConfig) []string {
	f := setUp(t, pollertest.Config{}, queue)
	for i := range 1000 {
		body := fmt.Sprintf("%04d", i)
		f.q.SendGroup(body, body)
	}
	var order []string
	for range 100 {
		order = append(order, bodies(f.receive(10, 0))...)
	}
	check(t, "distinct messages", len(slices.Compact(slices.Sorted(slices.Values(order)))), 1000)
	check(t, "left visible", bodies(f.receive(10, 0)), nil)
	return order
}

func TestShuffleSamplesTheWholeQueue(t *testing.T) {
	order := deliveryOrder(t, pollertest.QueueConfig{Name: "orders", Shuffle: 1})
	newer := 0
	for _, body := range order[:200] {
		if body >= "0500" {
			newer++
		}
	}
	if newer < 80 || newer > 120 {
		t.Errorf("%d of the first 200 came from the newer half, want about 100", newer)
	}
}

func TestShuffleFollowsItsSeed(t *testing.T) {
	order := func(seed uint64) []string {
		return deliveryOrder(t, pollertest.QueueConfig{Name: "orders", Shuffle: seed})
	}
	check(t, "the same seed again", order(1), order(1))
	check(t, "another seed gives the same order", slices.Equal(order(1), order(2)), false)
	check(t, "no seed is oldest first", slices.IsSorted(order(0)), true)
}

func TestFIFOQueueIgnoresShuffle(t *testing.T) {
	order := deliveryOrder(t, pollertest.QueueConfig{Name: "orders.fifo", Shuffle: 1})
	check(t, "oldest first", slices.IsSorted(order), true)
}
