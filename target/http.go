package target

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/poller/poller"
)

// HTTP sends each message as the body of one request, with the headers of an
// Elastic Beanstalk worker. The answer's status decides what becomes of it.
type HTTP struct {
	method        string
	url           *url.URL
	label         string // method and host: the rest of a URL may be secret
	header        *cache[http.Header]
	workerHeaders bool
	replayable    bool    // net/http would repeat the request if it could rewind the body
	signer        *signer // nil for none
	verdicts      verdicts
	transport     http.RoundTripper
}

// Handle is a [poller.Handler]. It follows no redirect. It repeats a request
// only when that was refused and can be mended: with a secret that has changed,
// or without attributes that are too large for the server's headers.
func (h *HTTP) Handle(ctx context.Context, msg poller.Message) error {
	fixed, err := h.header.get(ctx)
	if err != nil {
		return blameTarget(ctx, err)
	}
	resp, err := h.deliver(ctx, &msg, *fixed)
	if err == nil && h.verdicts[resp.status] != commit && refusedCredentials(resp.status) {
		resp, err = h.redeliver(ctx, &msg, fixed, resp)
	}
	if err != nil {
		return blameTarget(ctx, fmt.Errorf("%s: %w", h.label, err))
	}
	return h.judge(resp)
}

// Ready checks that the secret and the signing credentials, if any, can be had.
// After a success the secret is not read again.
func (h *HTTP) Ready(ctx context.Context) error {
	if _, err := h.header.get(ctx); err != nil || h.signer == nil {
		return err
	}
	_, err := h.signer.retrieve(ctx)
	return err
}

// Probe makes the checks of [HTTP.Ready], then connects to the endpoint, with
// TLS for https, and sends nothing. Behind a proxy it connects to the proxy.
func (h *HTTP) Probe(ctx context.Context) error {
	if err := h.Ready(ctx); err != nil {
		return err
	}
	return connect(ctx, h.transport, h.url)
}

// An answer is what counts of a response.
type answer struct {
	status int
	header http.Header
}

// redeliver reads the secret again, and tries a new value at once.
func (h *HTTP) redeliver(ctx context.Context, msg *poller.Message, stale *http.Header, refusal answer) (answer, error) {
	fresh, err := h.header.replace(ctx, stale)
	if err != nil {
		return answer{}, fmt.Errorf("status %d, then %w", refusal.status, err)
	}
	if maps.EqualFunc(*fresh, *stale, slices.Equal) {
		return refusal, nil
	}
	return h.deliver(ctx, msg, *fresh)
}

func (h *HTTP) deliver(ctx context.Context, msg *poller.Message, fixed http.Header) (answer, error) {
	header, attrBytes := h.messageHeader(msg, fixed, math.MaxInt)
	resp, err := h.roundTrip(ctx, header, msg.Body)
	if err == nil && attrBytes > safeAttrBytes && h.verdicts[resp.status] != commit && refusedHeaders(resp.status) {
		header, _ = h.messageHeader(msg, fixed, safeAttrBytes)
		return h.roundTrip(ctx, header, msg.Body)
	}
	return resp, err
}

// roundTrip goes without http.Client, which would follow redirects and quote the URL.
func (h *HTTP) roundTrip(ctx context.Context, header http.Header, body string) (answer, error) {
	req := (&http.Request{
		Method: h.method, URL: h.url, Host: header.Get("Host"), Header: header,
		Body: newBody(body), ContentLength: int64(len(body)),
	}).WithContext(ctx)
	if !h.replayable {
		// Used only when a kept connection turns out dead before the server saw the request.
		req.GetBody = func() (io.ReadCloser, error) { return newBody(body), nil }
	}
	if h.signer != nil {
		if err := h.signer.sign(req, body); err != nil {
			return answer{}, err
		}
	}
	resp, err := h.transport.RoundTrip(req)
	if err != nil {
		return answer{}, transportError(ctx, err)
	}
	defer resp.Body.Close()
	drain(resp)
	return answer{resp.StatusCode, resp.Header}, nil
}

func newBody(body string) io.ReadCloser {
	if body == "" {
		return http.NoBody
	}
	return io.NopCloser(strings.NewReader(body))
}

// refusedCredentials includes 403, which API Gateway gives for an old key.
func refusedCredentials(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// refusedHeaders knows the statuses that servers give for too large a header.
func refusedHeaders(status int) bool {
	const cloudFrontHeaderTooLarge = 494
	return status == http.StatusRequestHeaderFieldsTooLarge || status == http.StatusBadRequest ||
		status == http.StatusRequestEntityTooLarge || status == cloudFrontHeaderTooLarge
}
