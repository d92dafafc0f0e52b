package check

import (
	"fmt"

	"github.com/poller/poller/internal/descriptors"
)

// FileWarnings warns if the process may not open a connection for each of so
// many calls at once.
func FileWarnings(calls int) []string { return fileWarnings(calls, descriptors.Limit()) }

func fileWarnings(calls, limit int) []string {
	needed := descriptors.Needed(calls)
	if limit >= needed {
		return nil
	}
	return []string{fmt.Sprintf("this process may open %d files, and %d calls at once can take %d: raise the limit (ulimit -n %d) or lower the concurrency", limit, calls, needed, needed)}
}
