package gate

import "testing"

// passAt has a call pass that was beside the same others from its start to its end.
func (r *route) passAt(level int) {
	r.running = level - 1
	c := r.call(1, level, 5*ms)
	r.Passed(r.now, c, r.fresh())
	r.running = 0
}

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

func TestRefusalThatClearsShowsABoundOnlyAboveTheProvenLevel(t *testing.T) {
	for level, bound := range map[int]bool{3: false, 4: true} {
		r := newRoute()
		r.passAt(3)
		r.refuseAt(level, "a")
		r.pass("a")
		equal(t, "slots are bounded", r.Slots(10) < 10, bound)
		equal(t, "the pace is cut", r.pace.rate > 0, !bound)
	}
}

func TestBoundIsRetestedAndRises(t *testing.T) {
	c := crowd{ramp: 10}
	pass := func(calls, level int) {
		for range calls {
			c.hadRoom(level, 10)
		}
	}
	pass(1, 3)
	c.cleared(7)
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
	c.hadRoom(10, 10)
	equal(t, "the first refusal shows a bound", c.cleared(4), false)
	c.hadRoom(3, 10)
	equal(t, "the second", c.cleared(4), true)
	equal(t, "proven", c.proven, 3)
}
