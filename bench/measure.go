package main

import (
	"math"
	"slices"
	"time"
)

// A call is one handler call, as the handler saw it.
type call struct {
	message    int
	start, end time.Time
}

// A record is what the queue and the handler saw of a run.
type record struct {
	requests, refused          int // SQS requests, counted as they arrive
	receives                   int
	firstRequest, firstReceive time.Time
	deletes                    []time.Time // when each message went, in order
	calls                      []call
	sent                       []time.Time // by message, of live traffic
}

func (r record) lastDelete() time.Time { return r.deletes[len(r.deletes)-1] }

// seconds is the time from the first receive to the last delete.
func (r record) seconds() float64 { return r.lastDelete().Sub(r.firstReceive).Seconds() }

// utilisation is the time in handlers, over slots × the time from the first call to end.
func utilisation(calls []call, slots int, end time.Time) float64 {
	first, busy := end, time.Duration(0)
	for _, c := range calls {
		if c.start.Before(first) {
			first = c.start
		}
		busy += max(min(c.end.Sub(c.start), end.Sub(c.start)), 0)
	}
	return busy.Seconds() / (float64(slots) * end.Sub(first).Seconds())
}

// firstCalls maps each message to its earliest call.
func firstCalls(calls []call) map[int]call {
	first := make(map[int]call, len(calls))
	for _, c := range calls {
		if other, ok := first[c.message]; !ok || c.start.Before(other.start) {
			first[c.message] = c
		}
	}
	return first
}

func duplicates(calls []call) int { return len(calls) - len(firstCalls(calls)) }

// orderViolations counts the messages that first started before the one ahead
// of them in their group had finished.
func orderViolations(calls []call, groups int) (n int) {
	if groups == 0 {
		return 0
	}
	first := firstCalls(calls)
	for message, c := range first {
		if ahead, ok := first[message-groups]; message >= groups && (!ok || c.start.Before(ahead.end)) {
			n++
		}
	}
	return n
}

func mostAtOnce(calls []call) (most int) {
	starts, ends := make([]time.Time, len(calls)), make([]time.Time, len(calls))
	for i, c := range calls {
		starts[i], ends[i] = c.start, c.end
	}
	slices.SortFunc(starts, time.Time.Compare)
	slices.SortFunc(ends, time.Time.Compare)
	ended := 0
	for i, start := range starts {
		for ended < i && !ends[ended].After(start) {
			ended++
		}
		most = max(most, i+1-ended)
	}
	return most
}

// sustainedRate is the events a second over whole seconds, leaving out the first,
// in which a limiter allows a burst, and the last part of one. Times are in order.
func sustainedRate(times []time.Time) float64 {
	whole := times[len(times)-1].Sub(times[0]).Truncate(time.Second)
	if whole < 2*time.Second {
		return math.NaN()
	}
	from, _ := slices.BinarySearchFunc(times, times[0].Add(time.Second), time.Time.Compare)
	to, _ := slices.BinarySearchFunc(times, times[0].Add(whole), time.Time.Compare)
	return float64(to-from) / (whole - time.Second).Seconds()
}

// median is NaN if there are no runs, and so is whatever is worked out from it.
func median[Run any](runs []Run, figure func(Run) float64) float64 {
	if len(runs) == 0 {
		return math.NaN()
	}
	values := sorted(runs, figure)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// percentile is the least of the values that the share of them do not exceed.
func percentile(values []time.Duration, share float64) time.Duration {
	rank := int(math.Ceil(share * float64(len(values))))
	return slices.Sorted(slices.Values(values))[max(rank, 1)-1]
}

// lowest is NaN if there are no runs.
func lowest[Run any](runs []Run, figure func(Run) float64) float64 {
	return -worst(runs, func(run Run) float64 { return -figure(run) })
}

// worst is the highest figure, for the faults that a median would hide.
func worst[Run any](runs []Run, figure func(Run) float64) float64 {
	if len(runs) == 0 {
		return math.NaN()
	}
	return sorted(runs, figure)[len(runs)-1]
}

func sorted[Run any](runs []Run, figure func(Run) float64) []float64 {
	values := make([]float64, len(runs))
	for i, run := range runs {
		values[i] = figure(run)
	}
	slices.Sort(values)
	return values
}
