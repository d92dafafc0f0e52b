// Package descriptors shares out the files that the process may have open.
package descriptors

import (
	"errors"
	"syscall"
)

// ForTargets is how many connections the targets may hold between them. A
// quarter of the limit is left for the requests to SQS, which must go on.
func ForTargets() int {
	n := limit()
	return n - n/4
}

// Exhausted reports whether err came of having no descriptor to spare.
func Exhausted(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}
