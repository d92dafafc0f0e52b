//go:build integration

package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	sqsqueue "github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
)

// An incident is so many orders, which die of two causes. Every third is refused
// for good, with 422. The others met an API that was not there, and got 404.
type incident struct {
	name           string
	orders, groups int      // the orders are dealt out to the groups
	flags          []string // of the redrive
	byRun          bool     // the dead letters come from poller run
}

func statusOf(id int) int {
	if id%3 == 0 {
		return http.StatusUnprocessableEntity
	}
	return http.StatusNotFound
}

func TestAnIncidentIsSolvedWithTwoCommands(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "poller")
	mustRun(t, command(t.Context(), clone, "go", "build", "-o", binary, "./"+stock))
	for _, in := range []incident{
		{name: "incident", orders: 3000},
		{name: "incident.fifo", orders: 3000, groups: 375},                                        // a group has one cause
		{name: "mixed.fifo", orders: 240, groups: 40, flags: []string{"--overtake"}, byRun: true}, // a group has both
	} {
		t.Run(in.name, func(t *testing.T) {
			t.Parallel()
			in.solve(t, binary)
		})
	}
}

func (in incident) solve(t *testing.T, binary string) {
	source, dead := in.queues(t)
	if in.byRun {
		in.run(t, binary, source)
	} else {
		in.reject(t, source)
	}
	poller := func(args ...string) string {
		out := mustRun(t, command(t.Context(), scratch, binary, args...))
		t.Logf("poller %s\n%s", strings.Join(args, " "), out)
		if strings.Contains(out, "Not seen") || dead.attributes()["ApproximateNumberOfMessagesNotVisible"] != "0" {
			t.Errorf("poller %s missed messages, or left some hidden", args[0])
		}
		return out
	}
	fixable := in.orders * 2 / 3

	summary := poller("peek", "--queue", "dead-"+in.name)
	filter := regexp.MustCompile(fmt.Sprintf(`(?s) %d  [^\n]*404.*?--filter '(.*?)'`, fixable)).FindStringSubmatch(summary)
	if filter == nil || !regexp.MustCompile(fmt.Sprintf(`(?s) %d  [^\n]*422.* %d  %s\n`, in.orders-fixable, in.orders, in.name)).MatchString(summary) {
		t.Fatal("the summary lacks a reason, or the source")
	}
	poller(append([]string{"redrive", "--queue", "dead-" + in.name, "--filter", filter[1]}, in.flags...)...)

	dead.wantDepth(in.orders - fixable)
	source.wantDepth(fixable)
	last := map[string]int{}
	for _, m := range source.receiveAll(fixable) {
		var order struct{ ID int }
		must(t, json.Unmarshal([]byte(*m.Body), &order))
		group := m.Attributes["MessageGroupId"]
		if in.groups == 0 {
			group = *m.Body // so that only a repeat is out of order
		}
		if _, explained := m.MessageAttributes["PollerFailure"]; explained || statusOf(order.ID) != http.StatusNotFound || order.ID <= last[group] {
			t.Fatalf("order %d came back after order %d, with %d attributes", order.ID, last[group], len(m.MessageAttributes))
		}
		last[group] = order.ID
	}
}

func (in incident) queues(t *testing.T) (source, dead queue) {
	source, dead = newQueue(t, in.name), newQueue(t, "dead-"+in.name)
	_, err := source.client.SetQueueAttributes(t.Context(), &sqs.SetQueueAttributesInput{QueueUrl: &source.url, Attributes: map[string]string{
		"RedrivePolicy": fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":20}`, dead.arn),
	}})
	must(t, err)
	return source, dead
}

// reject makes the dead letters as a run does, with a quarter of its requests.
func (in incident) reject(t *testing.T, source queue) {
	rejected := make([]sqsqueue.Rejected, in.orders)
	for i, body := range orders(in.orders) {
		m := &types.Message{MessageId: new(strconv.Itoa(i)), Body: &body}
		if in.groups > 0 {
			m.Attributes = map[string]string{"MessageGroupId": strconv.Itoa(i % in.groups)}
		}
		rejected[i] = sqsqueue.Rejected{Message: m, Failure: sqsqueue.Failure{
			Error: fmt.Sprint("status ", statusOf(i+1)), Source: source.arn, MessageID: *m.MessageId, Time: time.Now(),
		}}
	}
	_, errs := sqsqueue.New(source.client, settings.QueueRef{Name: in.name, URL: source.url}).Reject(t.Context(), "dead-"+in.name, rejected)
	must(t, errors.Join(errs...))
}

// run lets the binary reject every order.
func (in incident) run(t *testing.T, binary string, source queue) {
	sent := 0
	for bodies := range slices.Chunk(orders(in.orders), 10) {
		batch := &sqs.SendMessageBatchInput{QueueUrl: &source.url}
		for _, body := range bodies {
			entry := types.SendMessageBatchRequestEntry{Id: new(strconv.Itoa(sent)), MessageBody: &body}
			if in.groups > 0 {
				entry.MessageGroupId, entry.MessageDeduplicationId = new(strconv.Itoa(sent%in.groups)), entry.Id
			}
			batch.Entries, sent = append(batch.Entries, entry), sent+1
		}
		_, err := source.client.SendMessageBatch(t.Context(), batch)
		must(t, err)
	}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var order struct{ ID int }
		if err := json.NewDecoder(r.Body).Decode(&order); err != nil {
			t.Error(err)
		}
		w.WriteHeader(statusOf(order.ID))
	}))
	defer api.Close()
	run := command(t.Context(), scratch, binary, "run", "--queue", source.url, "--target", api.URL, "--http-permanent-statuses", "404,422", "--log-level", "error")
	if _, err := output(run); run.ProcessState.ExitCode() != 3 {
		t.Fatalf("want exit code 3, for the rejected messages: %v", err)
	}
}

// receiveAll is take for thousands of messages, with their attributes.
func (q queue) receiveAll(n int) (all []types.Message) {
	q.t.Helper()
	for len(all) < n {
		out, err := q.client.ReceiveMessage(q.t.Context(), &sqs.ReceiveMessageInput{
			QueueUrl: &q.url, MaxNumberOfMessages: 10, WaitTimeSeconds: 5,
			MessageAttributeNames: []string{"All"}, MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
		})
		must(q.t, err)
		if len(out.Messages) == 0 {
			q.t.Fatalf("%s gave %d messages, want %d", q.arn, len(all), n)
		}
		batch := &sqs.DeleteMessageBatchInput{QueueUrl: &q.url}
		for i, m := range out.Messages {
			batch.Entries = append(batch.Entries, types.DeleteMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: m.ReceiptHandle})
		}
		_, err = q.client.DeleteMessageBatch(q.t.Context(), batch)
		must(q.t, err)
		all = append(all, out.Messages...)
	}
	return all
}
