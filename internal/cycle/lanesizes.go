package cycle

import "github.com/poller/poller/internal/queue"

// laneSizes is how many messages a run's lanes have had. A lane keeps only one slot
// busy, so long ones call for more polls, and take longer to finish.
type laneSizes struct {
	cycles int
	mean   float64 // of about the last four cycles
	// longest is the longest recent lane. It halves with each cycle, so that an outlier fades.
	longest int
}

func newLaneSizes(fifo bool) laneSizes {
	if fifo {
		return laneSizes{mean: 1, longest: queue.MaxBatch} // a whole receive may be one group's
	}
	return laneSizes{mean: 1}
}

func (z *laneSizes) observe(c *cycle) {
	z.cycles++
	z.mean += (float64(len(c.messages))/float64(len(c.lanes)) - z.mean) / float64(min(z.cycles, 4))
	z.longest /= 2
	for _, l := range c.lanes {
		z.longest = max(z.longest, len(l.messages))
	}
}
