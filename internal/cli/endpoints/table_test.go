package endpoints_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/cli/endpoints"
	"github.com/poller/poller/target"
)

const routeKey, ownKey = "whsec_cm91dGVyb3V0ZXJvdXRl", "whsec_b3dub3dub3dub3dub3du"

// signer is the key that verifies req, or blank if it has no signature.
func signer(req *http.Request) string {
	for _, key := range []string{routeKey, ownKey} {
		if verifier, _ := webhooks.NewWebhook(key); verifier.Verify([]byte(message("").Body), req.Header) == nil {
			return key
		}
	}
	return req.Header.Get("Webhook-Signature")
}

func TestAnEntryWinsOverTheRoute(t *testing.T) {
	inWorld(t, func(w *world) {
		w.put("keys", `{"token": "t-{body.id}", "key": "`+ownKey+`"}`)
		table := w.ready(w.file, `endpoints:
  plain: {target: "http://plain.test/{body.id}?to={body.host}"}
  own:
    target: http://own.test/hook
    http-headers: {x-a: "own {body.id}", Authorization: "Bearer {secret:token}"}
    http-signing-key: "{secret:key}"
    rate-limit: 600/m
  blank: {target: "http://blank.test", http-headers: , http-signing-key: , rate-limit: }
`, target.HTTPConfig{Method: "PUT", Secret: "keys", SigningKey: routeKey, Headers: map[string]string{"X-A": "route", "X-B": "route"}})
		for key, want := range map[string]string{
			"plain": "PUT plain.test/a%2Fb?to=%40other.test [route] [route] [] " + routeKey + " {0 0s}",
			"own":   "PUT own.test/hook [own a/b] [route] [Bearer t-{body.id}] " + ownKey + " {600 1m0s}",
			"blank": "PUT blank.test/ [] [] []  {100000 1s}",
		} {
			r := w.send(table, key)
			got := fmt.Sprintf("%s %s%s %v %v %v %s %v", r.Method, r.Host, r.RequestURI, r.Header["X-A"], r.Header["X-B"], r.Header["Authorization"], signer(r), table.Rate(key))
			if got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		}
	})
}

func TestTheRoutesStatusesJudgeEachEndpoint(t *testing.T) {
	inWorld(t, func(w *world) {
		table := w.ready(w.file, acmeAt("a.test"), target.HTTPConfig{SuccessStatuses: []int{204}, UnavailableStatuses: []int{200}})
		w.wantError(table.Handle(w.Context(), message("acme")), true, "POST a.test: 200 OK")
	})
}

func TestAKeyWithNoEntryIsRefused(t *testing.T) {
	inWorld(t, func(w *world) {
		table := w.ready(w.file, acmeAt("a.test"), target.HTTPConfig{})
		for key, want := range map[string]string{
			"Acme":                    `no endpoint for the key "Acme" in POLLER_HTTP_ENDPOINTS`,
			"":                        "lacks the field that POLLER_KEY names",
			"a\n\x1b[2J\u202e":        `"a\n\x1b[2J\u202e"`,
			strings.Repeat("k", 8000): `"` + strings.Repeat("k", 80) + `" in`,
		} {
			w.wantError(table.Handle(w.Context(), message(key)), true, want)
			if rate := table.Rate(key); rate != (poller.Rate{}) || w.dials > 0 {
				t.Errorf("%.20q has the rate %v, after %d connections", key, rate, w.dials)
			}
		}
	})
}

func TestABadEntryIsAMistakeWithItsLine(t *testing.T) {
	const url = "target: http://a.test\n    "
	for entry, want := range map[string]string{
		"rate-limit: 5/s":                          `e.yaml:2: "acme": target: not set`,
		"TARGET: a.test/?" + private:               `e.yaml:3: "acme": TARGET: not a URL`,
		"target: print-and-delete":                 "not a URL",
		"target: http://{body.host}/":              "must not pick the host",
		"target: http://a.test{body.host}/":        "must not pick the host",
		"target: http://a.test:{body.id}/":         "must not pick the host",
		"target: http://{body.id}@a.test/":         "must not pick the host",
		url + `http-headers: {Host: "{body.id}"}`:  "must not pick the host",
		url + "http-headers: Bearer " + private:    `e.yaml:4: "acme": http-headers: line 1 is not`,
		url + "http-signing-key: " + private + "!": `e.yaml:4: "acme": http-signing-key: not "whsec_"`,
		url + `http-signing-key: "{secret:a}"`:     `e.yaml:2: "acme": http-secret: not set`,
		url + "rate-limit: 5":                      `e.yaml:4: "acme": rate-limit: "5" is not a rate`,

		"target: https://sqs.us-east-1.amazonaws.com/123456789012/orders": "is a queue's URL",
	} {
		inWorld(t, func(w *world) {
			w.wantError(w.unread(w.file, "endpoints:\n  acme:\n    "+entry, target.HTTPConfig{}).Ready(w.Context()), false, want)
		})
	}
}

