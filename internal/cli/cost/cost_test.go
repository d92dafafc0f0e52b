package cost

import (
	"math"
	"math/rand/v2"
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

// How close the estimate is to the engine is tested in internal/harness/behaviour.

func TestIdleQueueCostsOnePollATick(t *testing.T) {
	w := aMillionADay()
	w.MessagesPerDay = 0
	got, _ := Daily(w, false)
	if diff := cmp.Diff(Usage{Receives: 1440, Invocations: 1440, LambdaSeconds: 1440 * 1.01}, got, nearly); diff != "" {
		t.Error(diff)
	}
}

func TestReceiveIsBilledForEachStarted64KB(t *testing.T) {
	// A batch of ten and a batch of two.
	for bytes, extra := range map[int]float64{6553: 0, 6554: 1, 32768: 4, 32769: 5 + 1, 1 << 20: 159 + 31} {
		w := aMillionADay()
		w.MessageBytes = bytes
		m := newModel(w, false)
		if m.take(12, 0, 0); m.extraChunks != extra {
			t.Errorf("%d bytes: %v further chunks, want %v", bytes, m.extraChunks, extra)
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
		{"cloudwatch", false, 24, 2 * (1 - 1/math.E), 23.8}, // a share 1/e of the hours have none
	} {
		w := aMillionADay()
		w.Metrics, w.FIFO, w.MessagesPerDay = c.mode, c.fifo, c.messages
		if u, _ := Daily(w, false); !cmp.Equal([]float64{u.Metrics, u.MetricCalls}, []float64{c.names, c.calls}, cmpopts.EquateApprox(1e-3, 0)) {
			t.Errorf("%+v: got %v metrics and %v calls", c, u.Metrics, u.MetricCalls)
		}
	}
}

func TestDelayOfAnIntervalOrMoreChangesNothing(t *testing.T) {
	w := aMillionADay()
	want, _ := Daily(w, false)
	w.MaxDelay = w.Interval
	if got, _ := Daily(w, false); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestExtremeWorkloadsGiveSoundFigures(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	duration := func(of ...time.Duration) time.Duration { return of[random.IntN(len(of))] }
	count := func(of ...int) int { return of[random.IntN(len(of))] }
	for range 40 {
		w := Workload{
			MessagesPerDay: float64(count(0, 1, 1e4, 1e7, 2e9)), MessageBytes: 1, FIFO: count(0, 1) == 1, Groups: count(0, 1, 20),
			HandlerTime: duration(0, 50*time.Millisecond, time.Hour), RoundTrip: duration(0, 10*time.Millisecond, time.Second),
			Concurrency: count(1, 10, 10_000), BatchSize: count(1, 10, 10_000),
			MaxDelay: duration(0, 100*time.Millisecond, 10*time.Second), Interval: duration(time.Second, time.Minute, 31*day),
		}
		u, wait := Daily(w, false)
		for _, n := range []float64{u.SQSRequests(), u.Deletes, u.LambdaSeconds, wait.Mean, wait.Longest} {
			if math.IsNaN(n) || math.IsInf(n, 0) || n < 0 {
				t.Errorf("%+v: got %+v, %+v", w, u, wait)
			}
		}
		if w.MessagesPerDay >= 1e4 && u.Deletes < 0.09*w.MessagesPerDay {
			t.Errorf("%+v: %v deletes are too few for the messages", w, u.Deletes)
		}
	}
}

func TestBillIsThirtyDaysAtThePrices(t *testing.T) {
	prices := Prices{SQS: 1, SQSFIFO: 2, LambdaGBSecond: 0.01, LambdaRequests: 100, Metric: 5, MetricCalls: 1, TableWrites: 4, TableReads: 1}
	usage := Usage{Receives: 4e5, ExtraChunks: 3e5, Deletes: 2e5, AttributeReads: 1e5, Invocations: 1000, LambdaSeconds: 100, MetricCalls: 1000, Metrics: 3, TableWrites: 1e5, TableReads: 2e5}
	for fifo, want := range map[bool]Bill{false: {30, 15 + 3, 15 + 30, 12 + 6, 111}, true: {60, 18, 45, 18, 141}} {
		if diff := cmp.Diff(want, prices.Monthly(Workload{FIFO: fifo, MemoryMB: 512}, usage), nearly); diff != "" {
			t.Error(diff)
		}
	}
}
