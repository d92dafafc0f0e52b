package lease

import (
	"slices"
	"testing"
	"time"

	"github.com/poller/poller/internal/queue"
)

func at(seconds int64) time.Time { return time.Unix(1e9+seconds, 0) }

func wantCall(t *testing.T, k *Keeper[int], now time.Time, want ...queue.Change) *Batch[int] {
	t.Helper()
	batches, _, _ := k.Take(now)
	if len(want) == 0 && len(batches) == 0 {
		return nil
	}
	if len(batches) != 1 || !slices.Equal(batches[0].Changes, want) {
		t.Fatalf("got %d calls, want %v", len(batches), want)
	}
	return batches[0]
}

func TestExtensionCarriesThoseDueSoon(t *testing.T) {
	var k Keeper[int]
	k.Hold(1, "old", at(0), at(0), 30*time.Second)
	k.Hold(2, "soon", at(3), at(3), 30*time.Second)
	k.Hold(3, "new", at(14), at(14), 30*time.Second)
	wantCall(t, &k, at(14))
	wantCall(t, &k, at(15), queue.Change{Handle: "old", Hide: 30 * time.Second}, queue.Change{Handle: "soon", Hide: 30 * time.Second})
}

func TestBackoffWaitsForAnExtensionInFlight(t *testing.T) {
	var k Keeper[int]
	l := k.Hold(1, "h", at(0), at(0), 30*time.Second)
	extension := wantCall(t, &k, at(15), queue.Change{Handle: "h", Hide: 30 * time.Second})
	k.LetGo(l, time.Hour, at(16))
	wantCall(t, &k, at(17))
	if ended := k.Done(at(18), extension, []error{nil}); len(ended) != 0 {
		t.Fatalf("the extension ended %v", ended)
	}
	wantCall(t, &k, at(18), queue.Change{Handle: "h", Hide: time.Hour})
}

func TestLeaseThatOutlastsTheRunIsNotExtended(t *testing.T) {
	k := Keeper[int]{End: at(29)}
	k.Hold(1, "h", at(0), at(0), 30*time.Second)
	wantCall(t, &k, at(28))
}
