package metrics_test

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/poller/poller/internal/metrics"
	"github.com/poller/poller/pollertest"
)

func latencies(distinct, each int) []metrics.Metric {
	m := metrics.Metric{Queue: "jobs.fifo", Name: "Latency", Unit: metrics.Milliseconds, Samples: map[float64]int{}}
	for i := range distinct {
		m.Samples[float64(i)] = each
	}
	return []metrics.Metric{m}
}

func TestManyLatenciesFitOneCall(t *testing.T) {
	server := pollertest.New(pollertest.Config{})
	if err := metrics.Put(t.Context(), server, "Test", latencies(5000, 2)); err != nil {
		t.Fatal(err)
	}
	samples := 0
	for _, m := range server.Metrics() {
		samples += m.Samples()
	}
	if calls := server.Count("PutMetricData"); calls != 1 || samples != 10_000 {
		t.Errorf("%d samples in %d calls, want 10,000 in 1", samples, calls)
	}
}

func TestEMFLinesHoldEverySample(t *testing.T) {
	var out bytes.Buffer
	if err := metrics.WriteEMF(&out, "Test", time.UnixMilli(1234), latencies(125, 2)); err != nil {
		t.Fatal(err)
	}
	samples := 0
	for text := range bytes.Lines(out.Bytes()) {
		var line struct {
			AWS       json.RawMessage `json:"_aws"`
			QueueName string
			Latency   []float64
		}
		if err := json.Unmarshal(text, &line); err != nil {
			t.Fatal(err)
		}
		const directive = `{"Timestamp":1234,"CloudWatchMetrics":[{"Namespace":"Test","Dimensions":[["QueueName"]],"Metrics":[{"Name":"Latency","Unit":"Milliseconds"}]}]}`
		if string(line.AWS) != directive || line.QueueName != "jobs.fifo" || len(line.Latency) > 100 {
			t.Errorf("bad line: %s", text)
		}
		samples += len(line.Latency)
	}
	if samples != 250 {
		t.Errorf("%d samples, want 250", samples)
	}
}
