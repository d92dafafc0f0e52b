package httpshare_test

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/httpshare"
	"github.com/poller/poller/target"
)

// A host is a TLS server in memory, and its own listener.
type host struct {
	conns        chan net.Conn
	closing      sync.Once
	trust        *tls.Config
	dials, calls atomic.Int32
	silenced     atomic.Int32 // what is sent on so many of the first connections is lost
}

// newHost takes so long over each call.
func newHost(t *testing.T, http2 bool, work time.Duration) *host {
	h := &host{conns: make(chan net.Conn)}
	server := &httptest.Server{Listener: h, EnableHTTP2: http2, Config: &http.Server{
		ErrorLog: log.New(io.Discard, "", 0), ReadHeaderTimeout: time.Hour,
		Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if h.calls.Add(1); (r.ProtoMajor == 2) != http2 {
				t.Errorf("got %s", r.Proto)
			}
			time.Sleep(work)
		}),
	}}
	server.StartTLS()
	t.Cleanup(func() {
		time.Sleep(time.Minute) // idle connections close
		server.Close()
	})
	h.trust = server.Client().Transport.(*http.Transport).TLSClientConfig
	return h
}

func (h *host) Accept() (net.Conn, error) {
	if conn, ok := <-h.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (h *host) Close() error {
	h.closing.Do(func() { close(h.conns) })
	return nil
}

func (h *host) Addr() net.Addr { return &net.TCPAddr{} }

func (h *host) dial() net.Conn {
	client, server := net.Pipe()
	h.conns <- server
	return lossyConn{client, h, h.dials.Add(1)}
}

type lossyConn struct {
	net.Conn
	host   *host
	number int32
}

func (c lossyConn) Write(p []byte) (int, error) {
	if c.number <= c.host.silenced.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

// callerOf calls a name that resolves to whatever at holds, alone or as one of a table.
func callerOf(t *testing.T, at *atomic.Pointer[host], pooled bool) func() error {
	transport := httpshare.NewTransportOver(func(context.Context, string, string) (net.Conn, error) { return at.Load().dial(), nil })
	transport.Proxy, transport.TLSClientConfig = nil, &tls.Config{RootCAs: at.Load().trust.RootCAs}
	cfg := target.HTTPConfig{URL: "https://127.0.0.1", Transport: transport}
	if pooled {
		cfg.Transport = httpshare.Common{Pool: httpshare.NewPool(transport, 100)}
	}
	h, err := target.NewHTTP(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
		defer cancel()
		return h.Handle(ctx, poller.Message{ID: "m1", Body: "1"})
	}
}

func TestASilentHTTP2ConnectionIsReplacedWithin30SecondsAndASlowOneIsNot(t *testing.T) {
	for _, pooled := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var at atomic.Pointer[host]
			h := newHost(t, true, time.Minute)
			at.Store(h)
			call := callerOf(t, &at, pooled)
			if err := call(); err != nil {
				t.Fatal(err)
			}
			synctest.Wait()
			h.silenced.Store(1)
			start := time.Now()
			if err := call(); !poller.IsUnavailable(err) || time.Since(start) > 30*time.Second {
				t.Errorf("got %v after %v", err, time.Since(start))
			}
			if err := call(); err != nil || h.dials.Load() != 2 {
				t.Errorf("got %v with %d connections", err, h.dials.Load())
			}
		})
	}
}

func TestABusyTargetFollowsItsNameToANewServerAndFailsNoCall(t *testing.T) {
	for _, c := range []struct{ http2, pooled bool }{{false, false}, {false, true}, {true, false}, {true, true}} {
		synctest.Test(t, func(t *testing.T) {
			const callers = 5
			var at atomic.Pointer[host]
			old, moved := newHost(t, c.http2, 3*time.Second), newHost(t, c.http2, 3*time.Second)
			at.Store(old)
			call := callerOf(t, &at, c.pooled)
			var done sync.WaitGroup
			for range callers {
				done.Go(func() {
					for range 70 {
						if err := call(); err != nil {
							t.Error(err)
						}
					}
				})
				time.Sleep(100 * time.Millisecond)
			}
			at.Store(moved)
			time.Sleep(130 * time.Second)
			before := old.calls.Load()
			done.Wait()
			if late := old.calls.Load() - before; late > 0 || before+moved.calls.Load() != 70*callers || moved.dials.Load() > callers {
				t.Errorf("%+v: %d late calls to the old server, and %d on %d connections to the new", c, late, moved.calls.Load(), moved.dials.Load())
			}
		})
	}
}
