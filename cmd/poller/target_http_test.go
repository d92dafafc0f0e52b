package main

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const oldKey, newKey = "whsec_b2xkb2xkb2xkb2xkb2xkb2xkb2xkb2xk", "whsec_bmV3bmV3bmV3bmV3bmV3bmV3bmV3bmV3"

func TestPartnerAPIIsCalledAlikeFromVariablesFlagsAndTheRoutesFile(t *testing.T) {
	var calls output
	verifier, _ := webhooks.NewWebhook(newKey)
	api := serveHook(t, func(w http.ResponseWriter, r *http.Request) {
		if id, secret, ok := r.BasicAuth(); ok {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"access_token": "%s %s %s %s %s"}`, id, secret, r.FormValue("scope"), r.FormValue("audience"), r.Form["resource"])
			return
		}
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintln(&calls, r.Method, r.URL.Path, r.Header.Get("Authorization"), r.Header.Get("X-Id"), verifier.Verify(body, r.Header))
	})
	api = strings.TrimSuffix(api, "/hook")
	env, flags := map[string]string{}, []string{"run"}
	for name, value := range map[string]string{
		"queue": "orders", "target": api + "/orders/{body.id}", "run-max-messages": "1", "http-method": "PUT", "http-headers": "X-Id: {body.id}",
		"http-oauth-token-url": api + "/token", "http-oauth-client-id": "me", "http-oauth-client-secret": "pw",
		"http-oauth-scopes": "read,write", "http-oauth-audience": "shop", "http-signing-key": oldKey + " " + newKey,
		"http-oauth-form": "resource=https://a.test/&resource=b%26c",
	} {
		env["POLLER_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))] = value
		flags = append(flags, "--"+name, value)
	}
	writeRoutes(t, `routes:
- queue: orders
  target: `+api+`/orders/{body.id}
  run-max-messages: 1
  http-method: PUT
  http-headers: {X-Id: "{body.id}"}
  http-oauth-token-url: `+api+`/token
  http-oauth-client-id: me
  http-oauth-client-secret: pw
  http-oauth-scopes: [read, write]
  http-oauth-audience: shop
  http-oauth-form: resource=https://a.test/&resource=b%26c
  http-signing-key: [`+oldKey+`, `+newKey+`]
`)
	_, queue := serveSQS(t, 0)
	for range 3 {
		queue.Send(`{"id": 7}`)
	}
	execute(t, env, "run").expect(t, 0, "", "")
	execute(t, nil, flags...).expect(t, 0, "", "")
	execute(t, nil, "run", "--config", "routes.yaml").expect(t, 0, "", "")
	if want := "PUT /orders/7 Bearer me pw read write shop [https://a.test/ b&c] 7 <nil>\n"; calls.String() != strings.Repeat(want, 3) {
		t.Errorf("got\n%swant three times\n%s", &calls, want)
	}
}

func TestRunSendsABatchInOneRequest(t *testing.T) {
	for format, want := range map[string]string{"json": "application/json [7,7,7]", "lines": "application/x-ndjson 7\n7\n7\n"} {
		var calls output
		hook := serveHook(t, func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(&calls, "%s %s", r.Header.Get("Content-Type"), body)
		})
		_, queue := serveSQS(t, 0)
		for range 3 {
			queue.Send("7")
		}
		execute(t, nil, "run", "--queue", "orders", "--target", hook, "--http-batch", format, "--run-max-messages", "3").expect(t, 0, "", "")
		if calls.String() != want || queue.Len() > 0 {
			t.Errorf("%s: got %q, leaving %d", format, &calls, queue.Len())
		}
	}
}

func TestHTTPSettingThatCannotWorkIsNamedBeforeAnyRequest(t *testing.T) {
	server, _ := serveSQS(t, 1)
	const url = "http://127.0.0.1/"
	for want, args := range map[string][]string{
		`--target: "{bdy.id}" is not a placeholder; the nearest is {body.id}`: {url + "{bdy.id}"},
		"--target: has a placeholder, but a batch":                            {url + "{body.id}", "--http-batch", "json"},
		"--http-batch: ":             {url, "--http-batch", "csv"},
		"--http-signing-key: ":       {url, "--http-signing-key", "pass-phrase"},
		"--http-task-paths: ":        {url, "--http-task-paths", "/a,b"},
		"--http-oauth-client-secret": {url, "--http-oauth-token-url", url, "--http-oauth-client-id", "me"},
	} {
		execute(t, nil, slices.Concat([]string{"run", "--queue", "orders", "--target"}, args)...).expect(t, exitUsage, "", want)
	}
	if n := server.Count("ReceiveMessage"); n > 0 {
		t.Errorf("%d receives", n)
	}
}

func TestCheckWarnsOfBracesThatAreNoPlaceholder(t *testing.T) {
	serveSQS(t, 0)
	hook := serveHook(t, func(http.ResponseWriter, *http.Request) {})
	for _, c := range []struct {
		path, header string
		want         bool
	}{{"/{id}", "A: b", true}, {"", "A: {messageId}", true}, {"/{body.id}", `A: {"id": 1}`, false}} {
		got := execute(t, nil, "check", "--queue", "orders", "--target", hook+c.path, "--http-headers", c.header)
		if got.code != 0 || strings.Contains(got.stdout, "in braces") != c.want {
			t.Errorf("%v: %+v", c, got)
		}
	}
}
