package sweep

import (
	"strings"
	"testing"

	"github.com/poller/poller/internal/queue"
)

func TestNotesNameWhatWasNotSeen(t *testing.T) {
	for _, c := range []struct {
		info   queue.Info
		result Result
		want   string
	}{
		{queue.Info{Depth: 5}, Result{Seen: 9}, ""},
		{queue.Info{Depth: 5, InFlight: 4}, Result{Seen: 9}, ""},
		{queue.Info{Depth: 5, Delayed: 4}, Result{Seen: 6}, "Not seen: about 3 that were delayed or in flight at the start."},
		{queue.Info{Depth: 150_000}, Result{Seen: 120_000, Held: 120_000, Locked: true}, "Not seen: about 30000 past SQS's limit on messages in flight."},
		{queue.Info{Depth: 50}, Result{Seen: 10, Stopped: true}, "Stopped early, having seen 10 of about 50."},
	} {
		if got := strings.Join((&Queue{Info: c.info}).Notes(c.result), "\n"); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.result, got, c.want)
		}
	}
}
