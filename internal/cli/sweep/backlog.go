package sweep

import (
	"slices"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/queue"
)

// A backlog gathers the chosen messages, so that calls are full even if few match.
type backlog struct {
	// A lane is the messages of one FIFO group, or one message of a standard queue.
	lanes [][]poller.Message
	// bytes counts the lanes, and what was taken and is not done.
	bytes int
}

func (b *backlog) add(lane []poller.Message) {
	b.lanes = append(b.lanes, lane)
	b.bytes += size(lane)
}

// take returns the first message of up to n lanes, then the second of each, and
// so on: a send to a FIFO queue holds one message of each group.
func (b *backlog) take(n int) (messages []poller.Message) {
	lanes := b.lanes[:min(n, len(b.lanes))]
	for turn := range queue.MaxBatch {
		for _, lane := range lanes {
			if turn < len(lane) {
				messages = append(messages, lane[turn])
			}
		}
	}
	b.lanes = slices.Delete(b.lanes, 0, len(lanes))
	return messages
}

func (b *backlog) done(messages []poller.Message) { b.bytes -= size(messages) }

func size(messages []poller.Message) (bytes int) {
	for i := range messages {
		bytes += queue.Size(messages[i].Body, messages[i].Attributes)
	}
	return bytes
}
