// Package collector fits Go's garbage collector to a Lambda function. It has few
// imports, so that it is ready early in a process's start.
package collector

import (
	"os"
	"runtime/debug"
	"strconv"
)

// FunctionMemory is the function's memory size in bytes, or 0 outside Lambda.
func FunctionMemory() int {
	megabytes, _ := strconv.Atoi(os.Getenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE"))
	return max(megabytes, 0) << 20
}

// Fit does nothing outside Lambda, and leaves alone what the user has set.
func Fit() {
	memory := FunctionMemory()
	if memory == 0 {
		return
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(memory) * 7 / 10) // the rest is for the binary and bursts
	}
	// A function pays for its memory, used or not. At Go's default, the first
	// collection would also fall within the cold start.
	const goDefault, roomy = 100, 400
	if chosen := debug.SetGCPercent(roomy); chosen != goDefault {
		debug.SetGCPercent(chosen)
	}
}
