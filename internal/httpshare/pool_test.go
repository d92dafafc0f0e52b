package httpshare_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/httpshare"
	"github.com/poller/poller/target"
)

// A network counts the connections that a pool makes.
type network struct {
	pool *httpshare.Pool

	mu         sync.Mutex
	open, peak int
	dials      map[string]int
}

func newNetwork(t *testing.T, transport *http.Transport, sockets int, dial func(address string) (net.Conn, error)) *network {
	n := &network{dials: map[string]int{}}
	transport.Proxy = nil
	transport.DialContext = func(_ context.Context, _, address string) (net.Conn, error) {
		conn, err := dial(address)
		if err != nil {
			return nil, err
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		n.dials[address]++
		n.open++
		n.peak = max(n.peak, n.open)
		return closeWatcher{conn, sync.OnceFunc(func() {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.open--
		})}, nil
	}
	n.pool = httpshare.NewPool(transport, sockets)
	t.Cleanup(transport.CloseIdleConnections)
	return n
}

type closeWatcher struct {
	net.Conn
	closed func()
}

func (c closeWatcher) Close() error {
	c.closed()
	return c.Conn.Close()
}

// inMemory reaches a host that behaves as its name says.
func inMemory(address string) (net.Conn, error) {
	if strings.HasPrefix(address, "down") {
		return nil, errors.New("refused")
	}
	client, server := net.Pipe()
	go func() {
		defer server.Close()
		for n, in := 0, bufio.NewReader(server); ; n++ {
			if _, err := http.ReadRequest(in); err != nil || n > 0 && strings.HasPrefix(address, "closes") {
				return
			}
			if !strings.HasPrefix(address, "hangs") {
				time.Sleep(10 * time.Millisecond)
				_, _ = io.WriteString(server, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
			}
		}
	}()
	return client, nil
}

func (n *network) send(ctx context.Context, url string) error {
	h, err := target.NewHTTP(target.HTTPConfig{URL: url, Transport: httpshare.Common{Pool: n.pool}})
	if err != nil {
		return err
	}
	return h.Handle(ctx, poller.Message{ID: "m1"})
}

func (n *network) mustSend(t *testing.T, url string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if err := n.send(ctx, url); err != nil {
		t.Error(err)
	}
}

func TestManyHostsStayWithinTheSockets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, httpshare.NewTransport(), 10, inMemory)
		var calls sync.WaitGroup
		for i := range 300 {
			calls.Go(func() { n.mustSend(t, fmt.Sprintf("http://h%d.test", i)) })
		}
		calls.Wait()
		if n.peak != 10 {
			t.Errorf("%d connections at once, want 10", n.peak)
		}
	})
}

// The transport's own bound on idle connections leaves those of HTTP/2 open.
func TestManyHostsOfHTTP2StayWithinTheSockets(t *testing.T) {
	var multiplexed atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { multiplexed.Add(int32(r.ProtoMajor - 1)) }))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	transport := httpshare.NewTransport()
	transport.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	transport.IdleConnTimeout = time.Hour
	n := newNetwork(t, transport, 4, func(string) (net.Conn, error) {
		return new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
	})
	for i := range 20 {
		n.mustSend(t, fmt.Sprintf("https://127.0.0.1:%d", i+1)) // each port is a host to the pool
	}
	if n.peak != 4 || multiplexed.Load() != 20 {
		t.Errorf("%d connections at once, for %d requests of HTTP/2", n.peak, multiplexed.Load())
	}
}

func TestAHostThatHangsOrIsDownLeavesSocketsToTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, httpshare.NewTransport(), 10, inMemory)
		ctx, cancel := context.WithCancel(t.Context())
		var calls sync.WaitGroup
		for range 50 {
			calls.Go(func() { _ = n.send(ctx, "http://hangs.test") })
			calls.Go(func() { _ = n.send(ctx, "http://down.test") })
		}
		time.Sleep(time.Minute)
		n.mustSend(t, "http://well.test")
		if got := n.dials["hangs.test:80"]; got != 5 {
			t.Errorf("the host that hangs has %d connections, want half", got)
		}
		cancel()
		calls.Wait()
	})
}

func TestAHostThatClosesItsConnectionsCostsNoOtherItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, httpshare.NewTransport(), 10, inMemory)
		for range 10 {
			n.mustSend(t, "http://well.test")
			n.mustSend(t, "http://closes.test")
		}
		if n.dials["well.test:80"] != 1 || n.dials["closes.test:80"] != 10 {
			t.Errorf("connections: %v", n.dials)
		}
	})
}

func TestIdleConnectionsMakeWayForAnotherTarget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, httpshare.NewTransport(), 1, inMemory)
		n.mustSend(t, "http://well.test")
		start := time.Now()
		if err := n.pool.TakeSocket(t.Context()); err != nil || time.Since(start) > 0 {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := n.send(ctx, "http://well.test"); !poller.IsUnavailable(err) || !strings.Contains(err.Error(), "ulimit -n") {
			t.Errorf("with no socket free: %v", err)
		}
		n.pool.FreeSocket()
		n.mustSend(t, "http://well.test")
	})
}
