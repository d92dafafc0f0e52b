package main

import (
	"net/http"
	"strings"
	"testing"
)

func TestDemoPrintsItsCountsWhateverTheEnvironment(t *testing.T) {
	elsewhere := serveHook(t, func(http.ResponseWriter, *http.Request) { t.Error("the demo used the user's endpoint") })
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": elsewhere, "AWS_ENDPOINT_URL_SQS": elsewhere, "AWS_ENDPOINT_URL_CLOUDWATCH": elsewhere,
		"AWS_PROFILE": "missing", "AWS_USE_FIPS_ENDPOINT": "true", "POLLER_BATCH_SIZE": "1", "POLLER_CONCURRENCY": "bad",
	} {
		t.Setenv(name, value)
	}
	got := execute(t, nil, "demo")
	got.stdout = strings.Join(strings.Fields(got.stdout), " ")
	for _, want := range []string{
		"standard 100 100 DeleteMessage 10 DeleteMessageBatch FIFO",
		"4 groups 60 60 DeleteMessage, in order 6 DeleteMessageBatch, in order",
		"a ratio of ",
		"orders RequestsSaved 90 ",
		"orders.fifo RequestsSaved 54 ",
		"orders.fifo FifoGroupLatency mean ",
	} {
		got.expect(t, 0, want, "")
	}
}
