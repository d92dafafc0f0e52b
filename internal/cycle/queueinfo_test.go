package cycle

import (
	"testing"
	"time"

	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/retry"
)

func TestAttributesAreRefreshedOneAtATime(t *testing.T) {
	var q queueInfo
	q.learn(t0, queue.Info{})
	stale := at(infoLifetime + 1)
	equal(t, "while they are fresh", q.claimRefresh(at(infoLifetime)), false)
	equal(t, "once they are stale", q.claimRefresh(stale), true)
	equal(t, "while one is under way", q.claimRefresh(stale.Add(time.Hour)), false)

	q.refreshed(stale, false)
	equal(t, "known after a failure", q.known(), true)
	equal(t, "soon after a failure", q.claimRefresh(stale.Add(infoRetry-1)), false)
	equal(t, "later", q.claimRefresh(stale.Add(infoRetry)), true)

	q.refreshed(stale, false)
	q.beginRun(retry.Policy{})
	equal(t, "in the next run", q.claimRefresh(stale), true)
}

func TestDepthIsGoodForOneRun(t *testing.T) {
	var q queueInfo
	q.learn(t0, queue.Info{Depth: 500})
	equal(t, "depth", q.depth, 500)
	q.beginRun(retry.Policy{})
	equal(t, "depth in the next run", q.depth, 0)
	q.forget()
	equal(t, "known", q.known(), false)
}

func TestLastReceiveNeedsARedrivePolicy(t *testing.T) {
	var q queueInfo
	equal(t, "with no policy", q.lastReceive(1000), false)
	q.learn(t0, queue.Info{MaxReceives: 3})
	equal(t, "second and third of three", [2]bool{q.lastReceive(2), q.lastReceive(3)}, [2]bool{false, true})
}

func TestPolicyFollowsTheQueuesReceives(t *testing.T) {
	var q queueInfo
	q.beginRun(retry.Policy{For: time.Hour})
	q.learn(t0, queue.Info{MaxReceives: 3})
	equal(t, "policy", q.policy(), retry.Policy{For: time.Hour, MaxReceives: 3})
	q.learn(t0, queue.Info{})
	equal(t, "once the redrive policy is gone", q.policy(), retry.Policy{For: time.Hour})
}

func TestOnlyAClearDifferenceOfClocksCounts(t *testing.T) {
	for date, want := range map[time.Time]time.Duration{{}: 0, at(9 * time.Second): 0, at(time.Minute): time.Minute, at(-time.Minute): -time.Minute} {
		var q queueInfo
		q.learn(t0, queue.Info{Date: date})
		equal(t, "SQS's clock is ahead by", q.ahead, want)
	}
}
