// Package exporter gives a service's figures to Prometheus. Only the command
// imports it, so a program that uses the library does not link Prometheus's.
package exporter

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/poller/poller/internal/cycle"
	"github.com/poller/poller/internal/gate"
	"github.com/poller/poller/internal/runner"
)

// The buckets, in seconds. A call lasts up to 15 minutes by default, and SQS keeps a message up to 14 days.
var (
	callBuckets = []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 900}
	ageBuckets  = []float64{.1, .25, .5, 1, 2, 5, 15, 60, 300, 900, 3600, 6 * 3600, 24 * 3600, 4 * 24 * 3600}
)

// New returns a monitor to serve under, and the handler of /healthz and /metrics.
func New() (*runner.Monitor, http.Handler) {
	registry := prometheus.NewRegistry()
	monitor := &runner.Monitor{Observe: newSeries(registry).observe}
	mux := monitor.Mux()
	// The default registry has the figures of the process and of Go's runtime.
	mux.Handle("GET /metrics", &page{collect: monitor.Collect, gatherer: prometheus.Gatherers{registry, prometheus.DefaultGatherer}})
	return monitor, mux
}

// series are the metrics. Each has the labels route and queue, before any of its own.
type series struct {
	messages, requests, saved, refusals, deleteFailures *prometheus.CounterVec
	callTime, messageAge, groupLatency                  *prometheus.HistogramVec
	learnedRate, health, heldBack                       *prometheus.GaugeVec
	backlog, oldest, running, kept, lateKeys, lateKey   *prometheus.GaugeVec
}

func newSeries(registry prometheus.Registerer) *series {
	labels := func(own ...string) []string { return append([]string{"route", "queue"}, own...) }
	counter := func(name, help string, own ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels(own...))
	}
	gauge := func(name, help string, own ...string) *prometheus.GaugeVec {
		return prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels(own...))
	}
	histogram := func(name, help string, buckets []float64) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels())
	}
	s := &series{
		messages:       counter("poller_messages_total", "Deliveries, by how they ended.", "outcome"),
		requests:       counter("poller_sqs_requests_total", "Requests to SQS, retries included.", "kind"),
		saved:          counter("poller_sqs_requests_saved_total", "Entries accepted in batches, minus the number of batches."),
		refusals:       counter("poller_refused_calls_total", "Calls that the target refused as unavailable or too fast."),
		deleteFailures: counter("poller_delete_failures_total", "Deletes that failed, each of which can mean a duplicate."),
		callTime:       histogram("poller_call_duration_seconds", "Time that a call to the target took.", callBuckets),
		messageAge:     histogram("poller_message_age_seconds", "Time from a message's send until its success.", ageBuckets),
		groupLatency:   histogram("poller_fifo_group_latency_seconds", "Time from a receive until a FIFO group of it was settled.", callBuckets),
		learnedRate:    gauge("poller_learned_rate", "Messages a second that a throttling target takes; 0 if it is not throttling."),
		health:         gauge("poller_target_health", "1 for the state that the target is in, and 0 for the others.", "state"),
		heldBack:       gauge("poller_held_back", "1 for what keeps the route's messages waiting, and 0 for the others.", "by"),
		backlog:        gauge("poller_backlog_messages", "Messages that SQS has yet to hand out, as last read; 0 while the route keeps up."),
		oldest:         gauge("poller_oldest_message_age_seconds", "Age of the oldest message that the process holds or keeps."),
		running:        gauge("poller_running_calls", "Calls to the target that are under way."),
		kept:           gauge("poller_kept_messages", "Messages that the process keeps hidden for later."),
		lateKeys:       gauge("poller_late_keys", "Keys whose messages wait."),
		lateKey:        gauge("poller_late_key_messages", "Messages that wait, for the five keys with the oldest.", "key", "by"),
	}
	registry.MustRegister(s.messages, s.requests, s.saved, s.refusals, s.deleteFailures,
		s.callTime, s.messageAge, s.groupLatency, s.learnedRate, s.health,
		s.heldBack, s.backlog, s.oldest, s.running, s.kept, s.lateKeys, s.lateKey)
	return s
}

// observe adds zeros too, so that each series exists before its first event.
func (s *series) observe(r runner.Result) {
	labels := func(own ...string) []string { return append([]string{r.Route, r.Queue}, own...) }
	count := func(counter *prometheus.CounterVec, n int, own ...string) {
		counter.WithLabelValues(labels(own...)...).Add(float64(n))
	}
	count(s.messages, r.Succeeded, "succeeded")
	count(s.messages, r.Failed, "failed")
	count(s.messages, r.Rejected, "rejected")
	count(s.messages, r.Released, "released")
	count(s.messages, r.Abandoned, "abandoned")
	count(s.requests, r.Requests.Receive, "receive")
	count(s.requests, r.Requests.Delete, "delete")
	count(s.requests, r.Requests.Visibility, "visibility")
	count(s.requests, r.Requests.Other, "other")
	count(s.saved, r.RequestsSaved())
	count(s.refusals, r.Refusals)
	count(s.deleteFailures, r.DeleteFailed)

	observeMillis(s.callTime.WithLabelValues(labels()...), r.CallTime)
	observeMillis(s.messageAge.WithLabelValues(labels()...), r.MessageAge)
	observeMillis(s.groupLatency.WithLabelValues(labels()...), r.GroupLatency)

	set := func(gauge *prometheus.GaugeVec, value float64, own ...string) {
		gauge.WithLabelValues(labels(own...)...).Set(value)
	}
	set(s.learnedRate, r.LearnedRate)
	for _, state := range []cycle.Health{cycle.Healthy, cycle.Throttling, cycle.Down} {
		set(s.health, oneIf(r.Health == state), string(state))
	}
	status := r.Status
	for _, hold := range gate.Holds {
		set(s.heldBack, oneIf(status.HeldBack == hold), string(hold))
	}
	set(s.backlog, float64(status.Backlog))
	set(s.oldest, status.Oldest.Seconds())
	set(s.running, float64(status.RunningCalls))
	set(s.kept, float64(status.KeptMessages))
	set(s.lateKeys, float64(status.LateKeys))
	s.lateKey.DeletePartialMatch(prometheus.Labels{"route": r.Route}) // or every key that was ever late would keep a series
	for _, k := range status.Worst {
		set(s.lateKey, float64(k.Waiting), k.Key, string(k.HeldBack))
	}
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func observeMillis(histogram prometheus.Observer, samples cycle.Samples) {
	for millis, n := range samples {
		for range n {
			histogram.Observe(millis / 1000)
		}
	}
}
