package target

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/poller/poller"
)

const (
	// A token is renewed this long before it expires, so that none does on its way.
	renewalMargin = 10 * time.Second
	// When a replacement is refused from its first use, the next will be too.
	// It is kept this long, since issuers limit tokens and some bill for them.
	replacementPause = 10 * time.Second
	// A 403 may mean a dead token, but more often does not. It replaces one at most this often.
	forbiddenPause = 30 * time.Second

	maxTokenBytes = 1 << 20 // of the issuer's answer
)

var errClientRefused = errors.New("check the client's id, secret, scopes and audience")

func checkOAuth(cfg *HTTPConfig, header http.Header, bad *problems) {
	if cfg.OAuthTokenURL == "" {
		if cfg.OAuthClientID+cfg.OAuthClientSecret+cfg.OAuthAudience+cfg.OAuthForm != "" || len(cfg.OAuthScopes) > 0 {
			bad.check("OAuthTokenURL", errors.New("not set, but other OAuth settings are"))
		}
		return
	}
	endpoint, err := parseEndpoint(cfg.OAuthTokenURL)
	switch {
	case endpoint.User != nil:
		err = errors.New("holds a user and password; give them as the client's id and secret")
	case header["Authorization"] != nil || cfg.SigV4 != "":
		err = errors.New("a token needs the Authorization header, which the headers, the URL's password or SigV4 already use")
	}
	bad.check("OAuthTokenURL", err)
	bad.check("OAuthClientID", checkClientPart(cfg.OAuthClientID))
	bad.check("OAuthClientSecret", checkClientPart(cfg.OAuthClientSecret))
	bad.check("OAuthForm", checkForm(cfg.OAuthForm))
}

// checkForm quotes no value, which may be secret.
func checkForm(text string) error {
	errSpelling := errors.New("not fields such as resource=api&tenant=7, written as in a URL's query")
	form, err := url.ParseQuery(text)
	switch {
	case err != nil || hasControl(text):
		return errSpelling
	case usesSecret(text):
		return errors.New("{secret} cannot stand in the form, but only in the client's id and secret")
	}
	for name, values := range form {
		switch {
		case name == "" || slices.Contains(values, ""):
			return errSpelling
		case slices.Contains([]string{"client_id", "client_secret", "scope", "audience"}, name):
			return fmt.Errorf("%s has a setting of its own", name)
		}
	}
	return nil
}

func checkClientPart(text string) error {
	if text == "" {
		return errors.New("not set, but the token's URL is")
	}
	return checkSecretSpelling(text)
}

// A token is an OAuth2 access token.
type token struct {
	authorization string    // the header's value
	renewAt       time.Time // zero if it does not expire
	keepUntil     time.Time // unless it has been accepted
	accepted      atomic.Bool
}

func (t *token) expired(now time.Time) bool { return !t.renewAt.IsZero() && !now.Before(t.renewAt) }

func (t *token) noteAnswer(status int) {
	if t != nil && status != http.StatusUnauthorized {
		t.accepted.Store(true)
	}
}

func (t *token) worthReplacing(now time.Time) bool {
	return t.accepted.Load() || !now.Before(t.keepUntil)
}

// A tokenEndpoint issues tokens. The cache calls it one fetch at a time.
type tokenEndpoint struct {
	// config remembers whether the client goes in a header or in the form.
	config *clientcredentials.Config
	client *http.Client
	label  string
	last   *token
}

func newTokenEndpoint(cfg *HTTPConfig, transport http.RoundTripper) *tokenEndpoint {
	endpoint, _ := parseEndpoint(cfg.OAuthTokenURL)
	e := &tokenEndpoint{
		config: &clientcredentials.Config{TokenURL: cfg.OAuthTokenURL, Scopes: slices.Clone(cfg.OAuthScopes)},
		// A redirect would take the client's secret along.
		client: &http.Client{Transport: jsonLabeller{transport}, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		label:  "get a token from " + endpoint.Host,
	}
	e.config.EndpointParams, _ = url.ParseQuery(cfg.OAuthForm) // it has been checked
	if cfg.OAuthAudience != "" {
		e.config.EndpointParams.Set("audience", cfg.OAuthAudience)
	}
	return e
}

func (e *tokenEndpoint) fetch(ctx context.Context, s *secrets) (*token, error) {
	e.config.ClientID, e.config.ClientSecret = s.clientID, s.clientSecret
	issued, err := e.config.Token(context.WithValue(ctx, oauth2.HTTPClient, e.client))
	if err != nil {
		return nil, poller.Unavailable(fmt.Errorf("%s: %w", e.label, tokenError(ctx, err)))
	}
	// Issuers have many words for a bearer token, and any other kind needs more than a header.
	t := &token{authorization: "Bearer " + issued.AccessToken}
	if hasControl(t.authorization) {
		return nil, poller.Unavailable(fmt.Errorf("%s: it holds a control character, which a header cannot", e.label))
	}
	now := time.Now()
	if !issued.Expiry.IsZero() {
		// By the wall clock, which unlike the monotonic one counts the time that a laptop slept.
		t.renewAt = issued.Expiry.Add(-min(renewalMargin, issued.Expiry.Sub(now)/2)).Round(0)
	}
	if e.last != nil && !e.last.accepted.Load() {
		t.keepUntil = now.Add(replacementPause)
	}
	e.last = t
	return t, nil
}

// A jsonLabeller calls JSON by its name. Package oauth2 reads text/plain as a form.
type jsonLabeller struct{ next http.RoundTripper }

func (l jsonLabeller) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := l.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	var a answer
	if err := a.read(resp.Body, maxTokenBytes, 0); err != nil {
		return nil, err
	}
	if json.Valid([]byte(a.body)) {
		resp.Header.Set("Content-Type", "application/json")
	}
	resp.Body = io.NopCloser(strings.NewReader(a.body))
	return resp, nil
}

// tokenError leaves out the answer's own words, which may echo the client's secret.
func tokenError(ctx context.Context, err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return transportError(ctx, failed.Err)
	}
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return errors.New("the answer holds no access token")
	}
	status := refusal.Response.StatusCode
	err = errors.New(statusText(status))
	switch refusal.ErrorCode {
	case "invalid_request", "invalid_client", "invalid_grant", "invalid_scope", "invalid_target",
		"unauthorized_client", "unsupported_grant_type", "access_denied":
		return fmt.Errorf("%w (%s); %w", err, refusal.ErrorCode, errClientRefused)
	}
	if status == http.StatusBadRequest || refusedCredentials(status) {
		return fmt.Errorf("%w; %w", err, errClientRefused)
	}
	return withRetryAfter(err, refusal.Response.Header)
}
