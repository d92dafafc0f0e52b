package pollertest_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/pollertest"
)

func (f fixture) sendFor(tenant string, n int) {
	for range n {
		f.q.SendGroup(tenant, tenant)
	}
}

func TestFairQueueServesQuietTenantsFirst(t *testing.T) {
	for _, shuffle := range []uint64{0, 1} {
		f := setUp(t, pollertest.Config{}, pollertest.QueueConfig{Name: "orders", Fair: true, Shuffle: shuffle})
		f.sendFor("noisy", 100)
		for range 3 {
			f.receive(10, 0)
		}
		f.sendFor("quiet", 2)
		check(t, "with quiet messages", bodies(f.receive(10, 0)), []string{"quiet", "quiet"})
		check(t, "with none", bodies(f.receive(10, 0)), slices.Repeat([]string{"noisy"}, 10))
	}
}

func TestTenantIsQuietAgainAfterOthersHaveHadTheirTurn(t *testing.T) {
	f := setUp(t, pollertest.Config{}, pollertest.QueueConfig{Name: "orders", Fair: true})
	f.sendFor("noisy", 31)
	for i := range 400 {
		f.sendFor(fmt.Sprint(i), 1)
	}
	var order []string
	for range 431 {
		order = append(order, bodies(f.receive(1, 0))...)
	}
	check(t, "others before its last message", slices.Index(order[30:], "noisy"), 271)
}

func TestOnlyAShallowQueueGivesShortAndEmptyAnswers(t *testing.T) {
	f := setUp(t, pollertest.Config{}, pollertest.QueueConfig{Name: "orders", Shallow: 7000, FalselyEmpty: 0.1})
	f.sendFor("a", 7500)
	for range 51 {
		check(t, "from a deep queue", len(f.receive(10, 0)), 10)
	}
	var sizes [11]int
	for range 1000 {
		sizes[len(f.receive(10, 0))]++
	}
	if slices.Min(sizes[:]) < 60 || slices.Max(sizes[:]) > 130 {
		t.Errorf("answers of 0 to 10 messages: %v, want about 90 of each", sizes)
	}
}

func TestDepthLags(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := setUp(t, pollertest.Config{}, pollertest.QueueConfig{Name: "orders", VisibilityTimeout: time.Hour, DepthLag: time.Minute})
		depthAfter := func(wait time.Duration) string {
			time.Sleep(wait)
			out, err := f.GetQueueAttributes(t.Context(), &sqs.GetQueueAttributesInput{QueueUrl: f.url, AttributeNames: []types.QueueAttributeName{"All"}})
			must(t, err)
			return out.Attributes["ApproximateNumberOfMessages"] + " and " + out.Attributes["ApproximateNumberOfMessagesNotVisible"]
		}
		f.sendFor("a", 5)
		check(t, "20 s after the sends", depthAfter(20*time.Second), "0 and 0")
		f.receive(2, 0)
		check(t, "a minute after them", depthAfter(40*time.Second), "5 and 0")
		check(t, "a minute after the receive", depthAfter(20*time.Second), "3 and 2")
	})
}

func TestShareOfEmptyAnswersNeedsAShallowQueue(t *testing.T) {
	defer func() {
		check(t, "panic", fmt.Sprint(recover()), `pollertest: queue "orders": FalselyEmpty must be from 0 to 1, and needs Shallow`)
	}()
	pollertest.New(pollertest.Config{}).AddQueue(pollertest.QueueConfig{Name: "orders", FalselyEmpty: 0.1})
}
