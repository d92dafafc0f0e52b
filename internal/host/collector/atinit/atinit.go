// Package atinit fits the collector before most other packages start. In the stock
// binary, starting them allocates enough to set off a collection before main runs.
package atinit

import "github.com/poller/poller/internal/host/collector"

func init() { collector.Fit() }
