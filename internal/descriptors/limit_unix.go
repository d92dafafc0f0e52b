//go:build unix

package descriptors

import (
	"math"
	"syscall"
)

// Limit is `ulimit -n`, which Go has raised as far as it may. Lambda's is 1,024.
func Limit() int {
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) != nil {
		return math.MaxInt32
	}
	return int(min(files.Cur, math.MaxInt32))
}
