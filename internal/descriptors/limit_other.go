//go:build !unix

package descriptors

import "math"

// Limit is as good as none here.
func Limit() int { return math.MaxInt32 }
