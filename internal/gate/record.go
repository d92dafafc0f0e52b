package gate

import (
	"strconv"
	"time"

	"github.com/poller/poller/internal/retry"
)

const (
	// A refused message rests in place from minRest, doubling up to a second, so triesInPlace take about 4 s.
	minRest, triesInPlace = 50 * time.Millisecond, 8
	// Refusals of its whole batch use up at most batchTries of those, or halving would leave it none of its own.
	batchTries = 3
	// OutageRest is how long a message rests once it is put aside. It doubles while others pass.
	OutageRest = 30 * time.Second
	// A message that is refused for ownAfter while others pass has failed.
	ownAfter = time.Hour
	// remembered is as many messages as SQS can have in flight.
	remembered = 120_000
)

// A record is what a message's failures have shown, whichever receive they were on.
type record struct {
	failures int
	last     time.Time
	passes   int // the gate's count, at the last failure

	// A suspect has failed again after another message passed. amid is how long it has failed while others passed.
	suspect bool
	amid    time.Duration
	// kept says that it has been put aside, and asides counts how often that was as a suspect.
	kept   bool
	asides int

	size   int  // how many messages were refused together in its last failure; 0 if that was no refusal
	most   int  // how many its next call may hold
	shared bool // that refusal may have been another message's fault
	// Its last call was slow; it was refused in that call, as a suspect and above the proven level.
	slow, crowded bool

	// The spell and the level of its last unexplained refusal, for when that clears.
	spell *spell
	level int
}

// fail takes a failure, and reports whether another message has passed since the last.
// Only a failure that is its own, and not its batch's, can make it a suspect.
func (r *record) fail(now time.Time, passes int, own bool) (othersPassed bool) {
	if othersPassed = r.failures > 0 && passes != r.passes; othersPassed {
		r.suspect, r.amid = r.suspect || own, r.amid+min(now.Sub(r.last), retry.MaxBackoff) // a longer gap may have been an outage
	}
	r.failures, r.last, r.passes = r.failures+1, now, passes
	return othersPassed
}

func (r *record) failPlainly(now time.Time, passes int) {
	r.fail(now, passes, true)
	r.spell, r.size, r.shared, r.kept = nil, 0, false, false
}

// refuse takes a refusal of size messages together. whole says that they were all of their call.
func (r *record) refuse(now time.Time, passes, size int, whole bool) {
	if r.size == 0 || !r.suspect && r.kept && !r.shared && passes != r.passes {
		r.failures, r.kept, r.suspect = 0, false, false // plain failures and an outage's refusals must not make it a suspect
	}
	shared := whole && size > 1
	if r.shared && !shared {
		r.failures = min(r.failures, batchTries)
	}
	othersPassed := r.fail(now, passes, !shared && !r.shared)
	// One bad message may spoil a whole call, so halve it. But first repeat it, in case the pace was the
	// cause. A repeat is not worth it while nothing passes, nor once it is put aside and tries are rare.
	if r.most = size; whole && (size == r.size || r.failures > 1 && (!othersPassed || r.kept)) {
		r.most = (size + 1) / 2
	}
	r.size, r.shared = size, shared
}

func (r *record) awaitClearing(in *spell, level int) { r.spell, r.level = in, level }

func (r *record) placeCall(slow, refusedAbove bool) {
	r.slow, r.crowded = slow, r.suspect && refusedAbove
}

// rest comes before a retry in place. It lets another call go first, which shows whether others pass.
func (r *record) rest(call string, gap time.Duration) time.Duration {
	return max(gap*time.Duration(min(r.failures, 2)), retry.Backoff(minRest, min(r.failures, 5), call))
}

// putAside returns its rest, which stays short if it has met nothing but an outage.
// A suspect's doubles and varies, or it would come back behind the same messages each time, and meet the limit.
func (r *record) putAside(down bool) time.Duration {
	if r.kept = true; r.asides == 0 && (down || !r.suspect) {
		return OutageRest
	}
	r.asides++
	return retry.Backoff(OutageRest, r.asides, strconv.FormatInt(r.last.UnixNano(), 10))
}

// records are by message id. To forget one only delays its message.
type records map[string]*record

func (rs records) open(id string) *record {
	if rs[id] == nil {
		if len(rs) >= remembered { // most have then left the queue by another way
			clear(rs)
		}
		rs[id] = &record{}
	}
	return rs[id]
}
