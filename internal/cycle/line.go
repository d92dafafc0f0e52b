package cycle

import (
	"slices"
	"time"
)

// A spot is where a lane is on the shelf.
type spot struct {
	line                *line
	place, renewalPlace int
}

// A line is a heap of kept lanes, by when they are due or by when they must be renewed.
type line struct {
	byRenewal bool
	lanes     []*keptLane
}

func (l *line) first() *keptLane {
	if len(l.lanes) == 0 {
		return nil
	}
	return l.lanes[0]
}

func (l *line) time(k *keptLane) time.Time {
	if l.byRenewal {
		return k.renewAt
	}
	return k.dueAt
}

func (l *line) set(i int, k *keptLane) {
	if l.lanes[i] = k; l.byRenewal {
		k.spot.renewalPlace = i
	} else {
		k.spot.place = i
	}
}

func (l *line) Len() int           { return len(l.lanes) }
func (l *line) Less(i, j int) bool { return l.time(l.lanes[i]).Before(l.time(l.lanes[j])) }

func (l *line) Swap(i, j int) {
	a, b := l.lanes[i], l.lanes[j]
	l.set(i, b)
	l.set(j, a)
}

func (l *line) Push(k any) {
	l.lanes = append(l.lanes, nil)
	l.set(len(l.lanes)-1, k.(*keptLane))
}

func (l *line) Pop() any {
	l.lanes = slices.Delete(l.lanes, len(l.lanes)-1, len(l.lanes))
	return nil
}
