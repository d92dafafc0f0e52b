package target

import (
	"context"
	"errors"
	"net/http"
	"time"
)

// secretPause is the least time between the reads of the secret that refusals
// cause. Each read is billed, and a spent quota refuses every call.
const secretPause = 10 * time.Second

// An auth keeps the credentials that all of a target's calls share.
type auth struct {
	secrets *cache[secrets]
	tokens  *cache[token] // nil without OAuth
}

// credentials are what one request is sent with.
type credentials struct {
	*secrets
	token *token // nil without OAuth
}

func (c credentials) equal(other credentials) bool {
	return c.source == other.source && (c.token == nil || c.token.authorization == other.token.authorization)
}

func newAuth(cfg *HTTPConfig, secrets *cache[secrets], transport http.RoundTripper) *auth {
	a := &auth{secrets: secrets}
	if cfg.OAuthTokenURL != "" {
		endpoint := newTokenEndpoint(cfg, transport)
		a.tokens = newCache(func(ctx context.Context) (*token, error) { return a.fetchToken(ctx, endpoint) })
	}
	return a
}

func (a *auth) current(ctx context.Context) (c credentials, err error) {
	if c.secrets, err = a.secrets.get(ctx); err == nil && c.certificate != nil && time.Now().After(c.certificate.Leaf.NotAfter) {
		c.secrets, err = a.secrets.replace(ctx, c.secrets, secretPause)
	}
	if err != nil || a.tokens == nil {
		return c, err
	}
	if c.token, err = a.tokens.get(ctx); err == nil && c.token.expired(time.Now()) {
		c.token, err = a.tokens.replace(ctx, c.token, 0)
	}
	return c, err
}

// renew fetches again what a 401 or a 403 may have been about. The calls that
// were refused with the same credentials share one fetch.
func (a *auth) renew(ctx context.Context, refused credentials, status int, meaning verdict) (c credentials, err error) {
	c = refused
	if c.sent {
		pause := secretPause
		if meaning == reject { // the message gets no later call
			pause = 0
		}
		if c.secrets, err = a.secrets.replace(ctx, c.secrets, pause); err != nil {
			return c, err
		}
	}
	switch {
	case c.token == nil:
	case status == http.StatusForbidden:
		c.token, err = a.tokens.replace(ctx, c.token, forbiddenPause)
	case c.token.worthReplacing(time.Now()):
		c.token, err = a.tokens.replace(ctx, c.token, 0)
	}
	return c, err
}

// noteFailure reads a certificate again for later calls. A server that refuses
// one may just hang up, so any failure counts.
func (a *auth) noteFailure(ctx context.Context, used *secrets) {
	if used.certificate != nil {
		_, _ = a.secrets.replace(ctx, used, secretPause) // the call has its own error
	}
}

// fetchToken tries once more if the client was refused and its secret has changed since.
func (a *auth) fetchToken(ctx context.Context, endpoint *tokenEndpoint) (*token, error) {
	used, err := a.secrets.get(ctx)
	if err != nil {
		return nil, err
	}
	t, err := endpoint.fetch(ctx, used)
	if err == nil {
		return t, nil
	}
	if !errors.Is(err, errClientRefused) {
		a.noteFailure(ctx, used)
		return nil, err
	}
	fresh, readErr := a.secrets.replace(ctx, used, secretPause)
	if readErr != nil || fresh.source == used.source {
		return nil, errors.Join(err, readErr)
	}
	return endpoint.fetch(ctx, fresh)
}
