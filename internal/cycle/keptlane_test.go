package cycle

import (
	"strings"
	"testing"
	"time"
)

const (
	testLead = 20 * time.Second
	// keptSize is what one message of raws takes on the shelf.
	keptSize = len("body") + keptOverhead
)

// keptOf keeps one FIFO group's messages, hidden for a minute.
func keptOf(ids string, t terms) *keptLane {
	k := newKeptLane(t0, cycleOf(true, raws(ids)).lanes[0], t, life{}, testLead, false)
	k.received = t0
	k.hidden(t0, at(time.Minute))
	return k
}

func TestKeptLaneIsWhatWasLeftInOrder(t *testing.T) {
	l := cycleOf(true, raws("A1 A2 A3")).lanes[0]
	l.received = at(-time.Hour)
	l.moveOn()
	k := newKeptLane(t0, l, terms{}, life{}, testLead, false)
	equal(t, "key", k.name, "A")
	equal(t, "handles", strings.Join(k.handles, ", "), "handle of A2, handle of A3")
	equal(t, "bytes", k.bytes, 2*keptSize)
	sameTime(t, "received", k.received, -time.Hour)

	k.dropBodies()
	equal(t, "handles, bodies and bytes left", [3]int{len(k.handles), len(k.raws), k.bytes}, [3]int{2, 0, 0})
}

func TestRenewalThatGainsNothingIsNotRepeatedAtOnce(t *testing.T) {
	k := keptOf("A1", terms{})
	sameTime(t, "first renewal", k.renewAt, time.Minute-testLead)
	k.hidden(k.renewAt, k.hiddenUntil)
	sameTime(t, "next renewal", k.renewAt, time.Minute-testLead/2)
}

func TestFailedChangeCountsOnTheShorterTimeout(t *testing.T) {
	for asked, want := range map[time.Duration]time.Duration{30 * time.Second: 30 * time.Second, time.Hour: time.Minute} {
		k := keptOf("A1", terms{})
		k.notHidden(at(asked), at(shelfRetry))
		sameTime(t, "hidden until", k.hiddenUntil, want)
		sameTime(t, "due", k.dueAt, shelfRetry)
		sameTime(t, "renewed at", k.renewAt, shelfRetry)
	}
}
