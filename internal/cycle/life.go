package cycle

import (
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/retry"
)

// A life is a message's receive count and its dates, on the local wall clock.
type life struct {
	receives            int
	sent, firstReceived time.Time
	expires             time.Time // zero if that is unknown
}

// lifeOf takes a message that is not resolved. ahead is how far SQS's clock is ahead of ours.
func lifeOf(m *message, attrs queue.Info, ahead time.Duration) life {
	l := life{receives: m.receives, firstReceived: m.lane.received.Round(0)}
	first, ok := timestamp(m.raw, "ApproximateFirstReceiveTimestamp")
	if ok && m.receives > 1 {
		l.firstReceived = first.Add(-ahead)
	}
	l.sent = l.firstReceived
	if sent, known := timestamp(m.raw, "SentTimestamp"); ok && known {
		if l.sent = l.firstReceived.Add(sent.Sub(first)); attrs.Retention > 0 {
			l.expires = l.sent.Add(attrs.Retention)
		}
	}
	return l
}

func (l life) at(now time.Time) retry.Message {
	m := retry.Message{Receives: l.receives, Age: max(now.Sub(l.firstReceived), 0)}
	if !l.expires.IsZero() {
		m.Left = max(l.expires.Sub(now), 1)
	}
	return m
}

// firstWait is how long a message had waited, if this is its first receive.
func firstWait(m *types.Message) (time.Duration, bool) {
	sent, okSent := timestamp(m, "SentTimestamp")
	received, ok := timestamp(m, "ApproximateFirstReceiveTimestamp")
	return received.Sub(sent), ok && okSent && m.Attributes["ApproximateReceiveCount"] == "1"
}

func timestamp(m *types.Message, name string) (time.Time, bool) {
	ms, err := strconv.ParseInt(m.Attributes[name], 10, 64)
	return time.UnixMilli(ms), err == nil
}
