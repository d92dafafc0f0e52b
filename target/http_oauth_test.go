package target_test

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/target"
)

// inMemory serves requests without a network, each after the latency.
func inMemory(latency time.Duration, handler http.HandlerFunc) transportFunc {
	return func(r *http.Request) (*http.Response, error) {
		time.Sleep(latency)
		w := httptest.NewRecorder()
		handler(w, r)
		return w.Result(), nil
	}
}

// An issuer gives out tokens at /token, and wants the newest anywhere else.
type issuer struct {
	formOnly bool             // the client may not use basic authentication
	api      http.HandlerFunc // for requests with the token; nil accepts them

	mu                     sync.Mutex
	secret, valid          string
	expires                time.Time
	asked, issued, refused int
	form                   url.Values
}

func (s *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case r.URL.Path == "/token":
		s.issue(w, r)
	case r.Header.Get("Authorization") != "Bearer "+s.valid || time.Now().After(s.expires):
		s.refused++
		w.WriteHeader(http.StatusUnauthorized)
	case s.api != nil:
		s.api(w, r)
	}
}

func (s *issuer) issue(w http.ResponseWriter, r *http.Request) {
	s.asked++
	w.Header().Set("Content-Type", "application/json")
	_ = r.ParseForm()
	id, secret, _ := r.BasicAuth()
	if s.form = r.PostForm; s.formOnly {
		id, secret = s.form.Get("client_id"), s.form.Get("client_secret")
	}
	if id != "poller" || secret != cmp.Or(s.secret, private) {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"error": "invalid_client", "error_description": %q}`, secret)
		return
	}
	s.issued++
	s.valid, s.expires = fmt.Sprint(private, s.issued), time.Now().Add(time.Hour)
	fmt.Fprintf(w, `{"access_token": %q, "token_type": "bearer", "expires_in": 3600}`, s.valid)
}

// revoke also changes the client's secret, if one is given.
func (s *issuer) revoke(secret string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.valid, s.secret = "revoked", secret
}

func oauthClient(handler http.HandlerFunc) target.HTTPConfig {
	return target.HTTPConfig{
		URL: "http://127.0.0.1/orders", OAuthTokenURL: "http://127.0.0.1/token?key=" + private,
		OAuthClientID: "poller", OAuthClientSecret: private, Transport: inMemory(time.Millisecond, handler),
	}
}

// together makes 50 calls at once.
func together(t *testing.T, h *target.HTTP, want string, mentions ...string) {
	var done sync.WaitGroup
	for range 50 {
		done.Go(func() { wantOutcome(t, h.Handle(t.Context(), order), want, mentions...) })
	}
	done.Wait()
}

func TestHTTPCallsShareATokenAndOneFetchAfterItIsRevoked(t *testing.T) {
	for formOnly, wantAsked := range map[bool]int{false: 3, true: 4} {
		synctest.Test(t, func(t *testing.T) {
			s := &issuer{formOnly: formOnly}
			cfg := oauthClient(s.ServeHTTP)
			cfg.OAuthScopes, cfg.OAuthAudience = []string{"read", "write"}, "https://api.test"
			h := must(target.NewHTTP(cfg))
			for range 3 {
				together(t, h, committed)
				s.revoke("")
			}
			if s.issued != 3 || s.asked != wantAsked || s.refused != 100 {
				t.Errorf("%d tokens in %d requests after %d refusals, want 3 in %d after 100", s.issued, s.asked, s.refused, wantAsked)
			}
			if s.form.Get("grant_type") != "client_credentials" || s.form.Get("scope") != "read write" || s.form.Get("audience") != "https://api.test" {
				t.Errorf("asked with %v", s.form)
			}
		})
	}
}

func TestHTTPRenewsATokenBeforeItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &issuer{}
		h := must(target.NewHTTP(oauthClient(s.ServeHTTP)))
		for end := time.Now().Add(150 * time.Minute); time.Now().Before(end); time.Sleep(7 * time.Second) {
			wantOutcome(t, h.Handle(t.Context(), order), committed)
		}
		if s.issued != 3 || s.refused > 0 {
			t.Errorf("%d tokens of an hour, and %d refusals, in two and a half hours", s.issued, s.refused)
		}
	})
}

func TestHTTPAsksForFewTokensWhenAllAreRefused(t *testing.T) {
	for status, want := range map[int]int{http.StatusUnauthorized: 7, http.StatusForbidden: 3} {
		synctest.Test(t, func(t *testing.T) {
			s := &issuer{api: func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }}
			h := must(target.NewHTTP(oauthClient(s.ServeHTTP)))
			for range 60 {
				together(t, h, unavailable, fmt.Sprint(status))
				time.Sleep(time.Second)
			}
			if s.issued != want {
				t.Errorf("%d tokens in a minute of status %d, want %d", s.issued, status, want)
			}
		})
	}
}

func TestHTTPFailingTokenEndpointIsAnOutage(t *testing.T) {
	for _, c := range []struct {
		status        int
		body, mention string
	}{
		{503, private, "503 Service Unavailable; retry after 30s"},
		{400, `{"error": "invalid_scope", "error_description": "` + private + `"}`, "(invalid_scope); check the client's"},
		{401, `{"error": "` + private + `"}`, "401 Unauthorized; check the client's"},
		{307, "", "redirects are not followed"},
		{200, "<html>" + private, "no access token"},
		{200, `{"access_token": "` + private + `\r\nX: 1"}`, "control character"},
	} {
		synctest.Test(t, func(t *testing.T) {
			asked := 0
			cfg := oauthClient(func(w http.ResponseWriter, r *http.Request) {
				if asked++; r.URL.Path != "/token" {
					t.Errorf("a request went to %s", r.URL.Path)
				}
				w.Header().Set("Content-Type", "application/json")
				w.Header().Set("Location", "/elsewhere")
				w.Header().Set("Retry-After", "30")
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			})
			cfg.PermanentStatuses = []int{c.status + 1, 400, 401, 503}
			h := must(target.NewHTTP(cfg))
			together(t, h, unavailable, "get a token", c.mention)
			if asked > 2 { // with the client in a header, and then in the form
				t.Errorf("%d requests for the calls of one moment", asked)
			}
			wantOutcome(t, h.Ready(t.Context()), unavailable, c.mention)
		})
	}
}

func TestHTTPUnreachableTokenEndpointIsAnOutageThatHidesItsURL(t *testing.T) {
	cfg := oauthClient(nil)
	cfg.Transport = transportFunc(func(*http.Request) (*http.Response, error) { return nil, errors.New(private) })
	wantOutcome(t, must(target.NewHTTP(cfg)).Handle(t.Context(), poller.Message{}), unavailable, "get a token from 127.0.0.1")
}

func TestHTTPReadsTheClientSecretAgainOnlyWhenItIsRefused(t *testing.T) {
	s := &issuer{}
	v, awsCfg := newVault(t, `{"id": "poller", "secret": "`+private+`"}`)
	cfg := oauthClient(s.ServeHTTP)
	cfg.OAuthClientID, cfg.OAuthClientSecret, cfg.Secret, cfg.AWS = "{secret:id}", "{secret:secret}", "client", awsCfg
	h := must(target.NewHTTP(cfg))
	together(t, h, committed)
	s.revoke("")
	together(t, h, committed)
	s.revoke("rotated")
	v.secret.Store(new(`{"id": "poller", "secret": "rotated"}`))
	together(t, h, committed)
	if v.reads.Load() != 2 || s.issued != 3 {
		t.Errorf("%d reads of the secret and %d tokens, want 2 and 3", v.reads.Load(), s.issued)
	}
}

// issuing answers a request for a token as given. Its API wants "Bearer abc".
func issuing(contentType, body string) *target.HTTP {
	return must(target.NewHTTP(oauthClient(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/token" {
			w.Header().Set("Content-Type", contentType)
			fmt.Fprint(w, body)
		} else if r.Header.Get("Authorization") != "Bearer abc" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})))
}

func TestHTTPSendsATokenAsBearerWhateverItsIssuerCallsIt(t *testing.T) {
	for _, kind := range []string{"jwt-bearer", "BearerToken", "access_token", ""} {
		h := issuing("application/json", `{"access_token": "abc", "token_type": "`+kind+`"}`)
		wantOutcome(t, h.Handle(t.Context(), order), committed)
	}
}

func TestHTTPReadsATokenHoweverItsAnswerIsLabelled(t *testing.T) {
	const form = "application/x-www-form-urlencoded"
	for _, label := range []string{"text/plain; charset=utf-8", form, "text/html", ""} {
		for _, body := range []string{`{"access_token": "abc"}`, "\ufeff{\"access_token\": \"abc\"}\r\n"} {
			wantOutcome(t, issuing(label, body).Handle(t.Context(), order), committed)
		}
		wantOutcome(t, issuing(label, `{"error": "invalid_scope"}`).Handle(t.Context(), order), unavailable, "invalid_scope")
	}
	for _, label := range []string{"text/plain", form} {
		wantOutcome(t, issuing(label, "access_token=abc").Handle(t.Context(), order), committed)
	}
}

func TestHTTPReplacesADeadTokenThatGetsA403(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var issued atomic.Int32
		var dies atomic.Pointer[time.Time]
		h := must(target.NewHTTP(oauthClient(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/token" {
				dies.Store(new(time.Now().Add(time.Minute)))
				fmt.Fprintf(w, `{"access_token": "%d"}`, issued.Add(1))
			} else if r.Header.Get("Authorization") != fmt.Sprint("Bearer ", issued.Load()) || time.Now().After(*dies.Load()) {
				w.WriteHeader(http.StatusForbidden)
			}
		})))
		for range 25 {
			together(t, h, committed)
			time.Sleep(7 * time.Second)
		}
		if n := issued.Load(); n != 3 {
			t.Errorf("%d tokens that last a minute in three minutes", n)
		}
	})
}

func TestHTTPAddsFieldsToTheRequestForAToken(t *testing.T) {
	s := &issuer{}
	cfg := oauthClient(s.ServeHTTP)
	cfg.OAuthAudience, cfg.OAuthForm = "shop", "resource=https://api.test/&grant_type=account_credentials"
	wantOutcome(t, must(target.NewHTTP(cfg)).Ready(t.Context()), committed)
	if got := s.form.Encode(); got != "audience=shop&grant_type=account_credentials&resource=https%3A%2F%2Fapi.test%2F" {
		t.Errorf("asked with %s", got)
	}
	for _, cfg.OAuthForm = range []string{"resource: " + private, "a=%" + private, "=" + private, "a=b\nc=d", "scope=a", "client_secret=" + private, "a={secret:b}"} {
		_, err := target.NewHTTP(cfg)
		wantBadFields(t, err, "OAuthForm")
	}
}
