package main

import (
	"bytes"
	"encoding/json"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/pollertest"
)

// asPoller makes the test binary the poller itself, for tests of a whole process.
const asPoller = "TEST_AS_POLLER"

func TestMain(m *testing.M) {
	if os.Getenv(asPoller) != "" {
		main()
	}
	// The SDK reads the process's variables, and must find none of the developer's.
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "POLLER_") {
			os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		os.Setenv(name, value)
	}
	empty := httptest.NewServer(pollertest.New(pollertest.Config{}))
	defer empty.Close()
	os.Setenv("AWS_ENDPOINT_URL", empty.URL)
	m.Run()
}

// serveSQS points the SDK at a new server, with a queue "orders" of so many messages.
func serveSQS(t *testing.T, messages int) (*pollertest.Server, *pollertest.Queue) {
	t.Helper()
	endpoint, server, queue := listenSQS(t, messages)
	t.Setenv("AWS_ENDPOINT_URL", endpoint)
	return server, queue
}

// listenSQS is serveSQS for a parallel test, which may set no variable.
func listenSQS(t *testing.T, messages int) (endpoint string, _ *pollertest.Server, _ *pollertest.Queue) {
	t.Helper()
	server := pollertest.New(pollertest.Config{})
	web := httptest.NewServer(server)
	t.Cleanup(web.Close)
	queue := server.AddQueue(pollertest.QueueConfig{Name: "orders"})
	for i := range messages {
		queue.Send(strconv.Itoa(i))
	}
	return web.URL, server, queue
}

// output is a buffer that several goroutines may write to.
type output struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.String()
}

type result struct {
	code           int
	stdout, stderr string
}

// execute runs a command in this process, with env as its POLLER_* variables.
func execute(t *testing.T, env map[string]string, args ...string) result {
	t.Helper()
	var stdout, stderr output
	code := terminal{func(name string) string { return env[name] }, &stdout, &stderr}.main(t.Context(), args)
	return result{code, stdout.String(), stderr.String()}
}

func (r result) expect(t *testing.T, code int, inStdout, inStderr string) {
	t.Helper()
	if r.code != code || !strings.Contains(r.stdout, inStdout) || !strings.Contains(r.stderr, inStderr) {
		t.Errorf("got exit code %d\nstdout: %s\nstderr: %s\nwant %d, %q and %q", r.code, r.stdout, r.stderr, code, inStdout, inStderr)
	}
}

// lastLine decodes the last line of stdout.
func lastLine[T any](t *testing.T, stdout string) (value T) {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(stdout), "\n")
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &value); err != nil {
		t.Fatalf("%v in %q", err, stdout)
	}
	return value
}

func routeReports(t *testing.T, stdout string) []poller.RouteReport {
	t.Helper()
	return lastLine[poller.Report](t, stdout).Routes
}

// writeRoutes saves routes.yaml in a new working directory.
func writeRoutes(t *testing.T, text string) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("routes.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestHelpAndVersionGoToStdout(t *testing.T) {
	execute(t, nil, "--help").expect(t, 0, "Examples:", "")
	execute(t, nil, "--version").expect(t, 0, "poller ", "")
	for _, command := range []string{"run", "serve", "check", "peek", "redrive", "cost", "demo"} {
		execute(t, nil, command, "-h").expect(t, 0, "Usage: poller "+command, "")
		execute(t, nil, "help", command).expect(t, 0, "Usage: poller "+command, "")
	}
}

func TestEverySettingIsAFlag(t *testing.T) {
	run, serve := execute(t, nil, "run", "--help"), execute(t, nil, "serve", "--help")
	for _, s := range settings.All() {
		serve.expect(t, 0, "\n  --"+s.Flag()+" ", "")
		if !s.ServeOnly {
			run.expect(t, 0, "\n  --"+s.Flag()+" ", "")
		}
	}
}

func TestASecondQueueIsRefusedWhileOtherFlagsTakeTheLast(t *testing.T) {
	execute(t, nil, "run", "--queue", "a", "--queue", "b", "--target", "print-and-delete").expect(t, exitUsage, "", "list them in a routes file")
	src, err := newFlagSet("run", "", settings.All()).parse(terminal{}, strings.Fields("--queue a --queue a --concurrency 1 --concurrency 2"))
	if err != nil || settings.Concurrency.Text(src.getenv) != "2" {
		t.Errorf("got the flags %v and the error %v", src.flags, err)
	}
}

// peek and redrive take two filters to mean "or". Were the last to win here, what the first matches would be deleted.
func TestASecondFilterOfARouteIsRefused(t *testing.T) {
	_, queue := serveSQS(t, 3)
	execute(t, nil, "run", "--queue", "orders", "--target", "print-and-delete", "--unmatched", "delete",
		"--filter", `{"messageId": [{"exists": true}]}`, "--filter", `{"body": ["none"]}`).expect(t, exitUsage, "", "give a JSON list")
	if queue.Len() != 3 {
		t.Errorf("%d of 3 messages are left", queue.Len())
	}
}

func TestMisuseSaysWhatToType(t *testing.T) {
	for args, want := range map[string]string{
		"":                        "no command given",
		"chekc":                   `the nearest is "check"`,
		"peak":                    `the nearest is "peek"`,
		"re-drive":                `the nearest is "redrive"`,
		"--queue orders":          "flags come after a command",
		"run --rate 1/s":          "unknown flag --rate; the nearest is --rate-limit",
		"run --queue":             "flag needs an argument: --queue",
		"run --unwrap-sns false":  `argument 2 after "run" is not a flag`,
		"run --queue a --route b": `no route is called "b"; there are: a`,
	} {
		execute(t, nil, strings.Fields(args)...).expect(t, exitUsage, "", want)
	}
}
