package cycle

import (
	"slices"
	"testing"
	"time"

	"github.com/poller/poller/internal/gate"
)

func lingerAt(spacing time.Duration) *linger {
	g := gate.New(gate.Config{Spacing: spacing, ReceiveSize: 10, CallSize: 1})
	g.Begin(t0, gate.Run{})
	return &linger{keys: gate.NewKeys(nil, nil), clock: &clock{now: t0, timer: time.NewTimer(time.Hour)}, window: &window{}, gate: g, callTime: &callTimer{}}
}

func TestLingerIsAboutAsLongAsACycle(t *testing.T) {
	for name, tc := range map[string]struct {
		spacing, call, set time.Duration
		urgent             bool
		want               time.Duration
	}{
		"untimed":      {want: minCrashLinger},
		"slow calls":   {call: time.Second, want: 5 * time.Second},
		"slower calls": {call: time.Minute, want: maxCrashLinger},
		"a rate limit": {spacing: 500 * ms, want: 6 * time.Second},
		"urgent":       {call: time.Second, urgent: true, want: unlockLinger},
		"set":          {call: time.Second, set: 200 * ms, urgent: true, want: 200 * ms},
	} {
		g := lingerAt(tc.spacing)
		g.set, g.callTime.mean = tc.set, tc.call
		sameTime(t, name, g.until(tc.urgent), tc.want)
	}
}

func TestLingerEndsWithTheGrace(t *testing.T) {
	g := lingerAt(0)
	g.set, g.window = time.Hour, &window{phase: cancelled, cancelledAt: t0, grace: 200 * ms}
	sameTime(t, "until", g.until(false), 200*ms)
}

func TestFinishedGroupIsHurriedOnlyForStarvedSlots(t *testing.T) {
	g, l := lingerAt(0), cycleOf(true, raws("A1 B1")).lanes[0]
	g.finished(l)
	equal(t, "hurried at once", len(g.hurry(true)), 0)
	sameTime(t, "wake", g.clock.ringsAt, unlockLinger)

	g.clock.now, g.clock.ringsAt = at(unlockLinger), time.Time{}
	equal(t, "hurried while slots have work", len(g.hurry(false)), 0)
	sameTime(t, "wake to look again", g.clock.ringsAt, 2*unlockLinger)
	equal(t, "hurried once slots are starved", slices.Equal(g.hurry(true), []*lane{l}), true)
	equal(t, "still locks a group", g.locksGroups(), false)
}

func TestNothingElseIsHurried(t *testing.T) {
	for name, finish := range map[string]func(*linger){
		"a standard message": func(g *linger) { g.finished(cycleOf(false, raws("A1 B1")).lanes[0]) },
		"under a set linger": func(g *linger) { g.set = time.Minute; g.finished(cycleOf(true, raws("A1 B1")).lanes[0]) },
		"an ended cycle":     func(g *linger) { g.finished(&lane{group: "A", unsettled: 1, cycle: &cycle{}}) },
	} {
		g := lingerAt(0)
		finish(g)
		g.clock.now = at(time.Second)
		equal(t, "groups hurried, of "+name, len(g.hurry(true)), 0)
	}
}
