package incident

import (
	"flag"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poller/poller/internal/cli/redrive"
	"github.com/poller/poller/pollertest"
)

var letters = flag.Int("letters", 2000, "how many dead letters the request counts are taken on; a multiple of 200")

// lastPolls is the empty answers that end a sweep when SQS's count was right.
const lastPolls = 2

func TestRequestsAreTheFloorPlusTheReleases(t *testing.T) {
	n := *letters
	peek := func(w *world) { w.peek(w.Context()) }
	moveAll := func(w *world) { w.redrive(redrive.Config{}) }
	moveHalf := func(w *world) { w.redrive(redrive.Config{Filter: w.kindA()}) }
	for _, c := range []struct {
		name, suffix string
		run          func(*world)
		moved        int
	}{
		{"peek", "", peek, 0}, {"redrive all", "", moveAll, n}, {"redrive half", "", moveHalf, n / 2},
		{"FIFO peek", ".fifo", peek, 0}, {"FIFO redrive all", ".fifo", moveAll, n}, {"FIFO redrive half", ".fifo", moveHalf, n / 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, pollertest.QueueConfig{Name: c.suffix, Shuffle: 1}, nil)
				if c.suffix == "" {
					w.fill("", strings.Repeat("ab", n/2))
				} else {
					for i := range n / 10 {
						w.fill(strconv.Itoa(i), strings.Repeat("ab"[i%2:][:1], 10))
					}
				}
				start := time.Now()
				c.run(w)
				t.Logf("%d messages in %v of virtual time: %d receives, %d sends, %d deletes, %d releases",
					n, time.Since(start), w.server.Count(receive), w.server.Count(send), w.server.Count(remove), w.server.Count(change))
				w.wantCalls(receive, n/10+lastPolls)
				w.wantCalls(send, c.moved/10)
				w.wantCalls(remove, c.moved/10)
				w.wantCalls(change, (n-c.moved)/10)
				w.wantNoneHidden()
				if w.orders.Len() != c.moved || w.dead.Len() != n-c.moved {
					t.Errorf("%d moved, and %d are left", w.orders.Len(), w.dead.Len())
				}
			})
		})
	}
}
