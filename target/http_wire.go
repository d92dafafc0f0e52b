package target

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/poller/poller/internal/descriptors"
	"github.com/poller/poller/internal/httpshare"
	"github.com/poller/poller/internal/redact"
)

const (
	// A success is read to its end, since a server may stop its work when the
	// caller hangs up. The bound is for an answer that has no end.
	maxSuccessBytes = 64 << 20
	// Any other answer is read for the patterns, or only to keep its connection.
	// Past these bounds a new connection is cheaper.
	maxDrainBytes = 256 << 10
	maxDrainTime  = time.Second

	// A request that crosses the close of an idle connection fails within one
	// round trip. One that fails later has been worked on.
	maxCrossingTime = time.Second
	// descriptorPause is the mean wait for someone to close a file.
	descriptorPause = 100 * time.Millisecond
)

// A wire gets requests to the server, through the mishaps that are neither its
// fault nor the message's. It goes without http.Client, which would follow
// redirects and quote the URL.
type wire struct {
	transport   http.RoundTripper
	multiplexed atomic.Bool // the server speaks HTTP/2, so a request needs no socket of its own
}

// An answer is what counts of a response.
type answer struct {
	status  int
	header  http.Header
	quotas  quotas
	body    string // empty unless the judge wants all of it
	tooLong bool   // for the judge to want
	cut     error  // why a success did not reach its end
}

// exchange sends the request that build makes, and reads the answer.
func (w *wire) exchange(ctx context.Context, build func(context.Context) (*http.Request, error), j *judge) (answer, error) {
	// A shared pool takes a socket for each connection itself.
	if _, pooled := w.transport.(httpshare.Common); !pooled && !w.multiplexed.Load() {
		if httpshare.Process().TakeSocket(ctx) != nil {
			return answer{}, descriptorError(ctx)
		}
		defer httpshare.Process().FreeSocket()
	}
	for transport, repeated := w.transport, false; ; {
		var watch connectionWatch
		req, err := build(watch.attach(ctx))
		if err != nil {
			return answer{}, err
		}
		watch.header = req.Header
		resp, err := w.roundTrip(transport, req, j)
		switch {
		case lackedDescriptor(err):
			select {
			case <-time.After(rand.N(2 * descriptorPause)):
			case <-ctx.Done():
				return answer{}, descriptorError(ctx)
			}
		case !repeated && ctx.Err() == nil && watch.crossedClose(resp.status):
			transport, repeated = w.reconnect(), true
		case err != nil:
			return answer{}, transportError(ctx, err)
		case resp.status == http.StatusProxyAuthRequired && watch.peer.Load() != nil: // plain HTTP has no tunnel to refuse
			return answer{}, &httpshare.ProxyError{Address: *watch.peer.Load(), Status: resp.status}
		default:
			return resp, nil
		}
	}
}

// reconnect returns a transport whose next request has a new connection.
func (w *wire) reconnect() http.RoundTripper {
	if common, ok := w.transport.(httpshare.Common); ok {
		return common.Unpooled() // the other hosts keep their connections
	}
	// The transport took its newest idle connection, so the others are closed too.
	(&http.Client{Transport: w.transport}).CloseIdleConnections()
	return w.transport
}

func (w *wire) roundTrip(transport http.RoundTripper, req *http.Request, j *judge) (answer, error) {
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()
	w.multiplexed.Store(resp.ProtoMajor > 1)
	a := answer{status: resp.StatusCode, header: resp.Header}
	switch keep := j.wanted(a.status); {
	case resp.Body == http.NoBody:
	case j.isSuccess(a.status):
		if err := a.read(resp.Body, keep, maxSuccessBytes); err != nil {
			a.cut = cutError(req.Context(), resp, err)
		}
	case resp.ContentLength <= max(keep, maxDrainBytes):
		timer := time.AfterFunc(maxDrainTime, func() { _ = resp.Body.Close() })
		defer timer.Stop()
		_ = a.read(resp.Body, keep, maxDrainBytes) // the status can decide alone
	}
	return a, nil
}

// read keeps a body of up to keep bytes. Of a longer one it reads so many more.
func (a *answer) read(body io.Reader, keep, more int64) error {
	start, err := io.ReadAll(io.LimitReader(body, keep+1))
	if a.tooLong = int64(len(start)) > keep; !a.tooLong {
		a.body = strings.TrimPrefix(string(start), "\ufeff")
	} else if err == nil {
		_, err = io.Copy(io.Discard, io.LimitReader(body, more))
	}
	return err
}

func newRequest(ctx context.Context, method string, to *url.URL, header http.Header, body string) *http.Request {
	open := func() (io.ReadCloser, error) {
		if body == "" {
			return http.NoBody, nil
		}
		return io.NopCloser(strings.NewReader(body)), nil
	}
	req := &http.Request{Method: method, URL: to, Host: header.Get("Host"), Header: header, ContentLength: int64(len(body))}
	req.Body, _ = open()
	// With a body that it can rewind, net/http repeats a request that it never
	// wrote. But these it would repeat after any failure, on each idle connection.
	if method != http.MethodGet && header["Idempotency-Key"] == nil && header["X-Idempotency-Key"] == nil {
		req.GetBody = open
	}
	return req.WithContext(ctx)
}

// A connectionWatch sees what became of one request's connection, and makes the
// request the last on an old one.
type connectionWatch struct {
	header   http.Header               // the request's own, which is written after GotConn
	reusedAt atomic.Pointer[time.Time] // nil on a new connection
	peer     atomic.Pointer[string]    // the address of the proxy, or else of the server
	answered atomic.Bool
}

func (w *connectionWatch) attach(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(address string) {
			w.peer.Store(&address)
			w.reusedAt.Store(nil)
		},
		GotConn: func(info httptrace.GotConnInfo) {
			if info.Reused {
				w.reusedAt.Store(new(time.Now()))
			}
			if httpshare.IsOld(info.Conn) {
				w.header.Set("Connection", "close") // over HTTP/2, net/http lets the other calls finish
			}
		},
		GotFirstResponseByte: func() { w.answered.Store(true) },
	})
}

// crossedClose reports whether the server closed the connection for being idle
// as the request set out. Some do so in silence, and some with a 408.
func (w *connectionWatch) crossedClose(status int) bool {
	at := w.reusedAt.Load()
	silent := status == 0 && !w.answered.Load()
	return at != nil && time.Since(*at) < maxCrossingTime && (silent || status == http.StatusRequestTimeout)
}

func lackedDescriptor(err error) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok { // it keeps only the text of its cause
		return strings.Contains(lookup.Err, syscall.EMFILE.Error())
	}
	return descriptors.Exhausted(err)
}

func descriptorError(ctx context.Context) error {
	return fmt.Errorf("not sent: no file descriptor came free; raise ulimit -n or lower the concurrency: %w", ctx.Err())
}

// cutError is nil for an answer of no stated length, which ends however its connection does.
func cutError(ctx context.Context, resp *http.Response, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("the answer had not ended: %w", ctx.Err())
	}
	if resp.ProtoMajor == 1 && resp.ContentLength < 0 && len(resp.TransferEncoding) == 0 {
		return nil
	}
	return redact.Reword(err, "the answer broke off")
}
