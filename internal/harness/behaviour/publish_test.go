package behaviour

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

func (f *fixture) metricNames() (names []string) {
	for _, m := range f.server.Metrics() {
		equal(f, "dimensions", m.Dimensions, map[string]string{"QueueName": f.queue.Name()})
		names = append(names, m.Namespace+" "+m.Name+" "+m.Unit)
	}
	slices.Sort(names)
	return names
}

func TestGroupLatencyRunsFromTheReceiveToTheDelete(t *testing.T) {
	inBubble(t, fifo, func(f *fixture) {
		f.send("A1", "A2", "B1", "B2")
		f.drain(poller.Route{Handler: takes(20 * time.Millisecond)})
		equal(f, "metrics", f.metricNames(), []string{"SQSPoller FifoGroupLatency Milliseconds", "SQSPoller MessagesFailed Count", "SQSPoller RequestsSaved Count"})
		sum, samples := f.metric("FifoGroupLatency")
		equal(f, "sum and samples", []float64{sum, float64(samples)}, []float64{2 * (20 + 20 + 10), 2})
	})
}

func TestDetailedMetricsAreOptIn(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 13)...)
		cfg := f.config(poller.Route{})
		cfg.Metrics.Detailed, cfg.Metrics.Namespace = true, "Mine"
		f.tick(f.build(cfg), time.Minute)
		equal(f, "metrics", len(f.metricNames()), 8)
		entries, batches := f.metric("DeleteBatchFill")
		flushes, _ := f.metric("CycleEndFlushes")
		equal(f, "entries, batches, flushes", []float64{entries, float64(batches), flushes}, []float64{13, 2, 2})
	})
}

func TestEMFTakesNoRequest(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 10)...)
		var out bytes.Buffer
		cfg := f.config(poller.Route{})
		cfg.Metrics = poller.Metrics{EMF: &out}
		f.tick(f.build(cfg), time.Minute)
		equal(f, "has the figure", strings.Contains(out.String(), `"QueueName":"jobs","RequestsSaved":9,`), true)
		equal(f, "calls", f.server.Count(putMetrics), 0)
	})
}

func TestMetricsFailureOnlyWarns(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send("A1")
		f.failFirst(1, putMetrics, pollertest.Fault{Status: 500})
		equal(f, "deleted", f.drain(poller.Route{}).Deleted, 1)
		equal(f, "warnings", strings.Count(f.logs.String(), `"level":"WARN"`), 1)
	})
}
