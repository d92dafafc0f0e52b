package target_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/poller/poller/internal/harness/wrongclock"
	"github.com/poller/poller/target"
)

// A vault is Secrets Manager with one secret. A blank one is denied.
type vault struct {
	secret, scope atomic.Pointer[string]
	reads         atomic.Int32
}

func newVault(t *testing.T, secret string) (*vault, aws.Config) {
	v := &vault{}
	v.secret.Store(&secret)
	return v, awsAt(t, func(w http.ResponseWriter, r *http.Request) {
		v.reads.Add(1)
		v.scope.Store(new(r.Header.Get("Authorization")))
		if *v.secret.Load() == "" {
			http.Error(w, `{"__type":"AccessDeniedException"}`, http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(map[string]*string{"SecretString": v.secret.Load()})
	})
}

func bearer(url string, awsCfg aws.Config) target.HTTPConfig {
	return target.HTTPConfig{URL: url, Secret: "token", Headers: map[string]string{"Authorization": "Bearer {secret}"}, AWS: awsCfg}
}

func TestHTTPReadsTheSecretOnceFromItsOwnRegion(t *testing.T) {
	v, awsCfg := newVault(t, `{"token": "abc\n", "tenant": 42}`)
	h, requests := capture(t, target.HTTPConfig{
		Secret: "arn:aws:secretsmanager:eu-west-1:123456789012:secret:api-AbCdEf", AWS: awsCfg,
		Headers: map[string]string{"X-Key": "{secret:tenant}/{secret:token}"},
	})
	for range 3 {
		wantOutcome(t, h.Ready(t.Context()), committed)
		wantOutcome(t, h.Handle(t.Context(), order), committed)
		if got := (<-requests).Header.Get("X-Key"); got != "42/abc" {
			t.Errorf("X-Key is %q", got)
		}
	}
	if v.reads.Load() != 1 || !strings.Contains(*v.scope.Load(), "/eu-west-1/secretsmanager/") {
		t.Errorf("%d reads, the last as %s", v.reads.Load(), *v.scope.Load())
	}
}

func TestHTTPConcurrentRefusalsShareOneReadOfTheSecret(t *testing.T) {
	const calls = 20
	for rotated, want := range map[string]struct {
		outcome  string
		requests int32
	}{"new": {committed, 2 * calls}, private: {unavailable, calls}} {
		var refused, done sync.WaitGroup
		var requests atomic.Int32
		refused.Add(calls)
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1) <= calls {
				refused.Done()
				refused.Wait()
			}
			if r.Header.Get("Authorization") != "Bearer new" {
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
		v, awsCfg := newVault(t, private)
		h := must(target.NewHTTP(bearer(url, awsCfg)))
		wantOutcome(t, h.Ready(t.Context()), committed)
		v.secret.Store(&rotated)
		for range calls {
			done.Go(func() { wantOutcome(t, h.Handle(t.Context(), order), want.outcome) })
		}
		done.Wait()
		if v.reads.Load() != 2 || requests.Load() != want.requests {
			t.Errorf("%d reads and %d requests, want 2 and %d", v.reads.Load(), requests.Load(), want.requests)
		}
	}
}

func TestHTTPSendsNothingWithoutAUsableSecret(t *testing.T) {
	for _, c := range []struct{ secret, header, mention string }{
		{"", "{secret}", "secretsmanager:GetSecretValue"},
		{" ", "{secret}", "empty"},
		{private + "\nmore", "{secret}", "line break"},
		{private, "{secret:token}", "not a JSON object"},
		{`{"other":"` + private + `"}`, "{secret:token}", `no key "token"`},
		{`{"token":["` + private + `"]}`, "{secret:token}", "neither a string"},
		{`{"token":null}`, "{secret:token}", "empty"},
	} {
		v, awsCfg := newVault(t, c.secret)
		h, requests := capture(t, target.HTTPConfig{Secret: "token", Headers: map[string]string{"X-Key": c.header}, AWS: awsCfg})
		wantOutcome(t, h.Ready(t.Context()), backsOff, c.mention)
		wantOutcome(t, h.Probe(t.Context()), backsOff, c.mention)
		wantOutcome(t, h.Handle(t.Context(), order), unavailable, c.mention)
		if len(requests) > 0 {
			t.Error("a request went out")
		}
		v.secret.Store(new(`{"token":"mended"}`))
		wantOutcome(t, h.Handle(t.Context(), order), committed)
	}
}

func TestHTTPRefusalIsUnavailableWhileTheSecretCannotBeReadAgain(t *testing.T) {
	v, awsCfg := newVault(t, private)
	cfg := bearer(serve(t, func(w http.ResponseWriter, _ *http.Request) {
		v.secret.Store(new(""))
		w.WriteHeader(http.StatusForbidden)
	}), awsCfg)
	cfg.PermanentStatuses = []int{http.StatusForbidden}
	wantOutcome(t, must(target.NewHTTP(cfg)).Handle(t.Context(), order), unavailable, "403", "secretsmanager:GetSecretValue")
}

func TestHTTPSignatureMatchesWhatArrives(t *testing.T) {
	_, awsCfg := newVault(t, "")
	h, requests := capture(t, target.HTTPConfig{URL: "/a%20b?z=1&a=2", SigV4: "execute-api", AWS: awsCfg})
	wantOutcome(t, h.Handle(t.Context(), described), committed)
	got := <-requests

	method, uri, _ := strings.Cut(got.Line, " ")
	again := must(http.NewRequestWithContext(t.Context(), method, "http://"+got.Host+uri, strings.NewReader(got.Body)))
	signature := got.Header.Get("Authorization")
	for name := range strings.SplitSeq(regexp.MustCompile(`SignedHeaders=([^,]+)`).FindStringSubmatch(signature)[1], ";") {
		if name != "host" && name != "content-length" {
			again.Header[http.CanonicalHeaderKey(name)] = got.Header.Values(name)
		}
	}
	sum := sha256.Sum256([]byte(got.Body))
	at := must(time.Parse("20060102T150405Z", got.Header.Get("X-Amz-Date")))
	err := v4.NewSigner().SignHTTP(t.Context(), must(awsCfg.Credentials.Retrieve(t.Context())), again, hex.EncodeToString(sum[:]), "execute-api", "us-east-1", at)
	if want := again.Header.Get("Authorization"); err != nil || signature != want {
		t.Errorf("signed as\n%s, want\n%s (%v)", signature, want, err)
	}
}

func TestHTTPSignsForTheRegionOfTheHost(t *testing.T) {
	_, awsCfg := newVault(t, "")
	for host, scope := range map[string]string{
		"abc.lambda-url.eu-west-1.test":      "/eu-west-1/lambda/",
		"abc.execute-api.us-gov-west-1.test": "/us-gov-west-1/lambda/",
		"api.test":                           "/us-east-1/lambda/",
	} {
		var got string
		inMemory := transportFunc(func(r *http.Request) (*http.Response, error) {
			got = r.Header.Get("Authorization")
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(""))}, nil
		})
		h := must(target.NewHTTP(target.HTTPConfig{URL: "https://" + host, SigV4: "lambda", AWS: awsCfg, Transport: inMemory}))
		if err := h.Handle(t.Context(), order); err != nil || !strings.Contains(got, scope) {
			t.Errorf("%s: signed as %q (%v), want %s", host, got, err, scope)
		}
	}
}

