package gate

import (
	"testing"
	"time"
)

// passAt has a call pass while the target takes so many at once.
func (r *route) passAt(level int) {
	r.running = level - 1
	c := r.call(1, level, 5*ms)
	r.crowd.roomy += level - 1
	r.Passed(r.now, c, r.fresh())
	r.running = 0
}

// takes has the target take a call beside others, all of which have had room.
func (c *crowd) takes(level int) { c.hadRoom(&Call{level: level, roomy: c.roomy - level}, level-1, 10) }

func (r *route) refuseAt(level int, id string) {
	c := r.call(1, level, ms)
	r.Failed(r.now, c, []Failure{{ID: id, Messages: 1, Refused: true}})
}

func TestRefusalsThatNeverClearSetNoBound(t *testing.T) {
	r := newRoute()
	for range 20 {
		r.passAt(3)
		r.refuseAt(4, r.fresh())
	}
	equal(t, "slots", r.Slots(10), 10)
}

func TestTwoRefusalsThatClearAboveTheProvenLevelShowABound(t *testing.T) {
	for levels, bound := range map[[2]int]bool{{4, 4}: true, {4, 3}: false, {3, 4}: false} {
		r := newRoute()
		for _, level := range levels {
			equal(t, "slots before", r.Slots(10), 10)
			r.passAt(3)
			r.refuseAt(level, "a")
			r.pass("a")
		}
		equal(t, "slots are bounded", r.Slots(10) < 10, bound)
	}
}

func TestRefusalBesideASlowCallLeavesAPaceAtWhichCallsOverlap(t *testing.T) {
	r := newRoute()
	r.passAt(1)
	for range 10 {
		r.wait(time.Second)
		r.refuseAt(2, "a")
	}
	r.pass("a")
	between(t, "learned, for calls of 5 ms", r.Learned(), 99, 101)
}

func TestBoundIsRetestedAndRises(t *testing.T) {
	c := crowd{ramp: 10}
	pass := func(calls, level int) {
		for range calls {
			c.takes(level)
		}
	}
	pass(1, 3)
	c.cleared(7, 1)
	c.cleared(5, 1)
	equal(t, "slots, with one to test the bound", c.slots(10), 4)
	equal(t, "a refusal above it is explained", c.explains(4), true)
	equal(t, "one within it", c.explains(3), false)
	pass(retestAfter-1, 3)
	equal(t, "slots after that", c.slots(10), 3)
	pass(100, 3)
	equal(t, "slots to test with again", c.slots(10), 4)
	for level := 4; level <= 10; level++ {
		equal(t, "slots as it rises", c.slots(10), level)
		pass(riseAfter, level)
	}
	equal(t, "bounded with every slot proven", c.bounded, false)
}

func TestBoundThatFallsIsFoundAgain(t *testing.T) {
	c := crowd{ramp: 10}
	c.takes(10)
	for range 3 {
		equal(t, "bounded before", c.bounded, false)
		c.cleared(4, 1)
		c.takes(3)
	}
	equal(t, "slots, with one to test the bound", c.slots(10), 4)
}

func TestRefusalsThatClearAtTheirOwnLevelShowNoBound(t *testing.T) {
	for clearedAt, bound := range map[int]bool{1: true, 2: false} {
		r := newRoute()
		r.passNew(1)
		for range 2 {
			r.running = 1 // a slow call, which has yet to show that it had room
			r.refuseAt(2, "a")
			r.Passed(r.now, r.call(1, clearedAt, ms), "a")
		}
		equal(t, "slots are bounded", r.Slots(10) < 10, bound)
	}
}
