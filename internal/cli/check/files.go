package check

import "fmt"

// spareFiles is for the connections to AWS, and the process's own files.
const spareFiles = 64

// FileWarnings warns if the process may not open a connection for each of so
// many calls at once.
func FileWarnings(calls int) []string { return fileWarnings(calls, fileLimit()) }

func fileWarnings(calls int, limit uint64) []string {
	// Each ten calls may have a receive and a delete under way beside them.
	needed := calls + calls/5 + spareFiles
	if limit >= uint64(needed) {
		return nil
	}
	return []string{fmt.Sprintf("this process may open %d files, and %d calls at once can take %d: raise the limit (ulimit -n %d) or lower the concurrency", limit, calls, needed, needed)}
}
