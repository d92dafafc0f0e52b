// Package httpshare holds what the HTTP targets of a process share: the file
// descriptors, and for a table of endpoints the connections and the secret.
package httpshare

import (
	"sync/atomic"

	"github.com/poller/poller/internal/secret"
)

// Common is the Transport of a target that is one of many. Package target knows
// the type, so that sharing needs no field in its public config.
type Common struct {
	*Pool
	// Secret is what {secret} stands for, or nil. A target does not read it
	// again: whoever made the targets makes new ones.
	Secret *secret.Value
	// Warned is set by the first target to warn of an answer, which speaks for all.
	Warned *atomic.Bool
}
