package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/poller/poller/pollertest"
)

// serveTable points the SDK at a DynamoDB whose items are empty, and which refuses one action with an error code.
func serveTable(t *testing.T, refused, code string) (requests *output) {
	t.Helper()
	requests = &output{}
	t.Setenv("AWS_ENDPOINT_URL_DYNAMODB", serveHook(t, func(w http.ResponseWriter, r *http.Request) {
		_, action, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
		body, _ := io.ReadAll(r.Body) // a short body lacks what is wanted
		fmt.Fprintf(requests, "%s %s\n", action, body)
		if action == refused {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"__type": %q}`, code)
			return
		}
		fmt.Fprint(w, "{}")
	}))
	return requests
}

func TestCheckReadsAndWritesTheLimitTable(t *testing.T) {
	server, _ := serveSQS(t, 0)
	server.AddQueue(pollertest.QueueConfig{Name: "mail"})
	requests := serveTable(t, "", "")
	// The last route has no table, and the store must outlast it.
	writeRoutes(t, "defaults: {target: print-and-delete}\nroutes:\n- {queue: orders, rate-limit: 10/s, limit-table: limits}\n- {queue: mail}\n")

	execute(t, nil, "check", "--config", "routes.yaml").expect(t, 0, `limit table   ok: the limit "orders" in limits can be read and written`, "")
	if got := strings.Split(strings.TrimSpace(requests.String()), "\n"); len(got) != 2 || !strings.HasPrefix(got[0], "GetItem") || !strings.Contains(got[1], "REMOVE #own") {
		t.Errorf("got the requests %q, want a read and a write of no entry", got)
	}
	got := execute(t, nil, "check", "--config", "routes.yaml", "--shared-limit", "shop", "--rate-limit", "10/s", "--limit-table", "limits", "--json")
	got.expect(t, 0, `"limitTable":{"name":"limits","limit":"shop","usable":true}`, "")
}

func TestCheckFailsForALimitTableThatCannotBeUsed(t *testing.T) {
	serveSQS(t, 0)
	args := strings.Fields("check --queue orders --rate-limit 10/s --limit-table limits")
	for action, code := range map[string]string{"GetItem": "ResourceNotFoundException", "UpdateItem": "AccessDeniedException"} {
		serveTable(t, action, code)
		cause := "dynamodb:" + action + " on table limits: " + code
		execute(t, nil, args...).expect(t, exitFailure, "limit table   FAILED: "+cause, "orders: the limit table cannot be used")
		execute(t, nil, append(args, "--json")...).expect(t, exitFailure, `"usable":false,"error":"`+cause, "")
	}
}

func TestDifferentLimitsUnderOneNameAreRefused(t *testing.T) {
	server, _ := serveSQS(t, 1)
	const first = "defaults: {target: print-and-delete, dead-letter-queue: none, shared-limit: shop}\nroutes:\n- {queue: orders, rate-limit: 10/s, limit-table: limits}\n"
	for second, want := range map[string]string{
		"rate-limit: 20/s, limit-table: limits": `routes.yaml:4: rate-limit: routes "orders" and "mail" share the limit "shop", but their rates (POLLER_RATE_LIMIT) differ`,
		"rate-limit: 600/m, limit-table: other": `routes.yaml:4: limit-table: routes "orders" and "mail" share the limit "shop", but their tables (POLLER_LIMIT_TABLE) differ`,
	} {
		t.Run(second, func(t *testing.T) {
			inClone(t, first+"- {queue: mail, "+second+"}\n")
			for _, command := range []string{"run", "run --route orders", "serve", "check", "template", "template --check"} {
				execute(t, nil, strings.Fields(command+" --config routes.yaml")...).expect(t, exitUsage, "", want)
			}
		})
	}
	if n := server.Count("ReceiveMessage"); n > 0 {
		t.Errorf("%d receives", n)
	}
}

func TestAParameterMayGiveARouteTheRateOfItsSharedLimit(t *testing.T) {
	inClone(t, "defaults: {target: print-and-delete, shared-limit: shop}\nroutes:\n- {queue: orders}\n- {queue: mail, rate-limit: 10/s}\n")
	execute(t, nil, "template", "--check").expect(t, 0, "", "unless a parameter makes up for it")
}

func TestCheckPointsToASharedLimit(t *testing.T) {
	serveSQS(t, 0)
	serveTable(t, "", "")
	host, elsewhere := serveHook(t, http.NotFound), serveHook(t, http.NotFound)
	for name, tc := range map[string]struct {
		a, b, target string
		warnings     int
	}{
		"own limits":        {"rate-limit: 5/s", "rate-limit: 9/s", host + "/b/{body.id}", 2},
		"two names":         {"rate-limit: 5/s, shared-limit: x", "rate-limit: 5/s, shared-limit: y", host, 2},
		"a table, no name":  {"rate-limit: 5/s, limit-table: limits", "rate-limit: 5/s, limit-table: limits", host, 2},
		"one name":          {"rate-limit: 5/s, shared-limit: x", "rate-limit: 5/s, shared-limit: x", host, 0},
		"two hosts":         {"rate-limit: 5/s", "rate-limit: 5/s", elsewhere, 0},
		"one without limit": {"rate-limit: 5/s", "concurrency: 1", host, 0},
	} {
		routes := fmt.Sprintf("routes: [{name: a, queue: orders, target: %q, %s}, {name: b, queue: orders, target: %q, %s}]", host+"/a", tc.a, tc.target, tc.b)
		got := execute(t, nil, "check", "--config", routes)
		if got.code != 0 || strings.Count(got.stdout, "the same POLLER_SHARED_LIMIT") != tc.warnings {
			t.Errorf("%s: want %d warnings, got %+v", name, tc.warnings, got)
		}
		if tc.warnings > 0 {
			got.expect(t, 0, strings.TrimPrefix(host, "http://")+" is also called by b,", "")
		}
	}
}

func TestCheckWarnsOfAPriorityThatOrdersNothing(t *testing.T) {
	serveSQS(t, 0)
	for flags, want := range map[string]bool{"--priority -1": true, "--priority 1 --shared-limit shop": false, "": false} {
		got := execute(t, nil, strings.Fields("check --queue orders "+flags)...)
		if got.code != 0 || strings.Contains(got.stdout, "POLLER_PRIORITY has no effect") != want {
			t.Errorf("%q: got %+v", flags, got)
		}
	}
}
