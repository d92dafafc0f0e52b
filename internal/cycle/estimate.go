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

// A callTimer knows how long the handler takes.
type callTimer struct {
	estimate
	// doubted says that a call may not fit in a run. It is ignored once one has been timed.
	doubted bool
}

// observe takes a call that has ended. cut says that the run's end came first.
func (t *callTimer) observe(took time.Duration, failed, cut bool) {
	switch {
	case failed && cut && !t.known():
		t.doubted = true // the run's end says nothing of how long a call takes
	case !failed, took >= t.mean: // a failure may have been cut short, so it can only show that calls are slower
		t.add(took)
	}
}

// doubt forgets an estimate that keeps every call from starting, and so could never be corrected.
func (t *callTimer) doubt() { *t = callTimer{doubted: true} }

func (t *callTimer) endDoubt() { t.doubted = false }

// needsTrial reports whether one call must be timed before more are risked.
func (t *callTimer) needsTrial() bool { return t.doubted && !t.known() }

// A tripTimer knows how long a call to SQS takes.
type tripTimer struct {
	estimate
	guess time.Duration // until one is timed
}

// observe bounds a sample, which may include a long poll's wait or a retry. A
// link that is really slower raises the bound in a few steps.
func (t *tripTimer) observe(took time.Duration) {
	const plausible = 200 * time.Millisecond
	t.add(min(took, max(t.slowPollThreshold(), plausible)))
}

// forget drops what has been timed.
func (t *tripTimer) forget() { t.estimate = estimate{} }

// maxGuess caps a read of the attributes, which may include a handshake, a lookup and retries.
const maxGuess = 50 * time.Millisecond

func (t *tripTimer) guessFrom(took time.Duration) { t.guess = min(took, maxGuess) }

// observePoll takes a poll that brought so many messages, unless it may have waited for them.
func (t *tripTimer) observePoll(took time.Duration, messages int) {
	mayHaveWaited := messages == 1 // a lone message may have arrived during the poll
	if !t.known() {
		// A first sample is wanted, unless it is far slower than the read of the attributes.
		mayHaveWaited = t.guess < maxGuess && took > t.slowPollThreshold()
	}
	if !mayHaveWaited {
		t.observe(took)
	}
}

func (t *tripTimer) usual() time.Duration { return cmp.Or(t.mean, t.guess) }

// slowPollThreshold is how long a poll may take before it is taken to have found nothing yet.
func (t *tripTimer) slowPollThreshold() time.Duration {
	return 2*t.usual() + 2*t.deviation + 5*time.Millisecond
}
