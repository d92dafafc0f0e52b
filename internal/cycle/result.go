package cycle

import (
	"cmp"
	"errors"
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

// Health is how a route's target is doing.
type Health string

// The states of health, spelt as the log has them.
const (
	Healthy    Health = "healthy"
	Throttling Health = "throttling"
	Down       Health = "down"
)

// ErrStuck ends a run that can start no call until the process is replaced.
var ErrStuck = errors.New("every slot is held by a handler call that ignores its context")

// Result is what one run did.
type Result struct {
	StopReason StopReason
	// Err is why the route could not go on. LastError also covers handlers.
	Err       error
	LastError string

	Cycles, Received                                 int
	Succeeded, Failed, Rejected, Released, Abandoned int
	Deleted, DeleteFailed                            int
	// Refusals counts calls. Resumed is part of Received, and Kept of Failed, Released and Abandoned.
	Refusals, Resumed, Kept int
	// Unmatched is part of Succeeded, or if they are rejected, of Rejected and Failed.
	Unmatched int
	// Health, Status and LearnedRate, in messages a second, are as they stand now.
	Health      Health
	LearnedRate float64
	Status      Status
	Helpers     int
	Requests    queue.Requests

	// GroupLatency and BufferTime are in milliseconds, BatchFill in entries.
	GroupLatency, BufferTime, BatchFill Samples
	// CallTime, and MessageAge at a message's success, are in milliseconds. Only an endless run keeps them.
	CallTime, MessageAge Samples
	// Flushes counts delete batches by what set them off.
	Flushes struct{ CycleEnd, Linger, Final, Retry int }

	batchEntries, batchCalls int
}

// Add takes in the figures of a later stretch of time, except the samples.
func (r *Result) Add(next *Result) {
	for i, n := range next.counts() {
		*r.counts()[i] += *n
	}
	r.LastError, r.Health, r.LearnedRate = cmp.Or(next.LastError, r.LastError), next.Health, next.LearnedRate
	r.Status = next.Status
}

// AddSamples takes in another result's samples.
func (r *Result) AddSamples(next *Result) {
	for i, samples := range next.samples() {
		r.samples()[i].merge(*samples)
	}
}

func (r *Result) counts() []*int {
	return []*int{
		&r.Cycles, &r.Received, &r.Succeeded, &r.Failed, &r.Rejected, &r.Released, &r.Abandoned,
		&r.Deleted, &r.DeleteFailed, &r.Refusals, &r.Resumed, &r.Kept, &r.Unmatched, &r.Helpers,
		&r.Requests.Receive, &r.Requests.Delete, &r.Requests.Visibility, &r.Requests.Other,
		&r.Flushes.CycleEnd, &r.Flushes.Linger, &r.Flushes.Final, &r.Flushes.Retry, &r.batchEntries, &r.batchCalls,
	}
}

func (r *Result) samples() []*Samples {
	return []*Samples{&r.GroupLatency, &r.BufferTime, &r.BatchFill, &r.CallTime, &r.MessageAge}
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

func (s *Samples) merge(more Samples) {
	if *s == nil && len(more) > 0 {
		*s = Samples{}
	}
	for value, n := range more {
		(*s)[value] += n
	}
}

// addMillis rounds to whole milliseconds and three significant digits, so that memory stays
// bounded however long the run.
func (s *Samples) addMillis(d time.Duration) {
	ms, unit := float64(d)/float64(time.Millisecond), 1.0
	for ms >= 1000*unit {
		unit *= 10
	}
	s.add(math.Round(ms/unit) * unit)
}
