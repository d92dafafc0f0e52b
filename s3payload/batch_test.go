package s3payload_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/poller/poller"
)

// batchOf has a message for each id, in the group of its first letter. One that
// ends in "-" has its own body; one that ends in "?" points to nothing.
func batchOf(queue string, said int, ids ...string) ([]poller.Message, *bucket) {
	objects := &bucket{objects: map[string]string{}}
	var msgs []poller.Message
	for _, id := range ids {
		msg := pointer(id, said)
		if strings.HasSuffix(id, "-") {
			msg = poller.Message{ID: id, Body: id}
		} else if !strings.HasSuffix(id, "?") {
			objects.objects[id] = id
		}
		msg.Queue, msg.Group = queue, id[:1]
		msgs = append(msgs, msg)
	}
	return msgs, objects
}

func TestBatchFailsOnlyWhatItMustAndKeepsEachCallWithinTheLimit(t *testing.T) {
	boom := errors.New("boom")
	for name, c := range map[string]struct {
		queue, ids     string
		said, maxBytes int
		first          error // what the first call returns
		calls, failed  string
	}{
		"one call":                    {"q", "A1 A- B1", 2, 0, nil, "A1 A- B1", ""},
		"missing":                     {"q", "A1 A? A2 B1", 2, 0, nil, "A1 A2 B1", "A?"},
		"missing on FIFO":             {"q.fifo", "A1 A? A2 A- B1", 2, 0, nil, "A1 B1", "A- A2 A?"},
		"all missing":                 {"q", "A? B?", 2, 0, nil, "", "A? B?"},
		"split":                       {"q", "A1 A2 A- A3 B1 B2", 2, 4, nil, "A1 A2 A-|A3 B1|B2", ""},
		"split though understated":    {"q", "A1 A2 A- A3 B1 B2", 0, 4, nil, "A1 A2 A-|A3 B1|B2", ""},
		"empty failures":              {"q", "A1 A2 A3", 2, 4, poller.Failures{}, "A1 A2|A3", ""},
		"one fails":                   {"q", "A1 B1 A2 B2", 2, 4, poller.Failures{"A1": boom}, "A1 B1|A2 B2", "A1"},
		"one fails on FIFO":           {"q.fifo", "A1 B1 A2 B2", 2, 4, poller.Failures{"A1": boom}, "A1 B1|B2", "A1 A2"},
		"a call fails":                {"q", "A1 A2 A3", 2, 4, poller.Permanent(boom), "A1 A2|A3", "A1 A2"},
		"wrapped failures":            {"q", "A1 A2 A3", 2, 4, fmt.Errorf("%w", poller.Failures{"A1": boom}), "A1 A2|A3", "A1 A2"},
		"an id that is not its own":   {"q", "A1 A2 A3", 2, 4, poller.Failures{"A3": boom}, "A1 A2|A3", "A1 A2"},
		"the target is not available": {"q", "A1 A2 A3", 2, 4, poller.Unavailable(boom), "A1 A2", "A1 A2 A3"},
	} {
		t.Run(name, func(t *testing.T) {
			msgs, objects := batchOf(c.queue, c.said, strings.Fields(c.ids)...)
			var calls []string
			err := newLoader(t, objects, c.maxBytes).BatchHandler(func(_ context.Context, msgs []poller.Message) error {
				var bodies []string
				for _, msg := range msgs {
					bodies = append(bodies, msg.Body)
				}
				slices.Reverse(msgs) // as a handler may
				if calls = append(calls, strings.Join(bodies, " ")); len(calls) == 1 {
					return c.first
				}
				return nil
			})(t.Context(), msgs)
			failures, _ := errors.AsType[poller.Failures](err)
			failed := strings.Join(slices.Sorted(maps.Keys(failures)), " ")
			if got := strings.Join(calls, "|"); got != c.calls || failed != c.failed || (err == nil) != (failed == "") {
				t.Errorf("calls %q, failures %q (%v)", got, failed, err)
			}
		})
	}
}

func TestLargeBatchReadsEachObjectOnce(t *testing.T) {
	ids := make([]string, 10_000)
	for i := range ids {
		ids[i] = fmt.Sprintf("%05d", i)
	}
	msgs, objects := batchOf("q", 5, ids...)
	calls, whole := 0, 0
	err := newLoader(t, objects, 5000).BatchHandler(func(_ context.Context, msgs []poller.Message) error {
		calls++
		for _, msg := range msgs {
			if msg.Body == ids[whole] {
				whole++
			}
		}
		return nil
	})(t.Context(), msgs)
	if err != nil || calls != 10 || whole != len(ids) || int(objects.reads.Load()) != len(ids) {
		t.Errorf("%d payloads in %d calls after %d reads: %v", whole, calls, objects.reads.Load(), err)
	}
}