func TestHTTPSignsByTheEndpointsClockWhenTheLocalOneIsWrong(t *testing.T) {
	_, awsCfg := newVault(t, "")
	for _, ahead := range []time.Duration{20 * time.Minute, -20 * time.Minute} {
		var requests atomic.Int32
		api := wrongclock.Handler(ahead, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		synctest.Test(t, func(t *testing.T) {
			h := over(inMemory(time.Millisecond, func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				api.ServeHTTP(w, r)
			}), target.HTTPConfig{SigV4: "lambda", AWS: awsCfg})
			together(t, h, committed)
			together(t, h, committed)
		})
		if n := requests.Load(); n != 150 {
			t.Errorf("%d requests, want only the first 50 calls repeated", n)
		}
	}
}

func TestOnlyThisPackageBringsInOAuth2(t *testing.T) {
	for dir, want := range map[string]bool{".": true, "..": false} {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", dir).Output()
		if got := strings.Contains(string(out), "golang.org/x/oauth2\n"); err != nil || got != want {
			t.Errorf("%s: imports OAuth2 is %v (%v)", dir, got, err)
		}
	}
}

// Do makes the vault the SDK's HTTP client, for tests in virtual time.
func (v *vault) Do(*http.Request) (*http.Response, error) {
	v.reads.Add(1)
	body := must(json.Marshal(map[string]*string{"SecretString": v.secret.Load()}))
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(body))}, nil
}

// wantingNew is a target whose secret is old, and whose API answers that with status.
func wantingNew(awsCfg aws.Config, status int, permanent ...int) (*target.HTTP, *vault) {
	v := &vault{}
	v.secret.Store(new("old"))
	cfg := bearer("", awsCfg)
	cfg.AWS.HTTPClient, cfg.PermanentStatuses = v, permanent
	return over(inMemory(0, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer new" {
			w.WriteHeader(status)
		}
	}), cfg), v
}

func TestHTTPReadsTheSecretAFewTimesForManyRefusals(t *testing.T) {
	_, awsCfg := newVault(t, "")
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		synctest.Test(t, func(t *testing.T) {
			h, v := wantingNew(awsCfg, status)
			for range 72 {
				wantOutcome(t, h.Handle(t.Context(), order), unavailable)
				time.Sleep(250 * time.Millisecond)
			}
			if n := v.reads.Load(); n != 3 {
				t.Errorf("%d reads for 72 answers of %d in 18 s, want 3", n, status)
			}
			v.secret.Store(new("new"))
			time.Sleep(2 * time.Second)
			wantOutcome(t, h.Handle(t.Context(), order), committed)
		})
	}
}

func TestHTTPRejectsNoMessageOverAnOldSecret(t *testing.T) {
	_, awsCfg := newVault(t, "")
	h, v := wantingNew(awsCfg, http.StatusForbidden, http.StatusForbidden)
	wantOutcome(t, h.Handle(t.Context(), order), rejected)
	v.secret.Store(new("new"))
	wantOutcome(t, h.Handle(t.Context(), order), committed)
}

func TestHTTPSigningCredentialsThatCannotBeFetchedAreAnOutage(t *testing.T) {
	down := aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return aws.Credentials{}, io.EOF })
	h := over(nil, target.HTTPConfig{SigV4: "lambda", AWS: aws.Config{Region: "us-east-1", Credentials: down}})
	wantOutcome(t, h.Ready(t.Context()), unavailable, "credentials for SigV4")
}
