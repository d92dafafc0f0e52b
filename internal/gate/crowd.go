package gate

const (
	// If crowdCuts cuts of the pace were all for refusals above some level, that level is the
	// bound. One burst can cause several cuts, so each needs crowdPasses more calls to pass.
	crowdCuts, crowdPasses = 3, 8
	// After crowdRetest passes, one call more is tried. If crowdRisen of those pass, the bound has risen.
	crowdRetest, crowdRisen = 50, 4
)

// A crowd finds a bound on the calls that a target takes at once. No rate can
// stand in for that when calls differ in length.
type crowd struct {
	bound        int // 0 is none
	clean, above int // passes since a refusal above the bound, and those above it

	// The sample: the cuts that its refusals led to, their lowest level, and the passes at each level.
	cuts, lowest int
	passes       map[int]int
}

// slots is how many of all the slots may be used.
func (c *crowd) slots(all int) int {
	switch {
	case c.bound == 0:
		return all
	case c.clean >= crowdRetest:
		return min(all, c.bound+1)
	}
	return min(all, c.bound)
}

func (c *crowd) passed(level, slots int) {
	if c.passes != nil {
		c.passes[level]++
	}
	if c.clean++; c.bound == 0 || level <= c.bound {
		return
	}
	if c.above++; c.above == crowdRisen {
		c.bound, c.above = (c.bound+1)%slots, 0 // with every slot, there is none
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

// cleared takes a refusal that has cleared, and whether the pace was cut for it. It
// reports whether that has just shown a bound.
func (c *crowd) cleared(level int, cut bool) (found bool) {
	c.lowest = min(c.lowest, level)
	below, contrary := 0, 0
	for level, n := range c.passes {
		if level < c.lowest {
			below += n
		} else {
			contrary += n
		}
	}
	if c.passes == nil || contrary > 1 { // one may have come just as another call ended
		c.cuts, c.lowest, c.passes, below = 0, level, map[int]int{}, 0
	}
	if cut && below >= crowdPasses*c.cuts {
		c.cuts++
	}
	if found = c.cuts == crowdCuts; found {
		*c = crowd{bound: c.lowest - 1}
	}
	return found
}
