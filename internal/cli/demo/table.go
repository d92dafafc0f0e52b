package demo

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
)

// Intro says what Run is about to do.
func Intro() string {
	return fmt.Sprintf("Draining an in-memory SQS on loopback through the AWS SDK, with %v added to each request.\n"+
		"Requests are counted by the server. The FIFO queue runs one cycle at a time.\n\n", latency)
}

// Describe lays out the requests, the times and the metrics.
func Describe(comparisons []Comparison) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, "Scenario\tMessages\tSingle mode\tBatch mode")
	for _, c := range comparisons {
		fmt.Fprintf(w, "%s\t%d\t%s\t%s\n", c.Name, c.Messages, c.requests(c.Single), c.requests(c.Batch))
	}
	for _, c := range comparisons {
		if c.Groups > 0 {
			fmt.Fprintf(w, "\nFIFO time to the last delete: %v single, %v batch, a ratio of %.2f\n",
				c.Single.Elapsed.Round(time.Millisecond), c.Batch.Elapsed.Round(time.Millisecond), c.Batch.Elapsed.Seconds()/c.Single.Elapsed.Seconds())
		}
	}
	fmt.Fprintln(w, "\nMetrics published in batch mode:")
	for _, c := range comparisons {
		for _, m := range c.Batch.Metrics {
			value := fmt.Sprintf("%.0f", m.Sum())
			if m.Unit == "Milliseconds" {
				value = fmt.Sprintf("mean %.0f ms of %d samples", m.Sum()/float64(m.Samples()), m.Samples())
			}
			fmt.Fprintf(w, "  %s\t%s\t%s\n", m.Dimensions["QueueName"], m.Name, value)
		}
	}
	_ = w.Flush() // a strings.Builder does not fail
	return b.String()
}

func (s Scenario) requests(r Result) string {
	var parts []string
	if r.Deletes > 0 {
		parts = append(parts, fmt.Sprintf("%d DeleteMessage", r.Deletes))
	}
	if r.BatchDeletes > 0 {
		parts = append(parts, fmt.Sprintf("%d DeleteMessageBatch", r.BatchDeletes))
	}
	switch {
	case r.Left > 0:
		parts = append(parts, fmt.Sprintf("%d LEFT", r.Left))
	case !r.InOrder:
		parts = append(parts, "OUT OF ORDER")
	case s.Groups > 0:
		parts = append(parts, "in order")
	}
	return strings.Join(parts, ", ")
}
