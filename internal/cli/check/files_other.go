//go:build !unix

package check

import "math"

func fileLimit() uint64 { return math.MaxUint64 }
