package target

import (
	"context"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/placeholder"
)

// HTTP sends each message as the body of one request, with the headers of an
// Elastic Beanstalk worker. The answer decides what becomes of it.
type HTTP struct {
	method        string
	url           *url.URL
	urlFields     *placeholder.URL    // nil if url is the same for every message
	tasks         map[string]*url.URL // where a periodic task may go, by its path
	body          *placeholder.Body   // nil to send the message's own
	label         string              // method and host: the rest of a URL may be secret
	workerHeaders bool
	auth          *auth
	signer        *signer // nil for none
	judge         *judge
	wire          *wire
}

// A delivery is what one request carries: a message, or a batch.
type delivery struct {
	id   string // the same on each attempt
	url  *url.URL
	body string
	msg  *poller.Message // nil for a batch
}

// Handle is a [poller.Handler]. It follows no redirect. It repeats a request
// only when that can be mended at once: with a new token or secret, by AWS's
// clock, on a new connection, or without attributes that are too large for the
// server's headers.
func (h *HTTP) Handle(ctx context.Context, msg poller.Message) error {
	to, err := h.urlOf(&msg)
	if err != nil {
		return poller.Permanent(err)
	}
	body, err := h.bodyOf(&msg)
	if err != nil {
		return poller.Permanent(err)
	}
	resp, err := h.deliver(ctx, delivery{id: msg.ID, url: to, body: body, msg: &msg})
	if err == nil {
		_, err = h.judge.decide(resp)
	}
	return err
}

// Ready checks that the secret, the token and the signing credentials, if any,
// can be had. Each is kept for the calls that follow.
func (h *HTTP) Ready(ctx context.Context) error {
	if _, err := h.auth.current(ctx); err != nil || h.signer == nil {
		return err
	}
	_, err := h.signer.retrieve(ctx)
	return err
}

// Probe makes the checks of [HTTP.Ready], then connects to the endpoint, with
// TLS for https, and sends no request. For plain HTTP behind a proxy, it
// gets only as far as the proxy.
func (h *HTTP) Probe(ctx context.Context) error {
	if err := h.Ready(ctx); err != nil {
		return err
	}
	return connect(ctx, h.wire.transport, h.url)
}

func (h *HTTP) urlOf(msg *poller.Message) (*url.URL, error) {
	switch {
	case h.workerHeaders && isTask(msg):
		return h.taskURL(msg)
	case h.urlFields != nil:
		return h.urlFields.Fill(h.url, fieldsOf(msg))
	}
	return h.url, nil
}

func (h *HTTP) bodyOf(msg *poller.Message) (string, error) {
	if h.body == nil {
		return msg.Body, nil
	}
	return h.body.Fill(fieldsOf(msg))
}

// deliver returns the endpoint's answer, or else the handler's result.
func (h *HTTP) deliver(ctx context.Context, d delivery) (answer, error) {
	used, err := h.auth.current(ctx)
	if err != nil {
		return answer{}, blameTarget(ctx, err)
	}
	offset := h.signer.offset()
	resp, err := h.send(ctx, d, used)
	if err != nil || h.judge.isSuccess(resp.status) || !refusedCredentials(resp.status) || resp.overQuota() {
		return resp, err
	}
	meaning, _ := h.judge.weigh(resp)
	fresh, err := h.auth.renew(ctx, used, resp.status, meaning)
	if err != nil {
		return answer{}, blameTarget(ctx, fmt.Errorf("%s: status %d, then %w", h.label, resp.status, err))
	}
	if corrected := h.signer.correctClock(offset, resp); !corrected && fresh.equal(used) {
		return resp, nil
	}
	return h.send(ctx, d, fresh)
}

// send tries with all of a message's attributes, and then with those that any server takes.
func (h *HTTP) send(ctx context.Context, d delivery, c credentials) (answer, error) {
	for maxAttrBytes := math.MaxInt; ; maxAttrBytes = safeAttrBytes {
		header, attrBytes, err := h.header(d, c, maxAttrBytes)
		if err != nil {
			return answer{}, poller.Permanent(err)
		}
		resp, err := h.wire.exchange(ctx, func(ctx context.Context) (*http.Request, error) {
			return h.request(ctx, d, header, c)
		}, h.judge)
		if err != nil {
			h.auth.noteFailure(ctx, c.secrets)
			return answer{}, blameTarget(ctx, fmt.Errorf("%s: %w", h.label, err))
		}
		c.token.noteAnswer(resp.status)
		resp.quotas = readQuotas(resp.header, time.Now())
		for _, q := range resp.quotas {
			poller.ReportQuota(ctx, q.remaining, q.reset)
		}
		if attrBytes <= safeAttrBytes || h.judge.isSuccess(resp.status) || !refusedHeaders(resp.status) {
			return resp, nil
		}
	}
}

// request is made for each attempt, since a signature holds the time.
func (h *HTTP) request(ctx context.Context, d delivery, header http.Header, c credentials) (*http.Request, error) {
	header = maps.Clone(header) // signatures and the wire add to it
	req := newRequest(ctx, h.method, d.url, header, d.body)
	if c.signingKeys != nil {
		signWebhook(header, d.body, c.signingKeys)
	}
	if h.signer != nil {
		return req, h.signer.sign(req, d.body)
	}
	return req, nil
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

func fieldsOf(msg *poller.Message) *placeholder.Message {
	return &placeholder.Message{ID: msg.ID, Group: msg.Group, Body: msg.Body, Attributes: msg.Attributes}
}
