package main

import (
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/poller/poller/pollertest"
)

const evens = `{"body":{"even":[true]}}`

// serveDeadLetters points the SDK at a new server, with so many messages in the dead-letter queue of "orders".
func serveDeadLetters(t *testing.T, n int) (server *pollertest.Server, orders, dead *pollertest.Queue) {
	t.Helper()
	server = pollertest.New(pollertest.Config{})
	web := httptest.NewServer(server)
	t.Cleanup(web.Close)
	t.Setenv("AWS_ENDPOINT_URL", web.URL)
	dead = server.AddQueue(pollertest.QueueConfig{Name: "dead"})
	orders = server.AddQueue(pollertest.QueueConfig{Name: "orders", DeadLetter: dead, MaxReceiveCount: 5})
	for i := range n {
		dead.Send(`{"n":` + strconv.Itoa(i) + `,"even":` + strconv.FormatBool(i%2 == 0) + `}`)
	}
	return server, orders, dead
}

func TestPeekAsJSONWritesOnlyTheMatchingMessages(t *testing.T) {
	serveDeadLetters(t, 25)
	r := execute(t, nil, "peek", "--queue", "dead", "--json", "--filter", evens, "--filter", `{"body":{"n":[1]}}`)
	r.expect(t, 0, "", "")
	bodies := map[string]bool{}
	for line := range strings.Lines(r.stdout) {
		bodies[lastLine[struct{ Body string }](t, line).Body] = true
	}
	if len(bodies) != 14 || strings.Count(r.stdout, "\n") != 14 || !bodies[`{"n":1,"even":false}`] || r.stderr != "" {
		t.Errorf("got %s%s", r.stdout, r.stderr)
	}
}

func TestPeekAndRedriveRefuseBeforeTheyReceive(t *testing.T) {
	server, _, _ := serveDeadLetters(t, 1)
	// What is set for a route must not choose a queue here.
	env := map[string]string{"POLLER_QUEUE": "dead", "POLLER_TARGET": "dead"}
	for args, want := range map[string]struct {
		code int
		text string
	}{
		"peek":                     {exitUsage, "--queue: not set"},
		"peek --queue a --queue b": {exitUsage, "--queue: takes one queue"},
		`peek --queue dead --filter {"body":{"a":1}}`:    {exitUsage, "--filter: at body.a: put the value in a list"},
		"peek --queue dead --visibility-timeout 13h":     {exitUsage, "--visibility-timeout: must be from 1s to 12h"},
		"peek --queue nowhere":                           {exitFailure, "does not exist"},
		"peek --queue orders":                            {exitFailure, "one of its 5 receives, and after the last it goes to dead; add --force"},
		"redrive --queue dead --filter=":                 {exitUsage, "--filter: not JSON"},
		"redrive --queue dead --target=":                 {exitUsage, "--target: not set"},
		"redrive --queue dead --rate-limit fast":         {exitUsage, `--rate-limit: "fast" is not a rate`},
		"redrive --queue dead --target dead":             {exitFailure, "a queue cannot target itself"},
		"redrive --queue dead --target nowhere":          {exitFailure, "target queue: sqs:GetQueueUrl on queue nowhere"},
		"redrive --queue orders":                         {exitFailure, "no queue sends its dead letters to orders; say where they go with --target"},
		"redrive --queue orders --target dead --dry-run": {exitFailure, "add --force"},
	} {
		execute(t, env, strings.Fields(args)...).expect(t, want.code, "", want.text)
	}
	if n := server.Count("ReceiveMessage"); n > 0 {
		t.Errorf("%d receives", n)
	}
}
