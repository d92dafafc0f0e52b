package cycle

import (
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// maxDrift is how fast two clocks may part: one part in this many.
const maxDrift = 1000

// An sqsClock reads SQS's timestamps in local time, however wrong the local clock
// is. SQS stamps a first receive after the poll for it began, which bounds how far
// ahead its clock can be.
type sqsClock struct {
	ahead time.Duration // at most
	at    time.Time     // when that was so; zero until a message has shown it
}

// observe takes the cycle that a poll brought, and when the poll began.
func (k *sqsClock) observe(started time.Time, c *cycle) {
	for i := range c.messages {
		received, ok := firstReceived(c.messages[i].raw)
		if !ok {
			continue
		}
		ahead := received.Add(time.Millisecond).Sub(started) // its stamps are rounded down
		if !k.at.IsZero() {
			ahead = min(ahead, k.ahead+started.Sub(k.at).Abs()/maxDrift)
		}
		k.ahead, k.at = ahead, started
		return
	}
}

// earliestSent is a local time that a message was not sent before, or zero if none is known.
func (k *sqsClock) earliestSent(m *types.Message) time.Time {
	sent, ok := timestamp(m, "SentTimestamp")
	if !ok || k.at.IsZero() {
		return time.Time{}
	}
	return sent.Add(-k.ahead)
}

// ageOf is how long a message had waited, if this is its first receive.
func ageOf(m *types.Message) (time.Duration, bool) {
	sent, okSent := timestamp(m, "SentTimestamp")
	received, ok := firstReceived(m)
	return received.Sub(sent), ok && okSent
}

func firstReceived(m *types.Message) (time.Time, bool) {
	at, ok := timestamp(m, "ApproximateFirstReceiveTimestamp")
	return at, ok && m.Attributes["ApproximateReceiveCount"] == "1"
}

func timestamp(m *types.Message, name string) (time.Time, bool) {
	ms, err := strconv.ParseInt(m.Attributes[name], 10, 64)
	return time.UnixMilli(ms), err == nil
}
