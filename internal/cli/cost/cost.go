// Package cost estimates the monthly bill of one route on Lambda.
package cost

import (
	"math"
	"time"
)

// Days is the length of a month's bill.
const Days = 30

const (
	day = 24 * time.Hour
	// chunkBytes of a call's payload are billed as one request.
	chunkBytes = 64 << 10
	// attributesAge is how long a warm function trusts a queue's attributes.
	attributesAge = 5 * time.Minute
)

// A Workload is a route's traffic and settings. Each tick finds its share of
// the day's messages waiting, and none of them fails.
type Workload struct {
	MessagesPerDay float64
	MessageBytes   int
	FIFO           bool
	HandlerTime    time.Duration // for one message
	RoundTrip      time.Duration // of a request to AWS
	MemoryMB       int

	Concurrency int
	BatchSize   int
	WaitTime    time.Duration
	Interval    time.Duration // between ticks
	Metrics     string        // cloudwatch, emf or off
}

// Usage is what a workload uses in a day.
type Usage struct {
	Receives float64 `json:"receives"`
	// ExtraChunks are billed as requests, for receives of over 64 KB.
	ExtraChunks    float64 `json:"extraChunks"`
	Deletes        float64 `json:"deletes"`
	AttributeReads float64 `json:"attributeReads"`
	Invocations    float64 `json:"invocations"`
	LambdaSeconds  float64 `json:"lambdaSeconds"`
	MetricCalls    float64 `json:"metricCalls"`
	// Metrics is how many are published, prorated by the hours that have data.
	Metrics float64 `json:"metrics"`
}

// Daily estimates a day's usage, with a delete request for each message or for each cycle.
func Daily(w Workload, singleDeletes bool) Usage {
	ticks := float64(day) / float64(w.Interval)
	// Ticks get whole messages: some get one more than the others.
	fewer, shareWithMore := math.Modf(w.MessagesPerDay / ticks)
	turn := w.HandlerTime // for which a message holds a worker
	if singleDeletes {
		turn += w.RoundTrip
	}
	u := Usage{Invocations: ticks}
	var busyTicks float64
	for _, kind := range []struct{ messages, ticks float64 }{
		{fewer, ticks * (1 - shareWithMore)},
		{fewer + 1, ticks * shareWithMore},
	} {
		cycles := math.Ceil(kind.messages / float64(w.BatchSize))
		u.Receives += kind.ticks * (cycles + w.emptyPolls(kind.messages, turn))
		u.ExtraChunks += kind.ticks * (w.chunks(kind.messages) - cycles)
		u.LambdaSeconds += kind.ticks * w.runTime(kind.messages, turn)
		if singleDeletes {
			u.Deletes += kind.ticks * kind.messages
		} else {
			u.Deletes += kind.ticks * cycles
		}
		if kind.messages > 0 {
			busyTicks += kind.ticks
		}
	}
	if busyTicks == 0 {
		return u
	}
	u.AttributeReads = busyTicks / math.Ceil(busyTicks*float64(attributesAge)/float64(day))
	if w.Metrics == "cloudwatch" {
		u.MetricCalls = busyTicks
	}
	u.LambdaSeconds += (u.AttributeReads + u.MetricCalls) * w.RoundTrip.Seconds()
	u.Metrics = w.metricNames() * min(busyTicks/24, 1)
	return u
}

// emptyPolls is how many polls of a run bring nothing: the one that ends it, and
// those that were fetching ahead for fast handlers when the queue ran out.
func (w Workload) emptyPolls(messages float64, turn time.Duration) float64 {
	size := float64(w.BatchSize)
	fullBatches, batchesAtOnce := math.Floor(messages/size), float64(w.Concurrency)/size
	ahead := math.Round(1.5 * batchesAtOnce * w.RoundTrip.Seconds() / max(turn, time.Microsecond).Seconds())
	polls := 1 + min(ahead, fullBatches, math.Ceil(batchesAtOnce)-1+min(math.Floor(fullBatches/16), 32))
	if w.FIFO && messages > 0 {
		polls++ // only a poll made after the last delete shows that no group has more
	}
	return polls
}

// chunks is how many requests the receives of so many messages are billed as.
func (w Workload) chunks(messages float64) float64 {
	billed := func(batch float64) float64 { return math.Ceil(batch * float64(w.MessageBytes) / chunkBytes) }
	size := float64(w.BatchSize)
	return math.Floor(messages/size)*billed(size) + billed(math.Mod(messages, size))
}

// runTime is in seconds. Receives and batch deletes overlap the handlers.
func (w Workload) runTime(messages float64, turn time.Duration) float64 {
	trip, lastPoll := w.RoundTrip.Seconds(), (w.WaitTime + w.RoundTrip).Seconds()
	if messages == 0 {
		return lastPoll
	}
	lastDelete := trip + math.Ceil(messages/float64(w.Concurrency))*turn.Seconds() + trip
	if w.FIFO {
		return lastDelete + lastPoll
	}
	// The last poll starts with the last calls.
	return max(lastDelete, lastDelete-trip-turn.Seconds()+lastPoll)
}

func (w Workload) metricNames() float64 {
	switch {
	case w.Metrics == "off":
		return 0
	case w.FIFO:
		return 3
	}
	return 2 // a standard queue has no FifoGroupLatency
}

// SQSRequests is how many requests SQS bills.
func (u Usage) SQSRequests() float64 {
	return u.Receives + u.ExtraChunks + u.Deletes + u.AttributeReads
}

// RunTime is the length of an average run, in seconds.
func (u Usage) RunTime() float64 { return u.LambdaSeconds / u.Invocations }
