package gate

import (
	"cmp"
	"time"
)

// A Hold is what keeps messages waiting. The zero value is nothing.
type Hold string

// The holds, spelt as the report has them.
const (
	ByLimit  Hold = "limit"
	ByPace   Hold = "pace"
	BySlots  Hold = "slots"
	ByOutage Hold = "outage"
	ByHours  Hold = "hours"
)

// Holds lists them all.
var Holds = [...]Hold{ByLimit, ByPace, BySlots, ByOutage, ByHours}

// Holds says what keeps a call from starting, with so many of so many slots in use.
func (g *Gate) Holds(now time.Time, running, slots int) Hold {
	switch learned := later(g.pace.next(), g.streak.next(g.last)); {
	case g.Down(now):
		return ByOutage
	case running >= slots:
		return BySlots
	case running >= g.Slots(slots), learned.After(later(now, g.limit.next)):
		return ByPace
	case g.StartAt(g.CallSize()).After(now):
		return cmp.Or(g.outlook().hold, ByLimit)
	}
	return g.outlook().hold
}

// Holds says what is likeliest to keep a key's messages waiting, whatever it is doing just now.
func (k *Key) Holds(now time.Time) Hold {
	switch {
	case k.Down(now):
		return ByOutage
	case k.quotaAt().After(now):
		return ByLimit
	case k.Refusing() || k.Learned() > 0:
		return ByPace
	case k.limit.gap > k.callTime/time.Duration(max(k.running, 1)):
		return ByLimit
	}
	return BySlots
}
