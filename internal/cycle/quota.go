package cycle

import "math"

// A quota is a run's bound on messages, and how many it has taken.
type quota struct {
	most   int        // 0 for no bound
	reason StopReason // for a run that reaches it
	taken  int
}

func (q *quota) take(messages int) { q.taken += messages }

func (q *quota) reached() bool { return q.most > 0 && q.taken >= q.most }

// left is how many more may be asked for, beyond those that open polls have requested.
func (q *quota) left(requested int) int {
	if q.most == 0 {
		return math.MaxInt
	}
	return q.most - q.taken - requested
}

// giveAway divides what is left between the run and its helpers, and returns each
// helper's bound (0 for none). The run keeps the remainder.
func (q *quota) giveAway(requested, helpers int) (each int) {
	if q.most == 0 {
		return 0
	}
	each = q.left(requested) / (helpers + 1)
	q.most -= helpers * each
	return each
}
