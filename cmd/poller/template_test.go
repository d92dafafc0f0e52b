package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/poller/poller/pollertest"
)

const oneRoute = "routes:\n- queue: orders\n  dead-letter-queue: none\n  target: print-and-delete\n"

// inClone moves to a directory with template.yaml and these routes.
func inClone(t *testing.T, routes string) {
	t.Helper()
	base := readText(t, "../../template.yaml")
	t.Chdir(t.TempDir())
	writeText(t, "template.yaml", base)
	writeText(t, "routes.yaml", routes)
}

func readText(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func writeText(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestTemplateAsksSQSOnlyForDeadLetterQueuesThatTheFileLeavesOut(t *testing.T) {
	server, _ := serveSQS(t, 0)
	server.AddQueue(pollertest.QueueConfig{Name: "mail", MaxReceiveCount: 3, DeadLetter: server.AddQueue(pollertest.QueueConfig{Name: "mail-dead"})})
	inClone(t, oneRoute+"- {queue: mail, target: print-and-delete}\n")

	execute(t, nil, "template").expect(t, 0, "sam build --template template.routes.yaml", "")
	execute(t, nil, "template", "--check").expect(t, 0, "", "")
	if asked := server.Count("GetQueueAttributes"); asked != 1 || !strings.Contains(readText(t, "template.routes.yaml"), "${AWS::AccountId}:mail-dead") {
		t.Errorf("after %d requests, want one, the template should grant mail-dead", asked)
	}

	writeText(t, "routes.yaml", "routes: [{queue: unborn, target: print-and-delete}]")
	execute(t, nil, "template").expect(t, exitFailure, "", `give each route "dead-letter-queue: NAME"`)
}

func TestTemplateRefusesABrokenFileAndWritesNothing(t *testing.T) {
	var many strings.Builder
	for i := range 100 {
		fmt.Fprintf(&many, "- {queue: %s%d, target: print-and-delete, dead-letter-queue: none}\n", strings.Repeat("q", 40), i)
	}
	inClone(t, "")
	for routes, want := range map[string]string{
		oneRoute + "  concurency: 1":  `routes.yaml:5: unknown key "concurency"`,
		oneRoute + "  retry-delay: 5": `routes.yaml:5: retry-delay: "5" needs a unit`,
		"routes:\n- queue: a":         "routes.yaml:2: target: not set",
		"routes:\n" + many.String():   "deploy them as two files",

		strings.Replace(oneRoute, "none", "a b", 1):    `routes.yaml:3: "dead-letter-queue": "a b" is not a queue name`,
		strings.Replace(oneRoute, "none", "orders", 1): "routes.yaml:3: dead-letter-queue: orders is the route's own queue",
		strings.Replace(oneRoute, "none", "a.fifo", 1): "must be FIFO if its queue is",
	} {
		writeText(t, "routes.yaml", routes)
		// A variable of this shell does not make up for the file: the function will not have it.
		got := execute(t, map[string]string{"POLLER_TARGET": "print-and-delete"}, "template")
		if _, err := os.Stat("template.routes.yaml"); got.code == 0 || !strings.Contains(got.stderr, want) || err == nil {
			t.Errorf("got %+v, want an error with %q and no template", got, want)
		}
	}
	execute(t, nil, "template", "--config", "queues.yaml").expect(t, exitUsage, "", "sam build packs no other")

	writeText(t, "routes.yaml", oneRoute)
	writeText(t, "template.yaml", strings.ReplaceAll(readText(t, "template.yaml"), "OldestMessageAlarm", "Renamed"))
	execute(t, nil, "template").expect(t, exitFailure, "", "template.yaml has no Resources.OldestMessageAlarm")
}

func TestATemplateIsStaleOnceItsRoleOrAlarmsWouldDiffer(t *testing.T) {
	inClone(t, oneRoute)
	execute(t, nil, "template").expect(t, 0, "Wrote", "")
	for routes, code := range map[string]int{
		oneRoute + "  rate-limit: 5/s":                 0,
		oneRoute + "  active-hours: 01:00-02:00 UTC":   exitUsage,
		strings.Replace(oneRoute, "orders", "mail", 1): exitUsage,
		strings.Replace(oneRoute, "none", "dead", 1):   exitUsage,
	} {
		writeText(t, "routes.yaml", routes)
		if got := execute(t, nil, "template", "--check"); got.code != code || code != 0 && !strings.Contains(got.stderr, "template.routes.yaml is stale") {
			t.Errorf("%q gave %+v, want exit code %d", routes, got, code)
		}
	}
	writeText(t, "routes.yaml", oneRoute)
	writeText(t, "template.yaml", readText(t, "template.yaml")+"Metadata: {}\n")
	execute(t, nil, "template", "--check").expect(t, exitUsage, "", "is stale")
}

func TestAFileWithNoTemplateMayLeaveSettingsToTheParameters(t *testing.T) {
	inClone(t, "")
	for route, code := range map[string]int{
		`{queue: a}`: 0,
		`{queue: a, target: "https://example.com", http-secret: token}`:            0,
		`{queue: a, target: "https://example.com", http-headers: {A: "{secret}"}}`: 0,
		`{queue: a, concurrency: many}`:                                            exitUsage,
		`{queue: a, target: "example.com"}`:                                        exitUsage,
		`{queue: a, traget: "https://example.com"}`:                                exitUsage,
	} {
		writeText(t, "routes.yaml", "routes:\n- "+route)
		if got := execute(t, nil, "template", "--check"); got.code != code || !strings.Contains(got.stderr, "routes.yaml:2: ") {
			t.Errorf("%s gave %+v, want exit code %d and a word on line 2", route, got, code)
		}
	}
}

func TestCheckWarnsOfADeadLetterQueueThatIsNotTheQueues(t *testing.T) {
	server, _ := serveSQS(t, 0)
	server.AddQueue(pollertest.QueueConfig{Name: "mail", MaxReceiveCount: 3, DeadLetter: server.AddQueue(pollertest.QueueConfig{Name: "mail-dead"})})
	for keys, wrong := range map[string]bool{
		"queue: mail": false, "queue: mail, dead-letter-queue: mail-dead": false, "queue: orders, dead-letter-queue: None": false,
		"queue: mail, dead-letter-queue: none": true, "queue: mail, dead-letter-queue: other": true, "queue: orders, dead-letter-queue: other": true,
	} {
		got := execute(t, nil, "check", "--config", "routes: [{target: print-and-delete, "+keys+"}]")
		if got.code != 0 || strings.Contains(got.stdout, "but the queue's redrive policy has") != wrong {
			t.Errorf("%s gave %+v", keys, got)
		}
	}
}
