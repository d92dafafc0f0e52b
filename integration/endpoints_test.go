//go:build integration

package integration

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// A tenant is a host of its own, which takes only its own messages, signed with its own key.
type tenant struct {
	name, url, key, rate string
	calls                atomic.Int64

	mu    sync.Mutex
	taken map[string]bool // by body
}

// newTenant asks status, which may wait, how to answer each call.
func newTenant(t *testing.T, name string, status func() int) *tenant {
	t.Helper()
	n := &tenant{name: name, key: "whsec_" + base64.StdEncoding.EncodeToString([]byte(rand.Text())), taken: map[string]bool{}}
	verifier, err := webhooks.NewWebhook(n.key)
	must(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body fails the signature
		var event struct{ Tenant string }
		if err := verifier.Verify(body, r.Header); err != nil || json.Unmarshal(body, &event) != nil || event.Tenant != name {
			t.Errorf("%s got %s, whose signature gives %v", name, body, err)
		}
		n.calls.Add(1)
		code := status()
		if w.WriteHeader(code); code == http.StatusOK {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.taken[string(body)] = true
		}
	}))
	t.Cleanup(server.Close)
	n.url = server.URL
	return n
}

func (n *tenant) delivered() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.taken)
}

func (n *tenant) events(count int) (bodies []string) {
	for i := range count {
		bodies = append(bodies, fmt.Sprintf(`{"tenant": %q, "id": %d}`, n.name, i))
	}
	return bodies
}

func tableOf(tenants []*tenant) *string {
	var text strings.Builder
	text.WriteString("version: 1\nendpoints:\n")
	for _, n := range tenants {
		fmt.Fprintf(&text, "  %s:\n    target: %s/events/{body.id}\n    http-signing-key: %s\n", n.name, n.url, n.key)
		if n.rate != "" {
			fmt.Fprintf(&text, "    rate-limit: %s\n", n.rate)
		}
	}
	return aws.String(text.String())
}

func (q queue) sendInBatches(bodies []string) {
	q.t.Helper()
	for batch := range slices.Chunk(bodies, 10) {
		in := &sqs.SendMessageBatchInput{QueueUrl: &q.url}
		for i, body := range batch {
			in.Entries = append(in.Entries, types.SendMessageBatchRequestEntry{Id: aws.String(strconv.Itoa(i)), MessageBody: &body})
		}
		out, err := q.client.SendMessageBatch(q.t.Context(), in)
		if must(q.t, err); len(out.Failed) > 0 {
			q.t.Fatalf("%d messages were not sent", len(out.Failed))
		}
	}
}

func TestTwoHundredEndpointsWhileOneIsDownOneSlowAndOneFloods(t *testing.T) {
	// At one a second the flood outlasts the test's patience, on any machine.
	const each, troubled, flooded = 3, 30, 600
	binary := filepath.Join(t.TempDir(), "poller")
	mustRun(t, command(t.Context(), clone, "go", "build", "-trimpath", "-o", binary, "./cmd/poller"), "CGO_ENABLED=0")

	ok := func() int { return http.StatusOK }
	answer := make(chan struct{})
	finishCalls := sync.OnceFunc(func() { close(answer) })
	defer finishCalls()
	down := newTenant(t, "down", func() int { return http.StatusServiceUnavailable })
	slow := newTenant(t, "slow", func() int { <-answer; return http.StatusOK })
	flood := newTenant(t, "flood", ok)
	flood.rate = "1/s"
	// The trouble is first in the queue, so every other message lies behind it.
	bodies := slices.Concat(down.events(troubled), slow.events(troubled), flood.events(flooded))
	var healthy []*tenant
	for i := range 197 {
		healthy = append(healthy, newTenant(t, fmt.Sprintf("%03d", i), ok))
		bodies = append(bodies, healthy[i].events(each)...)
	}
	all := append([]*tenant{down, slow, flood}, healthy...)

	q, dead := newQueue(t, "webhooks"), newQueue(t, "webhooks-dead")
	_, err := q.client.SetQueueAttributes(t.Context(), &sqs.SetQueueAttributesInput{QueueUrl: &q.url, Attributes: map[string]string{
		"RedrivePolicy": fmt.Sprintf(`{"deadLetterTargetArn": %q, "maxReceiveCount": "5"}`, dead.arn),
	}})
	must(t, err)
	q.sendInBatches(bodies)
	secrets := secretsmanager.NewFromConfig(awsConfig())
	table, err := secrets.CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{Name: aws.String("webhooks"), SecretString: tableOf(all)})
	must(t, err)

	env := []string{"POLLER_QUEUE=" + q.url, "POLLER_KEY={body.tenant}", "POLLER_HTTP_ENDPOINTS=" + *table.ARN, "POLLER_CONCURRENCY=20"}
	if out := mustRun(t, command(t.Context(), scratch, binary, "check"), env...); !strings.Contains(out, "ok: 200 in the table") {
		t.Errorf("poller check said:\n%s", out)
	}
	s := startService(t, env, binary, "serve")
	s.await("every healthy endpoint's messages, and a call to each of the others", func() bool {
		return !slices.ContainsFunc(healthy, func(n *tenant) bool { return n.delivered() < each }) &&
			down.calls.Load() > 0 && slow.calls.Load() > 0 && flood.calls.Load() > 0
	})
	if flood.delivered() == flooded {
		t.Error("the flood was over first, so its rate limit was not kept")
	}

	late := newTenant(t, "late", ok)
	all = append(all, late)
	_, err = secrets.PutSecretValue(t.Context(), &secretsmanager.PutSecretValueInput{SecretId: table.ARN, SecretString: tableOf(all)})
	must(t, err)
	s.await("the new table", func() bool { return strings.Contains(s.log.log(), "the endpoints were reloaded") })
	q.send(0, late.events(each)...)
	s.await("the new endpoint's messages", func() bool { return late.delivered() == each })

	s.terminate(finishCalls)
	left := len(bodies) + each
	for _, n := range all {
		if left -= n.delivered(); strings.Contains(s.log.log(), n.key) {
			t.Errorf("the log holds the key of %s", n.name)
		}
	}
	q.wantDepth(left)
	dead.wantDepth(0)
}
