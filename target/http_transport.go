package target

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/poller/poller/internal/httpshare"
	"github.com/poller/poller/internal/redact"
	"github.com/poller/poller/internal/settings"
)

// refusalWait is how long a probe gives a server to refuse a client certificate,
// or the lack of one. Under TLS 1.3 that comes after the handshake.
const refusalWait = time.Second

func newTransport(cfg *HTTPConfig, secrets *cache[secrets]) *http.Transport {
	t := httpshare.NewTransport()
	if cfg.TLSCert != "" {
		t.TLSClientConfig = &tls.Config{GetClientCertificate: func(info *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			s, err := secrets.get(info.Context())
			if err != nil {
				return nil, err
			}
			return s.certificate, nil
		}}
	}
	return t
}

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
	asked := watchForCertificateRequest(t)
	conn, err := t.NewClientConn(ctx, endpoint.Scheme, net.JoinHostPort(endpoint.Hostname(), endpoint.Port()))
	if err == nil {
		defer conn.Close()
		if asked.Load() {
			err = awaitRefusal(ctx, conn)
		}
	}
	switch {
	case err == nil:
		return nil
	case asked.Load():
		return fmt.Errorf("connect to %s: it asked for a client certificate, and then refused the connection; check %s: %w", endpoint.Host, settings.HTTPTLSCert.Name, err)
	}
	return fmt.Errorf("connect to %s: %w", endpoint.Host, err)
}

// watchForCertificateRequest changes t, but not which certificate it sends.
func watchForCertificateRequest(t *http.Transport) *atomic.Bool {
	var asked atomic.Bool
	t.TLSClientConfig = cmp.Or(t.TLSClientConfig, &tls.Config{})
	get, listed := t.TLSClientConfig.GetClientCertificate, t.TLSClientConfig.Certificates
	t.TLSClientConfig.GetClientCertificate = func(info *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if asked.Store(true); get != nil {
			return get(info)
		}
		for _, certificate := range listed {
			if info.SupportsCertificate(&certificate) == nil {
				return &certificate, nil
			}
		}
		return &tls.Certificate{}, nil
	}
	return &asked
}

func awaitRefusal(ctx context.Context, conn *http.ClientConn) error {
	ctx, stop := context.WithTimeout(ctx, refusalWait)
	defer stop()
	conn.SetStateHook(func(conn *http.ClientConn) {
		if conn.Err() != nil {
			stop()
		}
	})
	if conn.Err() == nil {
		<-ctx.Done()
	}
	return conn.Err()
}
