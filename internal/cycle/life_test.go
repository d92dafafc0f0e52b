package cycle

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/retry"
)

func TestLifeIsOnTheLocalClock(t *testing.T) {
	const h = time.Hour
	// By SQS's clock, a message was sent an hour before its first receive.
	firstReceived := func(d time.Duration) []types.Message { return stamped(raws("A1"), at(d-h), at(d)) }
	for name, tc := range map[string]struct {
		messages         []types.Message
		receives         int
		retention, ahead time.Duration
		age, left        time.Duration
	}{
		"a first receive":                 {firstReceived(0), 1, 24 * h, 0, 0, 23 * h},
		"whatever SQS's clock says of it": {firstReceived(-5 * h), 1, 24 * h, 0, 0, 23 * h},
		"a later receive":                 {firstReceived(-2 * h), 2, 24 * h, 0, 2 * h, 21 * h},
		"SQS's clock is ahead":            {firstReceived(3 * h), 2, 24 * h, 5 * h, 2 * h, 21 * h},
		"SQS's clock is behind":           {firstReceived(-7 * h), 2, 24 * h, -5 * h, 2 * h, 21 * h},
		"ahead, and nobody has noticed":   {firstReceived(time.Second), 2, 0, 0, 0, 0},
		"the retention is unknown":        {firstReceived(-2 * h), 2, 0, 0, 2 * h, 0},
		"the times are unknown":           {raws("A1"), 2, 24 * h, 0, 0, 0},
		"expired, which is not unknown":   {firstReceived(-30 * h), 2, 24 * h, 0, 30 * h, 1},
	} {
		m := &cycleOf(false, tc.messages).messages[0]
		m.receives, m.lane.received = tc.receives, t0
		got := lifeOf(m, queue.Info{Retention: tc.retention}, tc.ahead).at(t0)
		equal(t, name, got, retry.Message{Receives: tc.receives, Age: tc.age, Left: tc.left})
	}
}
