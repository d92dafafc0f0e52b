package target

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/poller/poller/internal/httpshare"
	"github.com/poller/poller/internal/redact"
)

// transportError keeps the text of the errors that are known to quote nothing.
// Others show a malformed answer, which may echo the request.
func transportError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("no answer yet: %w", ctx.Err())
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op
	}
	if proxy, ok := errors.AsType[*httpshare.ProxyError](err); ok {
		return proxy
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificate
	}
	text := "the connection failed, or the answer was not HTTP"
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		text = "the server does not speak TLS"
	} else if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		text = "the connection timed out"
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		text = "the server closed the connection without an answer"
	}
	return redact.Reword(err, text)
}

// connect opens and closes a connection, as like the transport's own as it can.
func connect(ctx context.Context, transport http.RoundTripper, endpoint *url.URL) error {
	ctx, cancel := context.WithTimeout(ctx, httpshare.ConnectTimeout)
	defer cancel()
	t, ok := transport.(*http.Transport)
	if !ok {
		t = httpshare.NewTransport()
	}
	t = t.Clone()
	t.MaxConnsPerHost = 0               // with a limit, closing what NewClientConn made panics in Go 1.26
	if proxy := t.Proxy; proxy != nil { // NewClientConn leaves out the port, which NO_PROXY may name
		t.Proxy = func(*http.Request) (*url.URL, error) { return proxy(&http.Request{URL: endpoint}) }
	}
	conn, err := t.NewClientConn(ctx, endpoint.Scheme, net.JoinHostPort(endpoint.Hostname(), endpoint.Port()))
	if err != nil {
		return fmt.Errorf("connect to %s: %w", endpoint.Host, err)
	}
	_ = conn.Close()
	return nil
}
