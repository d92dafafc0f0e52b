package cycle

import (
	"cmp"
	"time"
)

// estimateMemory is about how many samples an estimate reflects. Fewer would let
// one slow call end a run early; more would be slow to follow a change.
const estimateMemory = 16

// An estimate is the moving mean and deviation of a duration.
type estimate struct {
	mean, deviation time.Duration
	samples         int
}

func (e *estimate) add(sample time.Duration) {
	e.samples = min(e.samples+1, estimateMemory)
	weight := time.Duration(e.samples)
	if e.samples > 1 {
		e.deviation += ((sample - e.mean).Abs() - e.deviation) / weight
	}
	e.mean += (sample - e.mean) / weight
}

func (e *estimate) known() bool { return e.samples > 0 }

// likely is the time to expect when deciding whether to start a call.
func (e *estimate) likely() time.Duration { return e.mean + e.deviation }

// safe is the time to plan with when deciding how many messages to receive. It
// is longer than likely, so that what was received does get started.
func (e *estimate) safe() time.Duration { return e.mean + e.mean/20 + 2*e.deviation }

// noteTrip bounds a sample, which may include a long poll's wait or a retry. A
// link that is really slower raises the bound in a few steps.
func (rt *Route) noteTrip(took time.Duration) {
	const plausible = 200 * time.Millisecond
	rt.roundTrip.add(min(took, max(rt.patience(), plausible)))
}

// trip is the time to expect of a call to SQS.
func (rt *Route) trip() time.Duration { return cmp.Or(rt.roundTrip.mean, rt.guessedTrip) }

// patience is how long a poll may take before it is taken to have found nothing yet.
func (rt *Route) patience() time.Duration {
	return 2*rt.trip() + 2*rt.roundTrip.deviation + 5*time.Millisecond
}
