package gate

const (
	// crowdSample is how many refusals it takes to judge whether they come from calls at once.
	crowdSample = 8
	// After crowdRetest passes, one call more is tried. If a few of those pass, the bound has risen.
	crowdRetest = 50
)

// A crowd finds a bound on the calls that a target takes at once. No rate can
// stand in for that when calls differ in length. A call's level is how many were
// under way once it had started.
type crowd struct {
	bound        int // 0 is none
	clean, above int // passes since a refusal above the bound, and those above it

	// The sample: its refusals, their lowest level, and the passes at each level.
	refusals, lowest int
	passes           map[int]int
}

// slots is how many of so many may be used.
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
	if c.refusals > 0 {
		c.passes[level]++
	}
	if c.clean++; c.bound == 0 || level <= c.bound {
		return
	}
	if c.above++; c.above == crowdSample/2 {
		c.bound, c.above = (c.bound+1)%slots, 0 // with every slot, there is none
	}
}

// refused takes a refusal. It reports whether the bound explains it, and whether it has just shown the bound.
func (c *crowd) refused(level int) (explained, found bool) {
	if c.bound > 0 && level > c.bound {
		c.clean, c.above = 0, 0
		return true, false
	}
	if c.refusals++; c.refusals == 1 {
		c.lowest, c.passes = level, map[int]int{}
	}
	if c.lowest = min(c.lowest, level); c.refusals < crowdSample {
		return false, false
	}
	// Under a bound nearly all calls above some level are refused, and none below it.
	below, atOrAbove := 0, 0
	for level, n := range c.passes {
		if level < c.lowest {
			below += n
		} else {
			atOrAbove += n
		}
	}
	c.refusals = 0
	if found = below >= 2*crowdSample && atOrAbove <= crowdSample/2; found {
		c.bound, c.clean, c.above = c.lowest-1, 0, 0
	}
	return found, found
}
