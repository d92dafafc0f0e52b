//go:build integration

package integration

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var anyOrder = cmpopts.SortSlices(strings.Compare)

// localQueues are what make local fills and drains.
var localQueues = []struct {
	name, variables  string
	messages, groups int
}{
	{"orders", "events/env.json", 100, 0},
	{"orders.fifo", "events/env-fifo.json", 60, 4},
}

func fillLocalQueues(t *testing.T) {
	t.Helper()
	mustRun(t, command(t.Context(), clone, "scripts/local-queues.sh"))
}

// wantInGroupOrder checks that got is orders(n), and in order within each of the groups that they were dealt to.
func wantInGroupOrder(t *testing.T, got []string, n, groups int) {
	t.Helper()
	want := orders(n)
	if diff := cmp.Diff(want, got, anyOrder); diff != "" {
		t.Fatalf("bodies (-want +got):\n%s", diff)
	}
	for i := 0; groups > 0 && i+groups < n; i++ {
		if slices.Index(got, want[i]) > slices.Index(got, want[i+groups]) {
			t.Errorf("%s came after %s, its follower", want[i], want[i+groups])
		}
	}
}

// readMetric returns the sum of a queue's metric, and its number of samples.
func readMetric(t *testing.T, name, queue string) (sum, samples float64) {
	t.Helper()
	out, err := cloudwatch.NewFromConfig(awsConfig()).GetMetricStatistics(t.Context(), &cloudwatch.GetMetricStatisticsInput{
		Namespace: aws.String("SQSPoller"), MetricName: &name,
		Dimensions: []types.Dimension{{Name: aws.String("QueueName"), Value: &queue}},
		StartTime:  aws.Time(time.Now().Add(-time.Hour)), EndTime: aws.Time(time.Now().Add(time.Hour)), Period: aws.Int32(3600),
		Statistics: []types.Statistic{types.StatisticSum, types.StatisticSampleCount},
	})
	must(t, err)
	for _, point := range out.Datapoints {
		sum, samples = sum+*point.Sum, samples+*point.SampleCount
	}
	return sum, samples
}

func TestTheLocalSetUpDrainsBothQueuesWithOneDeleteACycle(t *testing.T) {
	fillLocalQueues(t)
	for _, q := range localQueues {
		t.Run(q.name, func(t *testing.T) {
			c, wire := localContainer(t, stock, "--env-vars", q.variables), newMeter(t)
			f := c.start(t, wire.url, nil)
			wantDrained(t, f.invoke(c.Event)[0], q.messages)

			calls, cycles := wire.read(), q.messages/10
			calls.want(t, "DeleteMessageBatch", cycles)
			calls.want(t, "DeleteMessage", 0)
			calls.want(t, "ChangeMessageVisibilityBatch", 0)
			newQueue(t, q.name).wantDepth(0)
			wantInGroupOrder(t, f.printed(), q.messages, q.groups)

			if saved, _ := readMetric(t, "RequestsSaved", q.name); int(saved) != q.messages-cycles {
				t.Errorf("RequestsSaved = %v, want %d", saved, q.messages-cycles)
			}
			sum, samples := readMetric(t, "FifoGroupLatency", q.name)
			if least, most := min(q.groups, 1)*cycles, q.groups*cycles; int(samples) < least || int(samples) > most || samples > 0 && sum <= 0 {
				t.Errorf("FifoGroupLatency has %v samples that sum to %v ms, want one for each group of each cycle: %d to %d", samples, sum, least, most)
			}
		})
	}
}

// This also measures the times in docs/contributors/measurements.md, which it logs and does not judge.
func TestSingleModeTakesTenTimesTheDeletes(t *testing.T) {
	const rounds = 7
	type run struct {
		f           function
		name, event string
		messages    int
		times       []time.Duration
	}
	wire := newMeter(t)
	runs := map[string][]*run{}
	for _, q := range localQueues {
		c := localContainer(t, stock, "--env-vars", q.variables)
		for _, mode := range []string{"single", "batch"} {
			f := c.start(t, wire.url, variables{"POLLER_DELETE_MODE": mode, "POLLER_METRICS": "off"})
			runs[mode] = append(runs[mode], &run{f: f, name: q.name, event: c.Event, messages: q.messages})
		}
	}
	for range rounds {
		for mode, action := range map[string]string{"single": "DeleteMessage", "batch": "DeleteMessageBatch"} {
			fillLocalQueues(t)
			for _, r := range runs[mode] {
				wantDrained(t, r.f.invoke(r.event)[0], r.messages)
				calls := wire.read()
				calls.want(t, action, r.messages/map[string]int{"single": 1, "batch": 10}[mode])
				r.times = append(r.times, calls.drainTime())
			}
		}
	}
	median := func(r *run) time.Duration {
		return slices.Sorted(slices.Values(r.times))[rounds/2].Round(time.Millisecond)
	}
	for i, single := range runs["single"] {
		batch := runs["batch"][i]
		t.Logf("%s: single %v, batch %v, ratio %.2f (medians of %d)", single.name, median(single), median(batch), float64(median(batch))/float64(median(single)), rounds)
	}
}

