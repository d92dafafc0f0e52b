//go:build integration

package sim

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A bug replaces one piece of the product's source, for one build.
type bug struct {
	name, file, right, wrong string
	breaks                   string // the rule that must catch it
}

var bugs = []bug{{
	name: "delete before success", breaks: "nothing lost", file: "internal/cycle/dispatcher.go",
	right: "\t\tcfg.Handler(c.quotas.context(ctx), arn, key.Name, raws, c.outcomes)\n",
	wrong: "\t\tcfg.Queue.DeleteBatch(ctx, []string{*raws[0].ReceiptHandle})\n\t\tcfg.Handler(c.quotas.context(ctx), arn, key.Name, raws, c.outcomes)\n",
}, {
	name: "a delete for each commit", breaks: "one delete a cycle", file: "internal/cycle/settler.go",
	right: "s.deletes.Add(s.clock.now, m.lane.cycle.number, m, m.handle)\n",
	wrong: "s.deletes.Add(s.clock.now, m.lane.cycle.number, m, m.handle)\ns.deletes.EndCycle(s.clock.now, m.lane.cycle.number)\n",
}, {
	name: "no final flush", breaks: "commits are deleted", file: "internal/cycle/settler.go",
	right: "errs := s.delete(ctx, handles)\n",
	wrong: "errs := make([]error, len(handles))\nif s.window.handlers.Err() == nil {\nerrs = s.delete(ctx, handles)\n}\n",
}, {
	name: "followers run after a failure", breaks: "order", file: "internal/cycle/settler.go",
	right: "s.endLane(m.lane, delay)\n",
	wrong: "s.resume(m.lane)\n",
}, {
	name: "receives ignore the forecast", breaks: "receives what it can finish", file: "internal/cycle/planner.go",
	right: "plan.Max = min(plan.Max, fits())",
	wrong: "_ = fits()",
}, {
	name: "no extension", breaks: "held stays hidden", file: "internal/lease/lease.go",
	right: "return !outlastsRun && ",
	wrong: "return false && !outlastsRun && ",
}, {
	name: "nothing is kept", breaks: "healthy not dead-lettered", file: "internal/cycle/keeper.go",
	right: "return !l.lost && ",
	wrong: "return k.keys.Keyed() && !l.lost && ", // with keys it would release and receive for ever
}, {
	name: "an outage does not bound receives", breaks: "outage stops receives", file: "internal/gate/round.go",
	right: "roundMessages, roundRetries = 40, 10",
	wrong: "roundMessages, roundRetries = 400, 10",
}, {
	name: "kept messages are not renewed", breaks: "kept stays hidden", file: "internal/cycle/run.go",
	right: "r.keeper.tend()\n",
	wrong: "",
}, {
	name: "a refused handle is resumed", breaks: "kept is confirmed", file: "internal/cycle/keeper.go",
	right: "if i < 0 {\n",
	wrong: "if i < 0 || !queue.Retryable(errs[i]) {\n",
}, {
	name: "bad messages keep new ones out", breaks: "progress", file: "internal/gate/trouble.go",
	right: "t.round.atMost(roundMessages)",
	wrong: "t.round.atMost(stallAfter)",
}, {
	name: "a refused batch is not halved", breaks: "drains", file: "internal/gate/record.go",
	right: "r.most = (size + 1) / 2",
	wrong: "r.most = size",
}, {
	name: "receives are not spread", breaks: "outage is ridden out", file: "internal/retry/retry.go",
	right: "hide = min(hide, ageFactor*age)",
	wrong: "hide = 0",
}, {
	name: "the last receive ends the period", breaks: "retried for its period", file: "internal/retry/retry.go",
	right: "p.For > 0 && m.Age >= p.For",
	wrong: "p.For > 0 && (m.Age >= p.For || m.Receives == p.MaxReceives)",
}, {
	name: "the period never ends", breaks: "rejected after its period", file: "internal/retry/retry.go",
	right: "p.For > 0 && m.Age >= p.For",
	wrong: "false",
}, {
	name: "a tick ends at any answer", breaks: "catches up", file: "internal/cycle/catchup.go",
	right: "case !seemsOver, ",
	wrong: "case false && !seemsOver, ",
}, {
	name: "no grace period", breaks: "calls get their time", file: "internal/cycle/window.go",
	right: "w.cancelCallsAt = now.Add(w.stopGrace)\n",
	wrong: "w.cancelCallsAt = now\n",
}, {
	name: "a key's backlog is held", breaks: "healthy key's progress", file: "internal/cycle/planner.go",
	right: "if s.keyed && s.demand.keys < enoughKeys &&",
	wrong: "if s.keyed && s.heldUp {\nreturn false\n}\nif s.keyed && s.demand.keys < enoughKeys &&",
}, {
	name: "slow keys take every slot", breaks: "healthy key's progress", file: "internal/gate/keys.go",
	right: "\tfree = max(free, 1)\n",
	wrong: "\tfree = 1000\n",
}, {
	name: "keys share one gate", breaks: "healthy key's progress", file: "internal/gate/keys.go",
	right: "return &Key{Gate: g, Name: name, askedAt: now}",
	wrong: "for _, k := range ks.byName {\ng = k.Gate\n}\nreturn &Key{Gate: g, Name: name, askedAt: now}",
}, {
	name: "failed entries ignored", breaks: "deletes are retried", file: "internal/queue/batch.go",
	right: "return entryErrors(actDelete, q.Name, len(handles), len(out.Successful), out.Failed)",
	wrong: "_ = out\nreturn make([]error, len(handles))",
}}

func TestPlantedBugIsCaught(t *testing.T) {
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			out, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", b.overlay(t), "-vet=off", "-count=1",
				"-run", "EveryHistory", ".", "-shrink=false").CombinedOutput()
			catches := regexp.MustCompile(`seed \d+ breaks `+b.breaks+`: .*`).FindAll(out, -1)
			if _, failed := errors.AsType[*exec.ExitError](err); !failed || len(catches) == 0 {
				t.Fatalf("no history broke %q (%v):\n%.3000s", b.breaks, err, out)
			}
			t.Logf("%d of %d histories catch it; the first: %s", len(catches), usualHistories, catches[0])
		})
	}
}

// overlay returns the file that makes the go command build the bug in.
func (b bug) overlay(t *testing.T) string {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	path, err := filepath.Abs(filepath.Join("..", "..", "..", b.file))
	must(err)
	source, err := os.ReadFile(path)
	must(err)
	if n := strings.Count(string(source), b.right); n != 1 {
		t.Fatalf("the bug no longer applies: %s has %q %d times", b.file, b.right, n)
	}
	dir := t.TempDir()
	planted, overlay := filepath.Join(dir, "planted.go"), filepath.Join(dir, "overlay.json")
	must(os.WriteFile(planted, []byte(strings.Replace(string(source), b.right, b.wrong, 1)), 0o600))
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": {path: planted}})
	must(err)
	must(os.WriteFile(overlay, replacements, 0o600))
	return overlay
}
