package target_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/poller/poller/target"
)

const emptyOK = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"

// scripted is a transport in memory. Its server answers the nth request of a
// connection by the script, and closes the connection when that returns false.
func scripted(t *testing.T, script func(w io.Writer, n int) bool) *http.Transport {
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			defer server.Close()
			for n, in := 1, bufio.NewReader(server); ; n++ {
				req, err := http.ReadRequest(in)
				if err != nil {
					return
				}
				if _, _ = io.Copy(io.Discard, req.Body); !script(server, n) {
					return
				}
			}
		}()
		return client, nil
	}}
	t.Cleanup(transport.CloseIdleConnections)
	return transport
}

func write(w io.Writer, text string) bool {
	_, err := io.WriteString(w, text)
	return err == nil
}

func over(transport http.RoundTripper, cfg target.HTTPConfig) *target.HTTP {
	cfg.URL, cfg.Transport = "http://127.0.0.1", transport
	return must(target.NewHTTP(cfg))
}

func TestHTTPCommitsOnlyWhenAStreamedSuccessHasEnded(t *testing.T) {
	for name, c := range map[string]struct {
		status  string
		seconds int
		end     string
		want    string
		waited  time.Duration
	}{
		"ends":                  {"200 OK", 3, "0\r\n\r\n", committed, 3 * time.Second},
		"breaks off":            {"200 OK", 3, "", backsOff, 3 * time.Second},
		"outlasts the call":     {"200 OK", 100, "0\r\n\r\n", backsOff, time.Minute},
		"a failure is not read": {"500 Oops", 100, "0\r\n\r\n", backsOff, time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := over(scripted(t, func(w io.Writer, _ int) bool {
					write(w, "HTTP/1.1 "+c.status+"\r\nTransfer-Encoding: chunked\r\n\r\n")
					for i := 0; i < c.seconds && write(w, "1\r\n.\r\n"); i++ {
						time.Sleep(time.Second)
					}
					write(w, c.end)
					return false
				}), target.HTTPConfig{})
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				start := time.Now()
				wantOutcome(t, h.Handle(ctx, order), c.want, c.status[:3])
				if waited := time.Since(start); waited != c.waited {
					t.Errorf("waited %v, want %v", waited, c.waited)
				}
				time.Sleep(time.Minute) // the server ends
			})
		})
	}
}

// A small server that never reads the request closes with a reset.
func TestHTTPCommitsASuccessThatOnlyTheConnectionsEndDelimits(t *testing.T) {
	reset := transportFunc(func(r *http.Request) (*http.Response, error) {
		stream := io.MultiReader(strings.NewReader("HTTP/1.0 200 OK\r\n\r\ndone"), iotest.ErrReader(syscall.ECONNRESET))
		return http.ReadResponse(bufio.NewReader(stream), r)
	})
	wantOutcome(t, over(reset, target.HTTPConfig{}).Handle(t.Context(), order), committed)
}

func TestHTTPRepeatsARequestThatMetTheCloseOfAnIdleConnection(t *testing.T) {
	for _, farewell := range []string{"", "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n"} {
		for _, cfg := range []target.HTTPConfig{{}, {Method: "GET"}, {Headers: map[string]string{"Idempotency-Key": "k"}}} {
			synctest.Test(t, func(t *testing.T) {
				var served atomic.Int32
				h := over(scripted(t, func(w io.Writer, n int) bool {
					if n > 1 {
						return farewell != "" && !write(w, farewell)
					}
					served.Add(1)
					return write(w, emptyOK)
				}), cfg)
				for range 10 {
					wantOutcome(t, h.Handle(t.Context(), order), committed)
					time.Sleep(2 * time.Second)
				}
				if n := served.Load(); n != 10 {
					t.Errorf("served %d of 10", n)
				}
			})
		}
	}
}

func TestHTTPDoesNotRepeatWhatTheServerMayHaveWorkedOn(t *testing.T) {
	for name, c := range map[string]struct {
		work     time.Duration
		requests int32
	}{"hangs up late": {2 * time.Second, 1}, "hangs up on a new connection too": {0, 2}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var requests atomic.Int32
				h := over(scripted(t, func(w io.Writer, _ int) bool {
					time.Sleep(c.work)
					return requests.Add(1) == 1 && write(w, emptyOK)
				}), target.HTTPConfig{Method: "GET"})
				wantOutcome(t, h.Handle(t.Context(), order), committed)
				wantOutcome(t, h.Handle(t.Context(), order), unavailable, "without an answer")
				if n := requests.Load() - 1; n != c.requests {
					t.Errorf("%d requests, want %d", n, c.requests)
				}
			})
		})
	}
}

func TestHTTPWaitsForADescriptor(t *testing.T) {
	for _, shortage := range []error{
		os.NewSyscallError("socket", syscall.EMFILE),
		os.NewSyscallError("socket", syscall.ENFILE),
		&net.DNSError{Err: "dial udp 127.0.0.1:53: socket: " + syscall.EMFILE.Error()},
	} {
		synctest.Test(t, func(t *testing.T) {
			transport := scripted(t, func(w io.Writer, _ int) bool { return write(w, emptyOK) })
			dial, freed := transport.DialContext, time.Now().Add(10*time.Second)
			transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
				if time.Now().Before(freed) {
					return nil, &net.OpError{Op: "dial", Err: shortage}
				}
				return dial(ctx, network, address)
			}
			h := over(transport, target.HTTPConfig{})
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			wantOutcome(t, h.Handle(ctx, order), unavailable, "ulimit -n")
			wantOutcome(t, h.Handle(t.Context(), order), committed)
		})
	}
}
