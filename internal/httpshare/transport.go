package httpshare

import (
	"math"
	"net"
	"net/http"
	"time"

	"github.com/poller/poller/internal/descriptors"
)

const (
	// ConnectTimeout bounds the dial, and again the TLS handshake.
	ConnectTimeout = 5 * time.Second
	// idleTimeout is under the 5s at which Node and Apache close a connection: a
	// request that crosses that close must be repeated. It also retires the
	// connections of a process that Lambda froze.
	idleTimeout = 4 * time.Second
)

// NewTransport returns the transport of a target with one host.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: ConnectTimeout}).DialContext,
		TLSHandshakeTimeout:    ConnectTimeout,
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		IdleConnTimeout:        idleTimeout,
		MaxConnsPerHost:        descriptors.ForTargets(),
		MaxIdleConnsPerHost:    math.MaxInt,
		MaxResponseHeaderBytes: 1 << 20,
	}
}
