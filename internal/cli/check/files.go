package check

import (
	"fmt"

	"github.com/poller/poller/internal/descriptors"
)

// FileWarnings warns if the process may not open a connection for each of so
// many calls at once.
func FileWarnings(calls int) []string { return fileWarnings(calls, descriptors.ForTargets()) }

func fileWarnings(calls, connections int) []string {
	if calls <= connections {
		return nil
	}
	return []string{fmt.Sprintf("the limit on open files leaves room for %d connections to targets, and the concurrency is %d in all: raise the limit (ulimit -n %d) or lower the concurrency", connections, calls, 2*calls)}
}
