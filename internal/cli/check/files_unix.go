//go:build unix

package check

import (
	"math"
	"syscall"
)

// fileLimit is the limit on open files, which Go has raised as far as it may.
func fileLimit() uint64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxUint64
	}
	return uint64(limit.Cur) //nolint:unconvert // it is signed on FreeBSD
}
