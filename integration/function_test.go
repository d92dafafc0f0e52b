//go:build integration

package integration

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/poller/poller"
)

const invocations = "/2015-03-31/functions/function/invocations"

var hostArchitecture = map[string]string{"amd64": "x86_64", "arm64": "arm64"}[runtime.GOARCH]

func sam(t *testing.T, args ...string) *exec.Cmd {
	return command(t.Context(), clone, filepath.Join(tools, "bin/sam"), args...)
}

// samPython runs one of testdata's scripts with SAM's own libraries.
func samPython(t *testing.T, script string, args ...string) *exec.Cmd {
	return command(t.Context(), clone, filepath.Join(tools, "sam/bin/python"), append([]string{"integration/testdata/" + script}, args...)...)
}

// buildLocally runs sam build as make local does, for this machine.
func buildLocally(t *testing.T, program string) {
	t.Helper()
	if program != builtLocally {
		mustRun(t, sam(t, "build", "--config-env", "local", "--parameter-overrides", "Architecture="+hostArchitecture, "Program="+program))
		builtLocally = program
	}
}

// builtLocally is the program in the local build directory. No two tests run at once.
var builtLocally string

// A container is what sam local invoke would start.
type container struct {
	CodeDir   string
	Event     string
	Variables variables
}

type variables map[string]string

// localContainer asks SAM what `sam local invoke --config-env local args...` would run.
func localContainer(t *testing.T, program string, args ...string) container {
	t.Helper()
	buildLocally(t, program)
	var c container
	must(t, json.Unmarshal([]byte(mustRun(t, samPython(t, "container.py", append([]string{"--config-env", "local"}, args...)...))), &c))
	return c
}

// deployed gives the variables of the template alone, under these parameters.
func deployed(t *testing.T, program string, parameters ...string) container {
	t.Helper()
	none := filepath.Join(t.TempDir(), "none.json")
	must(t, os.WriteFile(none, []byte("{}"), 0o600))
	return localContainer(t, program, "--env-vars", none, "--parameter-overrides", strings.Join(parameters, " "))
}

// A function is a bootstrap under the Runtime Interface Emulator.
type function struct {
	*server
	t   *testing.T
	url string
}

// start runs the container's bootstrap. Outside Docker's network the endpoint
// must be replaced; overrides can replace more.
func (c container) start(t *testing.T, endpoint string, overrides variables) function {
	t.Helper()
	all := variables{}
	maps.Copy(all, c.Variables)
	maps.Copy(all, overrides)
	all["AWS_ENDPOINT_URL"] = endpoint
	var env []string
	for name, value := range all {
		env = append(env, name+"="+value)
	}
	address := freeAddress()
	s, err := startServer(address, c.CodeDir, env, filepath.Join(tools, "bin/aws-lambda-rie"),
		"--runtime-interface-emulator-address", address, "--runtime-api-address", freeAddress(), filepath.Join(c.CodeDir, "bootstrap"))
	must(t, err)
	t.Cleanup(func() {
		s.stop()
		if t.Failed() {
			t.Logf("the function's log:\n%.8000s", s.log())
		}
	})
	return function{s, t, "http://" + address}
}

func event(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(clone, "events", name))
	must(t, err)
	return string(data)
}

// respond returns the function's answer. The emulator says 200 to errors and timeouts too.
func (f function) respond(event string) []byte {
	f.t.Helper()
	req, err := http.NewRequestWithContext(f.t.Context(), http.MethodPost, f.url+invocations, strings.NewReader(event))
	must(f.t, err)
	resp, err := http.DefaultClient.Do(req)
	must(f.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(f.t, err)
	return body
}

func (f function) invoke(event string) []poller.RouteReport {
	f.t.Helper()
	body := f.respond(event)
	var report poller.Report
	if err := json.Unmarshal(body, &report); err != nil || len(report.Routes) == 0 {
		f.t.Fatalf("the function answered %s, want a report", body)
	}
	return report.Routes
}

// printed returns the bodies that print-and-delete wrote, in order.
func (f function) printed() []string {
	var bodies []string
	for line := range strings.Lines(f.log()) {
		var message struct{ Body string }
		if json.Unmarshal([]byte(line), &message) == nil && message.Body != "" {
			bodies = append(bodies, message.Body)
		}
	}
	return bodies
}

func wantDrained(t *testing.T, r poller.RouteReport, n int) {
	t.Helper()
	if r.StopReason != "idle" || r.Received != n || r.Succeeded != n || r.Deleted != n {
		t.Fatalf("report = %+v, want %d messages received, handled and deleted", r, n)
	}
}

// asLambdaService returns an endpoint at which any function's ARN reaches f.
// The emulator itself knows only the name "function".
func (f function) asLambdaService(t *testing.T) string {
	t.Helper()
	emulator, err := url.Parse(f.url + invocations)
	must(t, err)
	service := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL = emulator }})
	t.Cleanup(service.Close)
	return service.URL
}
