package target_test

import (
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/poller/poller"
	"github.com/poller/poller/target"
)

func signingKey(letter string) string {
	return "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat(letter, 32)))
}

// verify is the Standard Webhooks project's own check.
func verify(key, body string, header http.Header) error {
	return must(webhooks.NewWebhook(key)).Verify([]byte(body), header)
}

func TestHTTPSignedWebhookPassesWithEitherKeyOfARotation(t *testing.T) {
	old, next := signingKey("a"), signingKey("b")
	_, awsCfg := newVault(t, `{"old": "`+old+`", "both": "`+old+" "+next+`"}`)
	for _, cfg := range []target.HTTPConfig{
		{SigningKey: old + " " + next},
		{SigningKey: old + ",\n" + strings.TrimPrefix(next, "whsec_")},
		{SigningKey: "{secret:old} " + next, Secret: "keys", AWS: awsCfg},
		{SigningKey: "{secret:both}", Secret: "keys", AWS: awsCfg, SigV4: "lambda"},
	} {
		h, requests := capture(t, cfg)
		wantOutcome(t, h.Handle(t.Context(), described), committed)
		got := <-requests
		for key, want := range map[string]bool{old: true, next: true, signingKey("c"): false} {
			if err := verify(key, got.Body, got.Header); (err == nil) != want {
				t.Errorf("signed with %q, verified with %s: %v", cfg.SigningKey, key, err)
			}
		}
		wantHeaders(t, got.Header, map[string]string{"webhook-id": described.ID})
	}
}

func TestHTTPSignsTheWebhookIDThatTheHeadersGive(t *testing.T) {
	h, requests := capture(t, target.HTTPConfig{SigningKey: signingKey("a"), Headers: map[string]string{"webhook-id": "{body.event}"}})
	wantOutcome(t, h.Handle(t.Context(), poller.Message{ID: "m1", Body: `{"event":"1.2"}`}), rejected, "dot")
	wantOutcome(t, h.Handle(t.Context(), poller.Message{ID: "m1", Body: `{"event":"evt_1"}`}), committed)
	got := <-requests
	if err := verify(signingKey("a"), got.Body, got.Header); err != nil || got.Header.Get("Webhook-Id") != "evt_1" {
		t.Errorf("%v: %v", err, got.Header)
	}
}

func TestHTTPSignsAgainWithAKeyThatHasChanged(t *testing.T) {
	v, awsCfg := newVault(t, "whsec_"+private+"!")
	awsCfg.HTTPClient = v
	receiver := inMemory(0, func(w http.ResponseWriter, r *http.Request) {
		if verify(signingKey("b"), string(must(io.ReadAll(r.Body))), r.Header) != nil {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	synctest.Test(t, func(t *testing.T) {
		h := over(receiver, target.HTTPConfig{SigningKey: "{secret}", Secret: "key", AWS: awsCfg})
		wantOutcome(t, h.Ready(t.Context()), backsOff, "signing key")
		v.secret.Store(new(signingKey("a")))
		wantOutcome(t, h.Handle(t.Context(), order), unavailable, "401")
		v.secret.Store(new(signingKey("b")))
		time.Sleep(10 * time.Second)
		wantOutcome(t, h.Handle(t.Context(), order), committed)
	})
}

func TestHTTPRefusesAWebhookIDThatNoMessageCouldHave(t *testing.T) {
	build := func(id, key string) error {
		_, err := target.NewHTTP(target.HTTPConfig{URL: "http://127.0.0.1", SigningKey: key, Headers: map[string]string{"webhook-id": id}})
		return err
	}
	for _, id := range []string{"", "v1.0", "order.{body.id}", "{attr.tenant}.{message.id}"} {
		if err := build(id, signingKey("a")); err == nil {
			t.Errorf("%q is taken, and every message would be a dead letter", id)
		} else {
			wantBadFields(t, err, "Headers")
		}
		wantOutcome(t, build(id, ""), committed) // unsigned, it is any header
	}
	wantOutcome(t, build("order_{body.order.id}", signingKey("a")), committed)
}
