package gate

const (
	// If crowdCuts cuts of the pace were all for refusals above some level, that level is the
	// bound. One burst can cause several cuts, so each needs crowdPasses more calls to pass.
	crowdCuts, crowdPasses = 3, 8
	// After crowdRetest passes, one call more is tried. If crowdRisen of those pass, the bound has risen.
	crowdRetest, crowdRisen = 50, 4
)

// A crowd learns how many calls a target takes at once. No rate can stand in for that when calls differ in length.
type crowd struct {
	most, bound  int // of the route, and of the target; a bound of 0 is none
	clean, above int // passes since a refusal above the bound, and those above it
	proven       int // the highest level at which a call has passed
	// ramp is cut by each stall and raised by each pass, so that the end of a stall does not start every slot at once.
	ramp int
	// The sample: its cuts, the lowest level of their refusals, its passes, and their two highest levels.
	cuts, lowest, passes, top, second int
}

func (c *crowd) widen() { c.ramp = min(c.ramp+1, 4*c.most) }

// passed takes a call's level, and that at its end. A call that ended just as it started was not beside it.
func (c *crowd) passed(level, atEnd int) {
	c.widen()
	c.proven, c.passes = max(c.proven, min(level, atEnd)), c.passes+1
	c.top, c.second = max(c.top, level), max(c.second, min(c.top, level))
	if c.clean++; c.bound == 0 || level <= c.bound {
		return
	}
	if c.above++; c.above == crowdRisen {
		c.bound, c.above = (c.bound+1)%c.most, 0 // with every slot, there is none
	}
}

// explains takes a refusal, and reports whether the bound accounts for it.
func (c *crowd) explains(level int) bool {
	if c.bound == 0 || level <= c.bound {
		return false
	}
	c.clean, c.above = 0, 0
	return true
}

// cleared takes a refusal that has cut the pace, and reports whether it has just shown a bound.
func (c *crowd) cleared(level int) (found bool) {
	if c.lowest = min(c.lowest, level); c.second >= c.lowest { // one may have passed just as another call ended
		c.cuts, c.lowest, c.passes, c.top, c.second = 0, level, 0, 0, 0
	}
	if c.passes >= crowdPasses*c.cuts {
		c.cuts++
	}
	if found = c.cuts == crowdCuts; found {
		*c = crowd{most: c.most, bound: c.lowest - 1, proven: c.proven, ramp: c.ramp}
	}
	return found
}
