package httpshare

import (
	"context"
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
	// All calls share an HTTP/2 connection, so one that goes silent stops them
	// all. It gets a ping after so long, and is closed if that has no answer.
	pingAfter, pingTimeout = 15 * time.Second, 10 * time.Second
)

// NewTransport returns the transport of a target with one host.
func NewTransport() *http.Transport {
	return newTransport((&net.Dialer{Timeout: ConnectTimeout}).DialContext)
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

func newTransport(dial dialFunc) *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		OnProxyConnectResponse: checkTunnel,
		DialContext:            dated(dial),
		TLSHandshakeTimeout:    ConnectTimeout,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
		DisableCompression:     true,
		IdleConnTimeout:        idleTimeout,
		MaxConnsPerHost:        descriptors.ForTargets(),
		MaxIdleConnsPerHost:    math.MaxInt,
		MaxResponseHeaderBytes: 1 << 20,
	}
}
