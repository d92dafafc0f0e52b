package main

import (
	"io"
	"strings"
	"testing"

	"github.com/poller/poller/internal/settings"
)

func TestRouteBeatsDefaultsBeatFlagsBeatVariables(t *testing.T) {
	writeRoutes(t, `
defaults: {target: print-and-delete, concurrency: 3, batch-size: 3}
routes:
  - {queue: a, concurrency: 4}
  - {queue: b, batch-size: }
`)
	env := map[string]string{"POLLER_CONCURRENCY": "1", "POLLER_BATCH_SIZE": "1", "POLLER_PARALLEL_CYCLES": "1", "POLLER_RUN_MAX_MESSAGES": "1"}
	src, err := newFlagSet("run", "", settings.All()).parse(terminal{getenv: func(name string) string { return env[name] }},
		strings.Fields("--config routes.yaml --concurrency 2 --batch-size 2 --parallel-cycles 2"))
	if err != nil {
		t.Fatal(err)
	}
	plan, err := newPlan(t.Context(), src, planOptions{stdout: io.Discard})
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range [][4]int{{4, 3, 2, 1}, {3, 0, 2, 1}} {
		r := plan.config.Routes[i]
		if got := [4]int{r.Concurrency, r.BatchSize, r.ParallelCycles, r.MaxMessages}; got != want {
			t.Errorf("route %s: got %v, want %v", r.Name, got, want)
		}
	}
	var warnings strings.Builder
	plan.warnOfIdleFlags(&warnings)
	if got := warnings.String(); strings.Count(got, "no effect") != 2 || !strings.Contains(got, "--concurrency") || !strings.Contains(got, "--batch-size") {
		t.Errorf("warnings: %s", got)
	}
}

func TestBadSettingIsNamedAsItWasWritten(t *testing.T) {
	const good = "--queue orders --target print-and-delete "
	for _, c := range []struct {
		name, args, file string
		env              map[string]string
		want             []string // how each line starts
	}{
		{name: "a flag", args: good + "--linger 5", want: []string{`--linger: "5" needs a unit`}},
		{name: "a variable", args: good, env: map[string]string{"POLLER_LINGER": "5"}, want: []string{"POLLER_LINGER: "}},
		{name: "not set", want: []string{"--queue or POLLER_QUEUE: not set", "--target or POLLER_TARGET: not set"}},
		{name: "of three kinds", args: good + "--batch-size 10001 --http-worker-headers=maybe --log-level loud", want: []string{"--batch-size: ", "--log-level: ", "--http-worker-headers: "}},
		{name: "a missing file", args: "--config nowhere.yaml", want: []string{"--config: open nowhere.yaml: "}},
		{name: "inline", env: map[string]string{"POLLER_CONFIG": `{"routes":[{"queue":"a b","target":"print-and-delete"}]}`}, want: []string{"POLLER_CONFIG:1: queue: "}},
		{
			name: "in a file", args: "--config routes.yaml --retry-delay x",
			file: "defaults:\n  rateLimit: fast\nroutes:\n- queue: orders\n  target: print-and-delete\n  BATCH_SIZE: 10001\n- queue: b\n",
			want: []string{"routes.yaml:2: rateLimit: ", "--retry-delay: ", "routes.yaml:6: BATCH_SIZE: ", "routes.yaml:7: target: not set"},
		},
		{
			name: "one name twice", args: "--config routes.yaml", file: "routes:\n- queue: orders\n- {name: orders, queue: b}\n",
			want: []string{`routes.yaml:3: the route at line 2 is also called "orders"`},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			server, _ := serveSQS(t, 1)
			writeRoutes(t, c.file)
			got := execute(t, c.env, strings.Fields("run "+c.args)...)
			lines := strings.Split(strings.TrimSpace(got.stderr), "\n")
			if got.code != exitUsage || len(lines) != len(c.want) || server.Count("ReceiveMessage") > 0 {
				t.Fatalf("exit code %d after %d receives:\n%s", got.code, server.Count("ReceiveMessage"), got.stderr)
			}
			for i, want := range c.want {
				if !strings.HasPrefix(lines[i], "poller: "+want) {
					t.Errorf("got %q, want %q", lines[i], want)
				}
			}
		})
	}
}