func TestOneMissedOverrideStillKeepsTheFunctionOffAWS(t *testing.T) {
	own := filepath.Join(t.TempDir(), "own.json")
	must(t, os.WriteFile(own, []byte(`{"PollerFunction": {"POLLER_QUEUE": "mine"}}`), 0o600))
	for _, args := range [][]string{{"--env-vars", own}, {"--parameter-overrides", "Concurrency=1"}} {
		if got := localContainer(t, stock, args...).Variables["AWS_ENDPOINT_URL"]; got != "http://localstack:4566" {
			t.Errorf("with %s replaced, AWS_ENDPOINT_URL = %q", args[0], got)
		}
	}
}

// A webHook keeps the bodies that it is sent.
type webHook struct {
	url string

	mu     sync.Mutex
	bodies []string
}

func newWebHook(t *testing.T) *webHook {
	hook := &webHook{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body fails the comparison
		hook.mu.Lock()
		defer hook.mu.Unlock()
		hook.bodies = append(hook.bodies, string(body))
	}))
	t.Cleanup(server.Close)
	hook.url = server.URL
	return hook
}

func (h *webHook) take() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	bodies := h.bodies
	h.bodies = nil
	return bodies
}

func TestEachEventDrainsAQueueIntoAWebHook(t *testing.T) {
	q, hook := newQueue(t, "orders"), newWebHook(t)
	f := deployed(t, stock, "Queue="+q.arn, "Target="+hook.url, "Metrics=off").start(t, localStack, nil)
	for _, name := range []string{"schedule.json", "scheduler.json"} {
		q.send(0, orders(25)...)
		wantDrained(t, f.invoke(event(t, name))[0], 25)
		wantInGroupOrder(t, hook.take(), 25, 0)
		q.wantDepth(0)
	}

	q.send(0, orders(45)...)
	if r := f.invoke(event(t, "narrowed.json"))[0]; r.StopReason != "max-messages" || r.Deleted != 30 {
		t.Errorf("the narrowed run's report is %+v, want it to stop at 30 messages", r)
	}
	q.wantDepth(15)
	wantDrained(t, f.invoke("{}")[0], 15)
}

func TestLambdasDefaultTimeoutIsEnough(t *testing.T) {
	q := newQueue(t, "brief")
	q.send(0, orders(10)...)
	f := deployed(t, stock, "Queue="+q.arn, "Target=print-and-delete", "Timeout=3").start(t, localStack, nil)
	if r := f.invoke(event(t, "schedule.json"))[0]; r.Deleted != 10 {
		t.Errorf("report = %+v, want 10 deleted", r)
	}
	q.wantDepth(0)
}

func TestABadSettingFailsTheInvocationByName(t *testing.T) {
	q := newQueue(t, "untouched")
	q.send(0, orders(1)...)
	wire := newMeter(t)
	f := deployed(t, stock, "Queue="+q.arn, "Target=print-and-delete", "RetryDelay=10").start(t, wire.url, nil)
	if answer := string(f.respond("{}")); !strings.Contains(answer, "errorMessage") || !strings.Contains(answer, "POLLER_RETRY_DELAY") {
		t.Errorf("the function answered %s, want an error that names the setting", answer)
	}
	wire.read().want(t, "ReceiveMessage", 0)
}

func TestRoutesComeFromAPackedFileOrInlineJSON(t *testing.T) {
	hook := newWebHook(t)
	first, second := newQueue(t, "first"), newQueue(t, "second.fifo")
	routes := fmt.Sprintf(`{"routes":[{"queue":%q,"target":"print-and-delete"},{"queue":%q,"target":%q}]}`, first.arn, second.arn, hook.url)
	file := filepath.Join(clone, "routes.yaml")
	must(t, os.WriteFile(file, []byte(routes), 0o600))
	defer os.Remove(file)
	builtLocally = ""

	for _, config := range []string{"routes.yaml", "'" + routes + "'"} {
		first.send(0, orders(12)...)
		second.send(2, orders(8)...)
		f := deployed(t, stock, "Config="+config, "RouteQueueArns="+first.arn+","+second.arn).start(t, localStack, nil)
		reports := f.invoke(event(t, "schedule.json"))
		if len(reports) != 2 {
			t.Fatalf("Config=%s gave %+v, want two routes", config, reports)
		}
		wantDrained(t, reports[0], 12)
		wantDrained(t, reports[1], 8)
		wantInGroupOrder(t, f.printed(), 12, 0)
		wantInGroupOrder(t, hook.take(), 8, 2)
	}
}
