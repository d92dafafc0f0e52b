package httpshare

import (
	"context"
	"net"
	"net/http"
	"sync"
	"syscall"

	"golang.org/x/sync/semaphore"

	"github.com/poller/poller/internal/descriptors"
)

// Process returns the pool that has all the descriptors which targets may use.
var Process = sync.OnceValue(func() *Pool { return NewPool(NewTransport(), descriptors.ForTargets()) })

// A Pool keeps connections to any number of hosts, within a number of sockets.
// It counts connections and not requests: with thousands of hosts, most of them
// are idle ones.
type Pool struct {
	sockets      *semaphore.Weighted
	kept, single *http.Transport
}

// NewPool takes over transport.
func NewPool(transport *http.Transport, sockets int) *Pool {
	p := &Pool{sockets: semaphore.NewWeighted(int64(sockets)), kept: transport}
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if !p.tryTakeSocket() {
			return nil, syscall.EMFILE // at which a target waits, and tries again
		}
		conn, err := dial(ctx, network, address)
		if err != nil {
			p.FreeSocket()
			return nil, err
		}
		return &countedConn{conn, sync.OnceFunc(p.FreeSocket)}, nil
	}
	transport.MaxConnsPerHost = max(sockets/2, 1) // a host that hangs leaves half to the others
	p.single = transport.Clone()
	p.single.DisableKeepAlives = true
	return p
}

// RoundTrip uses an idle connection to the request's host, if there is one.
func (p *Pool) RoundTrip(req *http.Request) (*http.Response, error) { return p.kept.RoundTrip(req) }

// Unpooled returns a transport that makes a connection for each request.
func (p *Pool) Unpooled() http.RoundTripper { return p.single }

// TakeSocket waits for a socket, for a request of a target with its own transport.
func (p *Pool) TakeSocket(ctx context.Context) error {
	if p.tryTakeSocket() {
		return nil
	}
	return p.sockets.Acquire(ctx, 1)
}

// FreeSocket gives back what [Pool.TakeSocket] took.
func (p *Pool) FreeSocket() { p.sockets.Release(1) }

// tryTakeSocket closes the idle connections if it must.
func (p *Pool) tryTakeSocket() bool {
	if p.sockets.TryAcquire(1) {
		return true
	}
	p.kept.CloseIdleConnections()
	return p.sockets.TryAcquire(1)
}

type countedConn struct {
	net.Conn
	free func()
}

func (c *countedConn) Close() error {
	defer c.free()
	return c.Conn.Close()
}
