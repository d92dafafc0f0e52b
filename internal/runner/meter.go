package runner

import (
	"cmp"
	"errors"
	"sync"

	"github.com/poller/poller/internal/cycle"
	"github.com/poller/poller/internal/gate"
)

// A targetState is what a service knows of its target, beyond what the engine does.
type targetState int

const (
	inUse   targetState = iota // the engine's word holds
	unready                    // Ready failed, or hung calls hold every slot
	unused                     // outside the active hours
)

// A meter is the one taker of a serving route's figures. It shares them out to
// the observer, the minute's metrics and the final report.
type meter struct {
	route   *route
	observe func(Result)

	mu            sync.Mutex
	target        targetState
	recent, total cycle.Result
}

func newMeter(r *route, observe func(Result)) *meter { return &meter{route: r, observe: observe} }

// collect takes what the engine has counted since it was last asked.
func (m *meter) collect() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.add(m.route.core.Take())
}

// ended takes the rest of a run's figures.
func (m *meter) ended(r cycle.Result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if errors.Is(r.Err, cycle.ErrStuck) {
		m.target = unready
	}
	m.add(r)
}

func (m *meter) setTarget(state targetState, cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.target = state; cause != nil {
		m.total.LastError = cause.Error()
	}
}

func (m *meter) add(r cycle.Result) {
	switch m.target {
	case inUse:
	case unready:
		r.Health, r.Status.HeldBack = cycle.Down, cmp.Or(r.Status.HeldBack, gate.ByOutage)
	case unused: // yesterday's outage must not keep an alarm on all day
		r.Health, r.Status.HeldBack = cycle.Healthy, gate.ByHours
	}
	m.recent.Add(&r)
	m.recent.AddSamples(&r)
	m.total.Add(&r)
	m.observe(m.named(r))
}

func (m *meter) named(r cycle.Result) Result {
	return Result{m.route.Name, m.route.Engine.Queue.Name, r}
}

func (m *meter) hasDeleted() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.total.Deleted > 0
}

// takeRecent returns the figures since it was last called, as if of a run that ended now.
func (m *meter) takeRecent() Result {
	m.collect()
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.recent
	if m.recent = (cycle.Result{}); r.Health == cycle.Down {
		r.StopReason = cycle.StopUnavailable
	}
	return m.named(r)
}

// totals returns the figures of a service that has stopped, for err if it is set.
func (m *meter) totals(err error) Result {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.total
	if r.StopReason = cycle.StopCanceled; err != nil {
		r.StopReason, r.Err, r.LastError = cycle.StopError, err, err.Error()
	}
	return m.named(r)
}
