package pollertest

import (
	"cmp"
	"container/heap"
	"slices"
)

// messageHeap is a priority queue whose messages know their place in it, so
// that any of them can leave in O(log n).
type messageHeap struct {
	items   []*message
	compare func(a, b *message) int
	slot    int // which of a message's places is this heap's
}

// A message is in two heaps at most: the one by age, and one for its state.
const (
	stateSlot = iota
	ageSlot
)

func byArrival(a, b *message) int { return cmp.Compare(a.arrival, b.arrival) }

func byVisibleAt(a, b *message) int {
	return cmp.Or(a.visibleAt.Compare(b.visibleAt), byArrival(a, b))
}

func bySentAt(a, b *message) int { return cmp.Or(a.sentAt.Compare(b.sentAt), byArrival(a, b)) }

// first returns nil if the heap is empty.
func (h *messageHeap) first() *message {
	if len(h.items) == 0 {
		return nil
	}
	return h.items[0]
}

func (h *messageHeap) add(m *message)    { heap.Push(h, m) }
func (h *messageHeap) remove(m *message) { heap.Remove(h, m.places[h.slot]) }

func (h *messageHeap) Len() int           { return len(h.items) }
func (h *messageHeap) Less(i, j int) bool { return h.compare(h.items[i], h.items[j]) < 0 }

func (h *messageHeap) Swap(i, j int) {
	h.items[i], h.items[j] = h.items[j], h.items[i]
	h.items[i].places[h.slot], h.items[j].places[h.slot] = i, j
}

func (h *messageHeap) Push(x any) {
	if m, ok := x.(*message); ok {
		m.places[h.slot] = len(h.items)
		h.items = append(h.items, m)
	}
}

func (h *messageHeap) Pop() any {
	last := len(h.items) - 1
	m := h.items[last]
	h.items = slices.Delete(h.items, last, last+1)
	return m
}
