package cycle

import (
	"math"
	"time"

	"github.com/poller/poller/internal/queue"
)

// A StopReason says why a run received no more.
type StopReason string

// The stop reasons, spelt as the report has them.
const (
	StopIdle        StopReason = "idle"
	StopDeadline    StopReason = "deadline"
	StopMaxMessages StopReason = "max-messages"
	StopMaxDuration StopReason = "max-duration"
	StopInactive    StopReason = "inactive"
	StopUnavailable StopReason = "unavailable"
	StopCanceled    StopReason = "canceled"
	StopError       StopReason = "error"
)

// Result is what one run did.
type Result struct {
	StopReason StopReason
	// Err is why the route could not go on. LastError also covers handlers.
	Err       error
	LastError string

	Cycles, Received                                 int
	Succeeded, Failed, Rejected, Released, Abandoned int
	Deleted, DeleteFailed                            int
	Helpers                                          int
	Requests                                         queue.Requests

	// GroupLatency and BufferTime are in milliseconds, BatchFill in entries.
	GroupLatency, BufferTime, BatchFill Samples
	// Flushes counts delete batches by what set them off.
	Flushes struct{ CycleEnd, Linger, Final, Retry int }

	batchEntries, batchCalls int
}

// RequestsSaved is the entries accepted in batches, minus the number of batches.
func (r *Result) RequestsSaved() int { return max(r.batchEntries-r.batchCalls, 0) }

// Samples counts how often each value was seen.
type Samples map[float64]int

func (s *Samples) add(value float64) {
	if *s == nil {
		*s = Samples{}
	}
	(*s)[value]++
}

// addMillis keeps whole milliseconds and three digits, so that memory stays
// bounded however long the run.
func (s *Samples) addMillis(d time.Duration) {
	ms, unit := float64(d)/float64(time.Millisecond), 1.0
	for ms >= 1000*unit {
		unit *= 10
	}
	s.add(math.Round(ms/unit) * unit)
}
