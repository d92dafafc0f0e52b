package endpoints_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/cli/endpoints"
	"github.com/poller/poller/target"
)

// keepBusy sends a message each second, and wants each to reach host without a wait.
func (w *world) keepBusy(table *endpoints.Table, d time.Duration, host string) {
	w.Helper()
	for range d / time.Second {
		time.Sleep(time.Second)
		start := time.Now()
		if got := w.send(table, "acme").Host; host != "" && got != host || time.Since(start) > 0 {
			w.Fatalf("sent to %s after %v, want %s at once", got, time.Since(start), host)
		}
	}
}

func TestAChangeIsInUseWithinAMinute(t *testing.T) {
	for name, pass := range map[string]func(*world, *endpoints.Table){
		"busy": func(w *world, table *endpoints.Table) { w.keepBusy(table, time.Minute, "") },
		"idle": func(*world, *endpoints.Table) { time.Sleep(time.Minute) },
		"one message before it is stale": func(w *world, table *endpoints.Table) {
			time.Sleep(44 * time.Second)
			w.send(table, "acme")
			time.Sleep(16 * time.Second)
		},
		"the next run": func(w *world, table *endpoints.Table) {
			time.Sleep(30 * time.Second)
			if err := table.Ready(w.Context()); err != nil {
				w.Fatal(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.delay = 100 * time.Millisecond
				for _, from := range []string{w.file, tableARN} {
					table := w.ready(from, acmeAt("old.test"), target.HTTPConfig{})
					w.put(from, acmeAt("new.test"))
					pass(w, table)
					w.wantHost(table, "new.test")
				}
				w.wantLogged("were reloaded", 2)
			})
		})
	}
}

func TestEntriesComeAndGo(t *testing.T) {
	inWorld(t, func(w *world) {
		table := w.ready(w.file, "endpoints: {}", target.HTTPConfig{})
		for range 3 {
			w.wantError(table.Handle(w.Context(), message("acme")), true, "no endpoint")
			w.put(w.file, acmeAt("a.test"))
			time.Sleep(time.Minute)
			w.wantHost(table, "a.test")
			w.put(w.file, "endpoints: {}")
			time.Sleep(time.Minute)
		}
	})
}

func TestAReloadKeepsTheConnections(t *testing.T) {
	inWorld(t, func(w *world) {
		table := w.ready(w.file, acmeAt("a.test"), target.HTTPConfig{})
		w.put(w.file, acmeAt("a.test")+"    rate-limit: 5/s")
		w.keepBusy(table, time.Minute, "a.test")
		if w.wantLogged("were reloaded", 1); w.dials != 1 {
			t.Errorf("%d connections", w.dials)
		}
	})
}

// A key that waits for its rate makes no call.
func TestAskingForARateFindsAChangeAndNeverWaits(t *testing.T) {
	inWorld(t, func(w *world) {
		w.delay = 5 * time.Second
		table := w.ready(tableARN, acmeAt("a.test")+"    rate-limit: 1/h", target.HTTPConfig{})
		w.put(tableARN, acmeAt("a.test")+"    rate-limit: 5/s")
		time.Sleep(time.Hour)
		start := time.Now()
		if rate := table.Rate("acme"); rate != (poller.Rate{Messages: 1, Per: time.Hour}) || time.Since(start) > 0 {
			t.Errorf("got %v after %v", rate, time.Since(start))
		}
		time.Sleep(6 * time.Second)
		if rate := table.Rate("acme"); rate != (poller.Rate{Messages: 5, Per: time.Second}) {
			t.Errorf("got %v", rate)
		}
	})
}

func TestARotatedSecretIsInUseWithinAMinute(t *testing.T) {
	inWorld(t, func(w *world) {
		w.put("keys", routeKey)
		table := w.ready(w.file, acmeAt("a.test"), target.HTTPConfig{Secret: "keys", SigningKey: "{secret}"})
		before := signer(w.send(table, "acme"))
		w.put("keys", ownKey)
		w.keepBusy(table, time.Minute, "a.test")
		if after := signer(w.send(table, "acme")); before != routeKey || after != ownKey {
			t.Errorf("signed with %s, and then with %s", before, after)
		}
	})
}

