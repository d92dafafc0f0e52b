package runner

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// A Monitor looks into a service while it runs. It travels in the context, as an
// [net/http/httptrace.ClientTrace] does, so the public API need not carry it.
type Monitor struct {
	// Observe, if set, gets each figure of a route once. It must not keep the samples.
	Observe func(Result)

	mu       sync.Mutex
	services []*service
}

type monitorKey struct{}

// Context returns a context whose [Runner.Serve] reports to m.
func (m *Monitor) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, monitorKey{}, m)
}

func monitorOf(ctx context.Context) *Monitor {
	if m, ok := ctx.Value(monitorKey{}).(*Monitor); ok {
		return m
	}
	return &Monitor{}
}

func (m *Monitor) watch(services []*service) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.services = services
}

func (m *Monitor) watched() []*service {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.services
}

func (m *Monitor) observe(r Result) {
	if m.Observe != nil {
		m.Observe(r)
	}
}

// Collect brings Observe up to date. Without it, figures come once a minute.
func (m *Monitor) Collect() {
	for _, s := range m.watched() {
		s.meter.collect()
	}
}

// Check names each route that only a new process would cure. An outage of a
// target or of SQS is no such case.
func (m *Monitor) Check() error {
	var errs []error
	for _, s := range m.watched() {
		if err := s.pulse.check(time.Now()); err != nil {
			errs = append(errs, &RouteError{s.Name, err})
		}
	}
	return errors.Join(errs...)
}

// Mux returns a mux that answers /healthz from [Monitor.Check].
func (m *Monitor) Mux() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if err := m.Check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}
