//go:build integration

package apitest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/poller/poller/pollertest"
)

func build(t *testing.T) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "poller")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "../../../cmd/poller").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

// recipe is the routes file under a heading of the docs.
func recipe(t *testing.T, heading string) string {
	t.Helper()
	page, err := os.ReadFile("../../../docs/apis.md")
	found := regexp.MustCompile("(?s)\n## " + heading + "\n.*?```yaml\n(.*?)```").FindSubmatch(page)
	if found == nil {
		t.Fatalf("no recipe for %s (%v)", heading, err)
	}
	return string(found[1])
}

type outcome struct {
	code, left, dead, secretReads int
	log                           string
	took                          time.Duration
}

// run makes one run of the routes file, with api in place of its host.
func run(t *testing.T, binary, routes string, api *mock, bodies []string, flags ...string) outcome {
	t.Helper()
	listen := func(h http.Handler) string {
		server := httptest.NewServer(h)
		t.Cleanup(server.Close)
		return server.URL
	}
	api.taken = map[string]int{}
	routes = regexp.MustCompile(`https://[^/\s]+`).ReplaceAllString(routes, listen(api))
	sqs := pollertest.New(pollertest.Config{})
	dead := sqs.AddQueue(pollertest.QueueConfig{Name: "dead"})
	queue := sqs.AddQueue(pollertest.QueueConfig{Name: regexp.MustCompile(`queue: (\w+)`).FindStringSubmatch(routes)[1], DeadLetter: dead, MaxReceiveCount: 3})
	for _, body := range bodies {
		queue.Send(body)
	}
	var reads atomic.Int32
	secrets := listen(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reads.Add(1)
		_ = json.NewEncoder(w).Encode(map[string]string{"SecretString": token})
	}))

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary, append([]string{"run", "--log-level", "debug"}, flags...)...)
	cmd.Env = []string{
		"AWS_ENDPOINT_URL=" + listen(sqs), "AWS_ENDPOINT_URL_SECRETS_MANAGER=" + secrets, "AWS_REGION=us-east-1",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "POLLER_CONFIG=" + routes,
	}
	start := time.Now()
	log, _ := cmd.CombinedOutput() // the exit code says it
	api.mu.Lock()
	defer api.mu.Unlock()
	o := outcome{cmd.ProcessState.ExitCode(), queue.Len(), dead.Len(), int(reads.Load()), string(log), time.Since(start)}
	t.Logf("%d taken, %d refusals, %d dead letters, in %v", len(api.taken), api.refusals, o.dead, o.took.Round(100*time.Millisecond))
	return o
}

func numbered(format string, n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprintf(format, i+1))
	}
	return texts
}

func TestEachRecipeDeliversEverythingAndLosesNothing(t *testing.T) {
	const good, exitMessages = 300, 3
	binary := build(t)
	for heading, c := range map[string]struct {
		api              *mock
		body, taken, bad string
		throttles        bool
	}{
		"Slack":   {slack(), `{"channel": "C123", "name": "Zoë \"%d\"\n"}`, "New signup: Zoë \"%d\"\n", `{"channel": "C0", "name": "x"}`, true},
		"Shopify": {shopify(), `{"order": 9007199254740993%d, "tags": ["a", "b"]}`, "gid://shopify/Order/9007199254740993%d[a b]", `{"order": 0, "tags": []}`, true},
		"GitHub":  {github(70, 2*time.Second), `{"title": "Disk %d", "labels": ["ops"]}`, "Disk %d[ops]", `{"title": "", "labels": []}`, false},
	} {
		t.Run(heading, func(t *testing.T) {
			t.Parallel()
			bodies := numbered(c.body, good)
			bodies = append(append([]string{c.bad}, bodies...), c.bad, `{"lacks": "the fields"}`)
			// A message that is refused twice may be put aside for half a minute, so the run must stay.
			got := run(t, binary, recipe(t, heading), c.api, bodies, "--idle-timeout", "45s")
			for _, want := range numbered(c.taken, good) {
				if n := c.api.taken[want]; n != 1 {
					t.Fatalf("%q was taken %d times\n%s", want, n, got.log)
				}
			}
			if got.code != exitMessages || got.left > 0 || got.dead != 3 || got.secretReads != 1 || c.api.refusals > 0 != c.throttles {
				t.Errorf("%d refusals, and %+v", c.api.refusals, got)
			}
			for _, private := range []string{token, "channel_not_found", "Throttled", "does not exist", "Validation Failed"} {
				if strings.Contains(got.log, private) {
					t.Errorf("the log has %q", private)
				}
			}
		})
	}
}

func TestAnAnnouncedQuotaIsUsedAndHardlyExceeded(t *testing.T) {
	api := github(40, 5*time.Second)
	routes := strings.Replace(recipe(t, "GitHub"), "concurrency: 1", "", 1)
	got := run(t, build(t), routes, api, numbered(`{"title": "Disk %d", "labels": []}`, 150))
	// The time is the mock's three waits, and not a measure of speed.
	if got.code != 0 || got.left > 0 || len(api.taken) != 150 || api.refusals > 5 || got.took >= 28*time.Second {
		t.Errorf("%d taken, %d refusals, and %+v", len(api.taken), api.refusals, got)
	}
}

func TestEachEndpointOfATableHasItsOwnQuota(t *testing.T) {
	tenants := map[string]*mock{"/a": github(15, 2*time.Second), "/b": github(1000, time.Hour)}
	var order []string
	api := &mock{answer: func(m *mock, w http.ResponseWriter, r *http.Request) {
		order = append(order, r.URL.Path)
		tenants[r.URL.Path].answer(m, w, r)
	}}
	server := httptest.NewServer(api)
	defer server.Close()
	table := filepath.Join(t.TempDir(), "endpoints.yaml")
	entry := "  %s: {target: '" + server.URL + "/%[1]s', http-headers: {Authorization: Bearer " + token + "}}\n"
	if err := os.WriteFile(table, []byte("endpoints:\n"+fmt.Sprintf(entry, "a")+fmt.Sprintf(entry, "b")), 0o600); err != nil {
		t.Fatal(err)
	}
	got := run(t, build(t), "routes:\n- {queue: hooks, key: '{body.to}', http-endpoints: "+table+"}\n", api,
		append(numbered(`{"to": "a", "title": "a%d"}`, 40), numbered(`{"to": "b", "title": "b%d"}`, 40)...))
	if got.code != 0 || len(api.taken) != 80 || api.refusals > 0 || slices.Contains(order[len(order)-10:], "/b") {
		t.Errorf("%d refusals, in the order %v, and %+v", api.refusals, order, got)
	}
}
