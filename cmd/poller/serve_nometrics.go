//go:build poller.noprometheus

package main

import (
	"net/http"

	"github.com/poller/poller/internal/runner"
)

// newMonitor has no /metrics in the build for Lambda. A function never serves, and
// would pay for Prometheus's library at each cold start.
func newMonitor() (*runner.Monitor, http.Handler) {
	monitor := &runner.Monitor{}
	return monitor, monitor.Mux()
}
