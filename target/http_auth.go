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

func newAuth(cfg *HTTPConfig, header http.Header, transport http.RoundTripper) *auth {
	a := &auth{secrets: newSecretsCache(cfg, header)}
	if cfg.OAuthTokenURL != "" {
		endpoint := newTokenEndpoint(cfg, transport)
		a.tokens = newCache(func(ctx context.Context) (*token, error) { return a.fetchToken(ctx, endpoint) })
	}
	return a
}

func (a *auth) current(ctx context.Context) (c credentials, err error) {
	if c.secrets, err = a.secrets.get(ctx); err != nil || a.tokens == nil {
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

// fetchToken tries once more if the client was refused and its secret has changed since.
func (a *auth) fetchToken(ctx context.Context, endpoint *tokenEndpoint) (*token, error) {
	used, err := a.secrets.get(ctx)
	if err != nil {
		return nil, err
	}
	t, err := endpoint.fetch(ctx, used)
	if !errors.Is(err, errClientRefused) {
		return t, err
	}
	fresh, readErr := a.secrets.replace(ctx, used, secretPause)
	if readErr != nil || fresh.source == used.source {
		return nil, errors.Join(err, readErr)
	}
	return endpoint.fetch(ctx, fresh)
}
