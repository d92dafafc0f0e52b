package cycle

import (
	"time"

	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/retry"
)

// A life is how far a message has come, on the local wall clock.
type life struct {
	receives      int
	firstReceived time.Time
	expires       time.Time // zero if that is unknown
}

// lifeOf takes a message that is not resolved. ahead is by how much SQS's clock is.
func lifeOf(m *message, attrs queue.Info, ahead time.Duration) life {
	l := life{receives: m.receives, firstReceived: m.lane.received.Round(0)}
	first, ok := timestamp(m.raw, "ApproximateFirstReceiveTimestamp")
	if ok && m.receives > 1 {
		l.firstReceived = first.Add(-ahead)
	}
	if sent, known := timestamp(m.raw, "SentTimestamp"); ok && known && attrs.Retention > 0 {
		l.expires = l.firstReceived.Add(attrs.Retention - first.Sub(sent))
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
