package deleter

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/poller/poller/internal/queue"
)

var t0 = time.Unix(1e9, 0)

// fill commits n messages of a cycle, whose handles are the cycle's number.
func fill(b *Buffer[int], cycle, n int) {
	for i := range n {
		b.Add(t0, cycle, i, fmt.Sprint(cycle))
	}
}

func wantFlush(t *testing.T, b *Buffer[int], now time.Time, reason Reason, handles ...string) {
	t.Helper()
	f, _ := b.Take(now)
	if f == nil || f.Reason != reason || !slices.Equal(f.Handles(), handles) {
		t.Fatalf("flush = %+v, want %v for reason %d", f, handles, reason)
	}
}

func TestEndedCycleLeavesAlone(t *testing.T) {
	var b Buffer[int]
	fill(&b, 1, 2)
	fill(&b, 2, 1)
	b.Linger(2, t0.Add(time.Second))
	b.EndCycle(t0, 1)
	wantFlush(t, &b, t0, CycleEnd, "1", "1")
	if f, next := b.Take(t0); f != nil || !next.Equal(t0.Add(time.Second)) {
		t.Errorf("Take = %v, %v; want to wait for the linger", f, next)
	}
}

func TestLingeredFlushCarriesWholeParcelsThatFit(t *testing.T) {
	var b Buffer[int]
	for cycle, n := range []int{2, 9, 1, 1} {
		fill(&b, cycle+1, n)
	}
	b.Linger(1, t0)
	b.Linger(1, t0.Add(time.Hour)) // the first counts
	b.Linger(2, t0.Add(time.Second))
	b.Linger(3, t0.Add(time.Second))
	wantFlush(t, &b, t0, Linger, "1", "1", "3")

	b.FlushAll(t0)
	wantFlush(t, &b, t0, Final, append(slices.Repeat([]string{"2"}, 9), "4")...)
}

func TestRetriesCountFromTheFirstFailure(t *testing.T) {
	// A FIFO group of ten calls of 40 s ends after its first commit is five minutes old.
	var b Buffer[int]
	fill(&b, 1, 1)
	firstFailure := t0.Add(400 * time.Second)
	b.EndCycle(firstFailure, 1)

	now, tries, gaveUp := firstFailure, 0, time.Time{}
	for gaveUp.IsZero() && now.Before(firstFailure.Add(time.Hour)) {
		f, next := b.Take(now)
		if f == nil {
			now = next
			continue
		}
		tries++
		b.Done(now, time.Time{}, f, []error{&queue.Error{Kind: queue.Transient}}, func(int, error) { gaveUp = now })
	}
	if lasted := gaveUp.Sub(firstFailure); tries < 10 || lasted < maxOutage*9/10 || lasted > maxOutage {
		t.Errorf("gave up after %d tries in %v, want many in about %v", tries, lasted, maxOutage)
	}
}
