//go:build integration

package integration

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/poller/poller"
)

// fromLocalGit makes Go fetch the module from the clone, as it would from its host.
func fromLocalGit() []string {
	return []string{
		"GOPRIVATE=" + module, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + clone + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		// As in sam build, so that what it compiled is used again.
		"CGO_ENABLED=0", "GOFLAGS=-trimpath",
	}
}

// cloneVersion names the clone's commit, so that Go takes no other from its cache.
func cloneVersion(t *testing.T) string {
	t.Helper()
	return "@" + strings.TrimSpace(mustRun(t, command(t.Context(), clone, "git", "rev-parse", "HEAD")))
}

func TestAnInstalledBinaryDrainsAQueue(t *testing.T) {
	dir := t.TempDir()
	mustRun(t, command(t.Context(), dir, "go", "install", module+"/cmd/poller"+cloneVersion(t)), append(fromLocalGit(), "GOBIN="+dir)...)

	q, hook := newQueue(t, "installed"), newWebHook(t)
	q.send(0, orders(25)...)
	var report poller.Report
	must(t, json.Unmarshal([]byte(mustRun(t, command(t.Context(), dir, "./poller", "run", "--queue", q.url, "--target", hook.url, "--json"))), &report))
	wantDrained(t, report.Routes[0], 25)
	wantInGroupOrder(t, hook.take(), 25, 0)
	q.wantDepth(0)
}

func TestANewModuleImportsTheLibraryAndDrainsAQueue(t *testing.T) {
	dir := t.TempDir()
	must(t, copyFile(filepath.Join(dir, "main.go"), filepath.Join(clone, example, "main.go")))
	for _, args := range [][]string{{"mod", "init", "example.com/shop"}, {"get", module + cloneVersion(t)}, {"build"}} {
		mustRun(t, command(t.Context(), dir, "go", args...), fromLocalGit()...)
	}

	q := newQueue(t, "imported")
	q.send(0, orders(25)...)
	if got := strings.Count(mustRun(t, command(t.Context(), dir, "./shop"), "POLLER_QUEUE=imported"), "ships from"); got != 25 {
		t.Errorf("the handler printed %d labels, want 25", got)
	}
	q.wantDepth(0)

	// The same template deploys it from where it lies.
	q.send(0, orders(5)...)
	c := deployed(t, dir, "Queue="+q.arn)
	wantDrained(t, c.start(t, localStack, nil).invoke(c.Event)[0], 5)
}
