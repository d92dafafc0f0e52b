package runner

import (
	"fmt"
	"sync"
	"time"

	"github.com/poller/poller/internal/cycle"
)

// wedgedAfter is several heartbeats, and longer than the checks before a run.
const wedgedAfter = 6 * cycle.Heartbeat

// A pulse tells whether a serving route works, or needs a new process.
type pulse struct {
	lastTurn func() time.Time

	mu    sync.Mutex
	began time.Time // zero between runs, when the route only sleeps
	stuck bool      // how the last run ended
}

func (p *pulse) begin(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.began = now
}

func (p *pulse) end(stuck bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.began, p.stuck = time.Time{}, stuck
}

func (p *pulse) check(now time.Time) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	running := !p.began.IsZero()
	// A run that is still stuck says so within a heartbeat.
	if p.stuck && (!running || now.Sub(p.began) < cycle.Heartbeat) {
		return cycle.ErrStuck
	}
	if silent := min(now.Sub(p.began), now.Sub(p.lastTurn())); running && silent > wedgedAfter {
		return fmt.Errorf("its loop has not turned for %v", silent.Round(time.Second))
	}
	return nil
}
