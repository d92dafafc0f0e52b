package gate

import (
	"fmt"
	"testing"
	"time"
)

// tenants make calls through a route's keys.
type tenants struct {
	*Keys
	now   time.Time
	made  int
	inUse map[string]bool
}

func newTenants(spacing time.Duration) *tenants {
	ts := &tenants{now: t0, inUse: map[string]bool{}}
	ts.Keys = NewKeys(begun(Config{ReceiveSize: 10, CallSize: 1, Slots: 10, OutageFailures: 100}), &KeyConfig{
		Spacing: func(string) time.Duration { return spacing },
		InUse:   func(key string) bool { return ts.inUse[key] },
	})
	ts.Begin(t0)
	return ts
}

func (ts *tenants) key(name string) *Key { return ts.Get(ts.now, name) }

func (ts *tenants) start(name string) *Ticket {
	ts.Arrived(ts.now, ts.key(name))
	t := ts.Started(ts.now, ts.key(name), 1, 1)
	return &t
}

// call makes one for a new message. It passes if there is no failure.
func (ts *tenants) call(name string, takes time.Duration, failure *Failure) Step {
	t := ts.start(name)
	ts.now, ts.made = ts.now.Add(takes), ts.made+1
	ts.Ended(ts.now, t, Announcement{})
	id := fmt.Sprint("m", ts.made)
	if failure == nil {
		ts.Passed(ts.now, t, id)
		return Own
	}
	return ts.Failed(ts.now, t, []Failure{{ID: id, Messages: 1, Refused: failure.Refused, RetryAfter: failure.RetryAfter}})[0].Step
}

// fill starts a key's calls while it may, and returns the slots that are then free.
func (ts *tenants) fill(name string, free int) int {
	for ; free > 0 && ts.HasSlot(ts.now, ts.key(name), free); free-- {
		ts.start(name)
	}
	return free
}

func TestKeyLeavesAsManySlotsAsItHoldsUnlessItIsAlone(t *testing.T) {
	ts := newTenants(0)
	equal(t, "free before it is timed", ts.fill("a", 10), 5)
	equal(t, "free after another key's turn", ts.fill("b", 5), 2)

	ts = newTenants(0)
	ts.call("a", ms, nil)
	equal(t, "free once it is timed", ts.fill("a", 10), 0)
}

func TestSlowKeysTogetherLeaveAFifthOfTheSlots(t *testing.T) {
	for quick, want := range map[bool]int{true: 2, false: 0} {
		ts, free := newTenants(0), 10
		for key := range 20 {
			ts.call(fmt.Sprint(key), 2*time.Second, nil)
		}
		if quick {
			ts.call("quick", ms, nil)
		}
		for key := range 20 {
			free = ts.fill(fmt.Sprint(key), free)
		}
		equal(t, "free", free, want)
	}
}

func TestFewKeysThatAreDownDoNotHoldUpTheRoute(t *testing.T) {
	for keys, stalls := range map[int]bool{manyKeys - 1: false, manyKeys: true} {
		ts := newTenants(0)
		ts.route.Took(t0, roundMessages, 0, true)
		for n := range 200 {
			ts.call(fmt.Sprint(n%keys), 100*ms, &Failure{Refused: true, RetryAfter: 5 * time.Second})
		}
		equal(t, "stalled", ts.route.Stalled(), stalls)
		equal(t, "room is bounded", ts.route.Room(ts.now.Add(time.Second), 10).Messages <= roundMessages, stalls)
		between(t, "the route's pause", max(ts.route.StartAt(1).Sub(ts.now), 0), 0, time.Second)
		equal(t, "down, as no key passes", ts.route.Down(ts.now), true)
	}
}

func TestKeyThatFailsWhileOthersPassIsDownByItself(t *testing.T) {
	ts := newTenants(0)
	for range 9 {
		equal(t, "step", ts.call("a", ms, &Failure{}), Own)
		ts.call("b", ms, nil)
	}
	equal(t, "the tenth's", ts.call("a", ms, &Failure{}), Aside)
	equal(t, "down: the key, another, the route", [3]bool{ts.key("a").Down(ts.now), ts.key("b").Down(ts.now), ts.route.Down(ts.now)}, [3]bool{true, false, false})
}

func TestKeysAreForgottenUnlessTheyMatter(t *testing.T) {
	ts := newTenants(0)
	ts.call("slow", time.Minute, nil)
	ts.start("running")
	ts.inUse["kept"] = true
	want := []*Key{ts.key("slow"), ts.key("running"), ts.key("kept")}
	for n := range 3 * idleKeys {
		ts.call(fmt.Sprint(n), ms, nil)
	}
	for _, k := range want {
		equal(t, k.Name+" is remembered", ts.key(k.Name), k)
	}
	for n := range 3 * idleKeys {
		ts.call(fmt.Sprint("failing ", n), ms, &Failure{})
		between(t, "keys", len(ts.byName), 0, 2*idleKeys)
	}
}

func TestNewKeyStartsAtOnceAndThenKeepsItsRate(t *testing.T) {
	ts := newTenants(time.Second)
	ts.now = t0.Add(time.Minute)
	equal(t, "its first start is later", ts.key("a").StartAt(1).After(ts.now), false)
	ts.start("a")
	between(t, "time to its next", ts.key("a").StartAt(1).Sub(ts.now), time.Second-Slack, time.Second)
}