func TestAFieldThatTheSecretLacksIsFoundAtTheStart(t *testing.T) {
	inWorld(t, func(w *world) {
		w.put("keys", `{"other": "`+private+`"}`)
		table := w.unread(w.file, acmeAt("a.test")+`    http-signing-key: "{secret:acme}"`, target.HTTPConfig{Secret: "keys"})
		w.wantError(table.Ready(w.Context()), false, `e.yaml:2: "acme": the target's secret has no key "acme"`)
	})
}

func TestTheRoutesOwnMistakesAreFoundWithoutReading(t *testing.T) {
	inWorld(t, func(w *world) {
		for want, defaults := range map[string]target.HTTPConfig{
			"POLLER_HTTP_OAUTH_TOKEN_URL: cannot go with": {OAuthTokenURL: "https://a.test", OAuthClientID: "a", OAuthClientSecret: private},
			"POLLER_HTTP_SIGV4: cannot go with":           {SigV4: "lambda"},
			"POLLER_HTTP_HEADERS: an Authorization":       {Headers: map[string]string{"authorization": private}},
			"would go to every host":                      {Secret: "keys", Headers: map[string]string{"X-Key": "{secret:a}"}},
			"POLLER_HTTP_SECRET: not the ARN":             {Secret: "a " + private},
			"Secret: not set":                             {SigningKey: "{secret}"},
			"Method":                                      {Method: "SEND"},
		} {
			_, err := endpoints.New(w.config(tableARN, defaults))
			w.wantError(err, false, want)
		}
		for from, want := range map[string]string{
			"arn:aws:s3:::" + private:    "not the ARN of a Secrets Manager secret",
			"https://a.test/?" + private: "not a URL or the table itself",
			acmeAt("a.test"):             "not a URL or the table itself",
		} {
			_, err := endpoints.New(w.config(from, target.HTTPConfig{}))
			w.wantError(err, false, want)
		}
		if w.reads > 0 {
			t.Errorf("%d reads", w.reads)
		}
	})
}

func TestAFileThatCannotBeReadIsAMistake(t *testing.T) {
	inWorld(t, func(w *world) {
		w.put(w.file, "")
		if err := os.Truncate(w.file, 1<<30); err != nil {
			t.Fatal(err)
		}
		for from, want := range map[string]string{
			w.file: "larger than the limit of 8 MiB", filepath.Dir(w.file): "is not a regular file", "shop/hooks": "to read a secret, give its ARN",
		} {
			table, err := endpoints.New(w.config(from, target.HTTPConfig{}))
			if err != nil {
				t.Fatal(err)
			}
			w.wantError(table.Ready(w.Context()), false, want)
		}
	})
}

func TestOnlyAPassingFailureAtTheStartIsAnOutage(t *testing.T) {
	for _, c := range []struct {
		status int
		code   string
		delay  time.Duration
		outage bool
	}{
		{500, "InternalServiceError", 0, true},
		{400, "ThrottlingException", 0, true},
		{0, "no answer yet", time.Hour, true},
		{400, "AccessDeniedException", 0, false},
		{400, "ResourceNotFoundException", 0, false},
		{400, "DecryptionFailure", 0, false},
	} {
		inWorld(t, func(w *world) {
			w.status, w.code, w.delay = c.status, c.code, c.delay
			table := w.unread(tableARN, acmeAt("a.test"), target.HTTPConfig{})
			w.wantError(table.Ready(w.Context()), c.outage, tableARN+": "+c.code)
			w.wantError(table.Handle(w.Context(), message("acme")), true, c.code)

			w.locked(func() { w.status, w.delay = 0, 0 })
			if err := table.Ready(w.Context()); err != nil {
				t.Error(err)
			}
			w.wantHost(table, "a.test")
		})
	}
}

func manyEntries(n int) string {
	var text strings.Builder
	text.WriteString("endpoints:\n")
	for i := range n {
		fmt.Fprintf(&text, "  k%d:\n    target: http://a.test/%[1]d\n    http-headers: {X-Key: \"{secret:token}\"}\n    http-signing-key: %s\n    rate-limit: 5/s\n", i, ownKey)
	}
	return text.String()
}

func TestTenThousandEntriesShareOneConnectionAndOneSecret(t *testing.T) {
	inWorld(t, func(w *world) {
		w.put("keys", `{"token": "t"}`)
		table := w.ready(w.file, manyEntries(10_000), target.HTTPConfig{Secret: "keys"})
		for i := 0; i < 10_000; i += 101 {
			if req := w.send(table, fmt.Sprint("k", i)); req.RequestURI != fmt.Sprint("/", i) || req.Header.Get("X-Key") != "t" {
				t.Errorf("entry %d gave %s with %v", i, req.RequestURI, req.Header)
			}
		}
		if table.Len() != 10_000 || w.dials != 1 || w.reads != 1 {
			t.Errorf("%d entries took %d connections and %d reads", table.Len(), w.dials, w.reads)
		}
	})
}

func TestAMistakeInEveryEntryGivesAFewErrors(t *testing.T) {
	inWorld(t, func(w *world) {
		err := w.unread(w.file, manyEntries(100), target.HTTPConfig{}).Ready(w.Context())
		if n := strings.Count(fmt.Sprint(err), "http-secret: not set"); n != 20 {
			t.Errorf("%d errors, want 20: %v", n, err)
		}
	})
}
