// Package cost estimates the monthly bill of one route on Lambda.
package cost

import (
	"math"
	"time"
)

// Days is the length of a month's bill.
const Days = 30

const day = 24 * time.Hour

// tableRenewal is how often a run that has work writes its entry in the limit table.
const tableRenewal = 4 * time.Second

// A Workload is a route's traffic and settings. Messages arrive at random, at a
// steady mean rate, and none of them fails.
type Workload struct {
	MessagesPerDay float64
	MessageBytes   int
	FIFO           bool
	Groups         int           // of a FIFO queue; 0 for one a message
	HandlerTime    time.Duration // for one message
	RoundTrip      time.Duration // of a request to AWS
	MemoryMB       int

	Concurrency int
	BatchSize   int
	WaitTime    time.Duration // 0 for the default
	MaxDelay    time.Duration // 0 for until the next tick
	Interval    time.Duration // between ticks
	Metrics     string        // cloudwatch, emf or off
	Spacing     time.Duration // between starts under a rate limit; 0 for none
	LimitTable  bool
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
	// The limit table's item is under 1 KB, so a call is one request unit.
	TableWrites float64 `json:"tableWrites"`
	TableReads  float64 `json:"tableReads"`
}

// A Wait is the seconds from a message's send until its receive, oldest first.
type Wait struct {
	Mean    float64 `json:"meanSeconds"`
	Longest float64 `json:"longestSeconds"`
	// Grows says that the runs cannot keep up, so there are no such figures.
	Grows bool `json:"grows"`
}

// Daily estimates a day's usage, with a delete request for each message or for
// each cycle. The same workload always gives the same figures.
func Daily(w Workload, singleDeletes bool) (Usage, Wait) {
	m := newModel(w, singleDeletes)
	played := m.play()
	ticks := float64(day) / float64(w.Interval)
	scale := ticks / played
	u := Usage{
		Receives:      (m.batches + m.emptyPolls) * scale,
		ExtraChunks:   m.extraChunks / max(m.messages, 1) * w.MessagesPerDay,
		Deletes:       (m.batches + m.earlyDeletes) * scale,
		Invocations:   ticks,
		LambdaSeconds: m.running * scale,
	}
	if singleDeletes {
		u.Deletes = w.MessagesPerDay
	}

	const attributesAge = 5 * time.Minute // for which a warm function trusts them
	busyShare := w.chanceOfAMessage(w.Interval)
	u.AttributeReads = ticks / (float64(attributesAge/w.Interval) + 1/busyShare)
	if w.MessagesPerDay >= 10*ticks { // a busy tick reads the depth, which renews them
		u.AttributeReads = ticks
	}
	if w.LimitTable {
		// A tick that finds messages reads the item, writes its entry while it runs, and removes it.
		u.TableReads = ticks * busyShare
		u.TableWrites = u.TableReads * (math.Ceil(u.RunTime()/tableRenewal.Seconds()) + 1)
	}
	if w.Metrics == "cloudwatch" {
		u.MetricCalls = ticks * busyShare
	}
	u.LambdaSeconds += u.MetricCalls * w.RoundTrip.Seconds()
	u.Metrics = w.metricNames() * min(ticks/24, 1) * w.chanceOfAMessage(max(time.Hour, w.Interval))
	return u, Wait{Mean: m.waited / max(m.messages, 1), Longest: m.longestWait, Grows: m.fallsBehind()}
}

func (w Workload) chanceOfAMessage(within time.Duration) float64 {
	return 1 - math.Exp(-w.MessagesPerDay*float64(within)/float64(day))
}

// HeldByRate reports whether the rate limit lets fewer messages through in a run than arrive in an interval.
func (w Workload) HeldByRate() bool {
	return w.MessagesPerDay/day.Seconds()*w.Interval.Seconds()*w.Spacing.Seconds() >= w.cutoff().Seconds()
}

// RunLength is how long a run may last: as in the template, 5 s less than the interval.
func (w Workload) RunLength() time.Duration { return max(w.Interval-5*time.Second, w.Interval/2) }

// cutoff is a run's length less its flush margin.
func (w Workload) cutoff() time.Duration { return w.RunLength() - time.Second }

// HasTimeToReceive reports whether a receive and a delete fit in a run.
func (w Workload) HasTimeToReceive() bool { return w.RoundTrip < w.cutoff()/2 }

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
