//go:build integration

package integration

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestAFunctionForTheNativeTriggerWorksUnchanged(t *testing.T) {
	dir := t.TempDir()
	mustRun(t, command(t.Context(), clone, "go", "build", "-trimpath", "-o", filepath.Join(dir, "bootstrap"), "./integration/testdata/sqshandler"), "CGO_ENABLED=0")
	handler := container{CodeDir: dir}.start(t, localStack, nil)

	const mebibyte = 1 << 20
	q := newQueue(t, "large")
	for i := range 10 {
		if i == 4 {
			q.send(0, "poison")
		}
		q.send(0, strings.Repeat(strconv.Itoa(i), mebibyte))
	}
	// One call at a time: the emulator crashes on a second.
	c := deployed(t, stock, "Queue="+q.arn, "Target=arn:aws:lambda:us-east-1:000000000000:function:ship", "Concurrency=1", "RetryDelay=5m")
	r := c.start(t, localStack, variables{"AWS_ENDPOINT_URL_LAMBDA": handler.asLambdaService(t)}).invoke(c.Event)[0]

	if r.Received != 11 || r.Succeeded != 10 || r.Failed != 1 || r.Deleted != 10 {
		t.Errorf("report = %+v, want 10 deleted and 1 failed", r)
	}
	if got := strings.Count(handler.log(), fmt.Sprintf("aws:sqs record of %d bytes from %s\n", mebibyte, q.arn)); got != 10 {
		t.Errorf("the handler saw %d whole bodies, want 10", got)
	}
	q.wantDepth(1)
	if left := q.peek(); len(left) != 1 || left[0] != "poison" {
		t.Errorf("the queue holds %.20q, want only the failing item", left)
	}
}

func TestAQueueMovesToAnother(t *testing.T) {
	for _, tc := range []struct {
		suffix string
		groups int
	}{{"", 0}, {".fifo", 5}} {
		t.Run("moving"+tc.suffix, func(t *testing.T) {
			from, to, wire := newQueue(t, "from"+tc.suffix), newQueue(t, "to"+tc.suffix), newMeter(t)
			from.send(tc.groups, orders(200)...)
			c := deployed(t, stock, "Queue="+from.arn, "Target="+to.arn)
			wantDrained(t, c.start(t, wire.url, nil).invoke(c.Event)[0], 200)

			calls := wire.read()
			if tc.groups == 0 {
				calls.want(t, "SendMessageBatch", 20)
			}
			t.Logf("%d send calls", len(calls.of("SendMessageBatch")))
			from.wantDepth(0)
			to.wantDepth(200)
			var bodies []string
			for _, m := range to.take(200) {
				bodies = append(bodies, *m.Body)
				var id int
				_, err := fmt.Sscanf(*m.Body, `{"id": %d}`, &id)
				must(t, err)
				if group := m.Attributes["MessageGroupId"]; tc.groups > 0 && group != strconv.Itoa((id-1)%tc.groups) {
					t.Errorf("%s changed to group %q", *m.Body, group)
				}
			}
			wantInGroupOrder(t, bodies, 200, tc.groups)
		})
	}
}