func TestAnUnchangedSecretIsReadTwiceAMinuteInSilence(t *testing.T) {
	inWorld(t, func(w *world) {
		table := w.ready(tableARN, acmeAt("a.test"), target.HTTPConfig{})
		w.keepBusy(table, 5*time.Minute, "a.test")
		time.Sleep(time.Hour)
		if w.wantLogged("\n", 0); w.reads != 11 {
			t.Errorf("%d reads, want 11", w.reads)
		}
	})
}

func TestABrokenEditKeepsTheLastGoodTableAndSaysSoOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		table := w.ready(w.file, acmeAt("old.test"), target.HTTPConfig{})
		for problem, text := range map[string]string{
			"empty":                 "",
			"must hold an entry":    "endpoints:\n",
			"not valid YAML":        `endpoints: {acme: {target: "http://new.test/?` + private,
			"target: not a URL":     acmeAt("new.test") + "  other: {target: " + private + "}",
			"needs a newer poller":  "version: 2\n" + acmeAt("new.test"),
			"the nearest is":        acmeAt("new.test") + "    rate: 5/s",
			"http-signing-key: not": acmeAt("new.test") + "    http-signing-key: whsec_" + private,
		} {
			w.put(w.file, text)
			w.keepBusy(table, 3*time.Minute, "old.test")
			w.wantLogged(problem, 1)
		}
		if err := os.Remove(w.file); err != nil {
			t.Fatal(err)
		}
		w.keepBusy(table, 3*time.Minute, "old.test")
		if err := table.Ready(w.Context()); err != nil {
			t.Error(err)
		}
		w.wantLogged("level=WARN", 8)
		w.wantLogged("good again", 0)

		w.put(w.file, acmeAt("old.test"))
		w.keepBusy(table, 3*time.Minute, "old.test")
		w.wantLogged("good again", 1)
	})
}

func TestAHalfWrittenFileThatIsValidIsNotUsed(t *testing.T) {
	inWorld(t, func(w *world) {
		table := w.ready(w.file, acmeAt("old.test"), target.HTTPConfig{})
		time.Sleep(time.Minute)
		w.put(w.file, "endpoints:\n  acme:\n    target: http://new.te")
		table.Rate("acme")
		time.Sleep(500 * time.Millisecond)
		w.put(w.file, acmeAt("new.test"))
		time.Sleep(2 * time.Second)
		w.wantHost(table, "new.test")
		w.wantLogged("were reloaded", 1)
	})
}

func TestAFailingSecretsManagerHoldsUpNoBusyRouteAndIsOneProblem(t *testing.T) {
	inWorld(t, func(w *world) {
		table := w.ready(tableARN, acmeAt("a.test"), target.HTTPConfig{})
		w.locked(func() { w.delay = time.Hour })
		w.keepBusy(table, 3*time.Minute, "a.test")
		w.locked(func() { w.delay, w.status, w.code = 0, 500, "InternalServiceError" })
		w.keepBusy(table, 3*time.Minute, "a.test")
		w.wantLogged("level=WARN", 1)

		w.locked(func() { w.status = 0 })
		w.keepBusy(table, time.Minute, "a.test")
		w.wantLogged("good again", 1)
	})
}

func TestAfterAPauseASlowSecretsManagerIsAwaitedBrieflyAndOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		table := w.ready(tableARN, acmeAt("a.test"), target.HTTPConfig{})
		w.locked(func() { w.delay = time.Hour })
		time.Sleep(time.Hour)
		start := time.Now()

		ctx, cancel := context.WithTimeout(w.Context(), time.Second)
		defer cancel()
		if err := table.Handle(ctx, message("acme")); err != nil {
			t.Errorf("the wait used up a call's time: %v", err)
		}
		if err := table.Ready(w.Context()); err != nil || time.Since(start) != 2*time.Second {
			t.Errorf("Ready gave %v after %v", err, time.Since(start))
		}
		w.keepBusy(table, time.Minute, "a.test")
	})
}
