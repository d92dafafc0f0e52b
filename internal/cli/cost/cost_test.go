package cost

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func aMillionADay() Workload {
	return Workload{
		MessagesPerDay: 1e6, MessageBytes: 1024, HandlerTime: 50 * time.Millisecond, RoundTrip: 10 * time.Millisecond, MemoryMB: 256,
		Concurrency: 10, BatchSize: 10, WaitTime: time.Second, Interval: time.Minute, Metrics: "cloudwatch",
	}
}

var nearly = cmpopts.EquateApprox(1e-9, 0)

func TestIdleQueueCostsOnePollATick(t *testing.T) {
	w := aMillionADay()
	w.MessagesPerDay = 0
	if diff := cmp.Diff(Usage{Receives: 1440, Invocations: 1440, LambdaSeconds: 1440 * 1.01}, Daily(w, false), nearly); diff != "" {
		t.Error(diff)
	}
}

func TestReceiveIsBilledForEachStarted64KB(t *testing.T) {
	// Each tick receives a batch of ten and a batch of two.
	for bytes, extra := range map[int]float64{6553: 0, 6554: 1, 32768: 4, 32769: 5 + 1, 1 << 20: 159 + 31} {
		w := aMillionADay()
		w.MessagesPerDay, w.MessageBytes = 12*1440, bytes
		if got := Daily(w, false).ExtraChunks / 1440; got != extra {
			t.Errorf("%d bytes: %v further chunks a tick, want %v", bytes, got, extra)
		}
	}
}

func TestMetricsAreBilledByNameAndHour(t *testing.T) {
	for _, c := range []struct {
		mode                   string
		fifo                   bool
		messages, names, calls float64
	}{
		{"cloudwatch", false, 1e6, 2, 1440},
		{"emf", true, 1e6, 3, 0},
		{"off", true, 1e6, 0, 0},
		{"cloudwatch", false, 6, 0.5, 6},
	} {
		w := aMillionADay()
		w.Metrics, w.FIFO, w.MessagesPerDay = c.mode, c.fifo, c.messages
		if u := Daily(w, false); !cmp.Equal([]float64{u.Metrics, u.MetricCalls}, []float64{c.names, c.calls}, nearly) {
			t.Errorf("%+v: got %v metrics and %v calls", c, u.Metrics, u.MetricCalls)
		}
	}
}

func TestBillIsThirtyDaysAtThePrices(t *testing.T) {
	prices := Prices{SQS: 1, SQSFIFO: 2, LambdaGBSecond: 0.01, LambdaRequests: 100, Metric: 5, MetricCalls: 1}
	usage := Usage{Receives: 4e5, ExtraChunks: 3e5, Deletes: 2e5, AttributeReads: 1e5, Invocations: 1000, LambdaSeconds: 100, MetricCalls: 1000, Metrics: 3}
	for fifo, want := range map[bool]Bill{false: {30, 15 + 3, 15 + 30, 93}, true: {60, 18, 45, 123}} {
		if diff := cmp.Diff(want, prices.Monthly(Workload{FIFO: fifo, MemoryMB: 512}, usage), nearly); diff != "" {
			t.Error(diff)
		}
	}
}
