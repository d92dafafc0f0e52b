package gate

// A bound on calls at once is tested with one call more, and rises once riseAfter such calls pass.
// If one is refused, retestAfter calls must pass before the next test.
const riseAfter, retestAfter = 4, 50

// A crowd learns how many calls a target takes at once. No rate can stand in for that when calls differ in length.
type crowd struct {
	roomy   int  // counts the calls for which the target had room
	proven  int  // the highest level at which the target has had room
	hinted  bool // the last refusal to clear was above that level
	bounded bool // the last two were, so calls are held to that level
	toRise  int  // calls that must yet pass for the bound to rise
	// ramp keeps the end of a stall from starting every slot at once. A stall cuts it, and each pass adds one.
	ramp int
}

// slots is how many of all the slots may be used.
func (c *crowd) slots(all int) int {
	if c.bounded && c.toRise > riseAfter {
		all = min(all, c.proven)
	} else if c.bounded {
		all = min(all, c.proven+1)
	}
	return min(all, max(c.ramp, 1))
}

// hadRoom takes a call for which the target had room, while so many of all the slots are in use. The calls beside
// it may be about to be refused, so they count only up to the number that have had room since it started.
func (c *crowd) hadRoom(call *Call, running, all int) {
	level := min(call.level, running+1, c.roomy-call.roomy+1)
	c.roomy, c.ramp = c.roomy+1, min(c.ramp+1, 4*all)
	if !c.bounded {
		c.proven = max(c.proven, level)
	} else if c.toRise > riseAfter || level > c.proven {
		if c.toRise--; c.toRise == 0 {
			c.proven, c.toRise, c.bounded = level, riseAfter, level < all
		}
	}
}

func (c *crowd) stalled() { c.ramp /= 4 }

// doubt wants a level proven again.
func (c *crowd) doubt(level int) { c.proven = max(min(c.proven, level-1), 1) }

// explains takes a refusal, and reports whether the bound accounts for it.
func (c *crowd) explains(level int) (above bool) {
	if above = c.bounded && level > c.proven; above {
		c.toRise = retestAfter + riseAfter
	}
	return above
}

// cleared takes a refusal at a level, and the level at which it cleared. One that was within either that
// or the proven level shows a rate limit: any bound is dropped, and its level must be proven again.
func (c *crowd) cleared(level, clearedAt int) {
	above := level > max(c.proven, clearedAt)
	c.hinted, c.bounded, c.toRise = above, above && c.hinted, riseAfter
	c.doubt(level)
}
