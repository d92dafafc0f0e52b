package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/poller/poller"
)

const tableARN = "arn:aws:secretsmanager:us-east-1:123456789012:secret:hooks-AbCdEf"

// withTable saves e.yaml in a new working directory, and returns the variables of a route that uses it.
func withTable(t *testing.T, text string) map[string]string {
	t.Helper()
	t.Chdir(t.TempDir())
	writeText(t, "e.yaml", text)
	return map[string]string{"POLLER_QUEUE": "orders", "POLLER_KEY": "{body.tenant}", "POLLER_HTTP_ENDPOINTS": "e.yaml"}
}

func TestATableGivesTheRouteItsHandlerAndItsRates(t *testing.T) {
	var calls output
	hook := serveHook(t, func(_ http.ResponseWriter, r *http.Request) { fmt.Fprint(&calls, r.Method, " ", r.URL.Path) })
	env := withTable(t, "endpoints: {acme: {target: '"+hook+"/acme', rate-limit: 5/s}}")
	env["POLLER_HTTP_METHOD"] = "PUT"
	p, err := newPlan(t.Context(), source{env: func(name string) string { return env[name] }}, planOptions{log: io.Discard})
	if err != nil {
		t.Fatal(err)
	}
	route := p.config.Routes[0]
	if err := route.Handler(t.Context(), poller.Message{Key: "acme"}); err != nil || calls.String() != "PUT /acme" {
		t.Errorf("got %v and the calls %q", err, &calls)
	}
	if got := route.KeyRateFunc("acme"); got != (poller.Rate{Messages: 5, Per: time.Second}) {
		t.Errorf("the rate is %v", got)
	}
}

func TestSettingsThatCannotGoWithATableAreNamed(t *testing.T) {
	env := withTable(t, "endpoints: {}")
	for flag, want := range map[string]string{
		"--target=print-and-delete": "--target: cannot go with POLLER_HTTP_ENDPOINTS",
		"--key=":                    "--key: not set, and POLLER_HTTP_ENDPOINTS needs it",
		"--http-batch=json":         "--http-batch: cannot go with POLLER_HTTP_ENDPOINTS",
		"--http-sigv4=lambda":       "--http-sigv4: cannot go with POLLER_HTTP_ENDPOINTS",
		"--http-method=SEND":        `--http-method: "SEND" is not one of`,
		"--http-endpoints=arn:x":    "--http-endpoints: starts with arn:",
		"--batch-size=50":           "--batch-size: ",
	} {
		execute(t, env, "run", flag).expect(t, exitUsage, "", want)
	}
}

func TestABrokenTableStopsEachCommandBeforeAnyReceive(t *testing.T) {
	server, _ := serveSQS(t, 1)
	env := withTable(t, "endpoints:\n  acme: {target: example.com}")
	const want = `POLLER_HTTP_ENDPOINTS: e.yaml:2: "acme": target: not a URL`
	execute(t, env, "run").expect(t, exitFailure, "", want)
	execute(t, env, "serve").expect(t, exitFailure, "", want)
	execute(t, env, "check").expect(t, exitFailure, want, "")
	if n := server.Count("ReceiveMessage"); n > 0 {
		t.Errorf("%d receives", n)
	}
}

func TestCheckCountsTheEndpointsAndContactsNone(t *testing.T) {
	serveSQS(t, 0)
	hook := httptest.NewUnstartedServer(nil)
	hook.Config.ConnState = func(net.Conn, http.ConnState) { t.Error("an endpoint was contacted") }
	hook.Start()
	defer hook.Close()
	table := fmt.Sprintf(`{"endpoints": {"a": {"target": %q}, "b": {"target": %[1]q}}}`, hook.URL)
	env := withTable(t, table)
	execute(t, env, "check").expect(t, 0, "endpoints     ok: 2 in the table; none was contacted", "")

	t.Setenv("AWS_ENDPOINT_URL_SECRETS_MANAGER", serveHook(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"SecretString": %q}`, table) }))
	execute(t, env, "check", "--json", "--http-endpoints", tableARN).expect(t, 0, `"target":{"reachable":true,"endpoints":2}`, "")
}

func TestAPathInARoutesFileStartsAtThatFile(t *testing.T) {
	serveSQS(t, 0)
	env := withTable(t, "endpoints: {}")
	if err := os.Mkdir("conf", 0o700); err != nil {
		t.Fatal(err)
	}
	routes := filepath.Join("conf", "routes.yaml")
	writeText(t, filepath.Join("conf", "e.yaml"), "endpoints: {a: {target: 'http://127.0.0.1'}}")
	writeText(t, routes, "routes: [{name: own, http-endpoints: e.yaml}, {name: inherits}]")
	execute(t, env, "check", "--config", routes, "--route", "own").expect(t, 0, "ok: 1 in the table", "")
	execute(t, env, "check", "--config", routes, "--route", "inherits").expect(t, 0, "ok: 0 in the table", "")
}

func TestTemplateSaysThatAFileOfEndpointsIsNotPacked(t *testing.T) {
	inClone(t, "")
	route := strings.Replace(oneRoute, "target: print-and-delete", `key: "{body.tenant}"`, 1) + "  http-endpoints: "
	writeText(t, "routes.yaml", route+"e.yaml")
	const want = "routes.yaml:5: http-endpoints: sam build does not pack this file"
	execute(t, nil, "template").expect(t, exitUsage, "", want)
	execute(t, nil, "template", "--check").expect(t, exitUsage, "", want)

	writeText(t, "routes.yaml", route+"/opt/e.yaml")
	execute(t, nil, "template").expect(t, 0, "Wrote", "warning: orders: sam build does not pack /opt/e.yaml")

	writeText(t, "routes.yaml", route+tableARN)
	execute(t, nil, "template", "--check").expect(t, exitUsage, "", "is stale")
}

func TestCostIgnoresATable(t *testing.T) {
	args := []string{"cost", "--messages-per-day", "1000"}
	execute(t, withTable(t, ""), args...).expect(t, 0, execute(t, nil, args...).stdout, "")
}
