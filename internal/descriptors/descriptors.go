// Package descriptors knows the process's files: how many it may have open and who
// gets them, and whether a standard stream was closed when it started.
package descriptors

import (
	"errors"
	"syscall"
)

// spare are for the process's own files, and the SDK's idle connections.
const spare = 64

// Needed is how many files so many calls at once can take. Each ten calls may
// have a receive and a delete under way beside them.
func Needed(calls int) int { return calls + calls/5 + spare }

// ForTargets is how many connections the targets may hold between them, and
// still leave room for the requests to SQS. It is the inverse of [Needed].
func ForTargets() int { return max((Limit()-spare)/6*5, 1) }

// Exhausted reports whether err came of having no descriptor to spare.
func Exhausted(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}
