package gate

import (
	"strconv"
	"time"

	"github.com/poller/poller/internal/retry"
)

const (
	// A refused message rests in place from minRest, doubling up to a second, so triesInPlace take about 4 s.
	minRest, triesInPlace = 50 * time.Millisecond, 8
	// OutageRest is the rest of one that is put aside. It doubles while others pass.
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

	// A suspect has failed again after another message passed. amid is for how long it has done so.
	suspect bool
	amid    time.Duration
	// kept says that it has been put aside or backed off. asides counts how often it was put aside as a suspect.
	kept   bool
	asides int
	// backedOff says that SQS will deliver it again, so that its retry costs no credit and earns none.
	backedOff bool

	// size is the messages that were last refused with it, and most how many its next call may hold.
	size, most int
	// shared says that the fault may be another's, and apart that the target has once answered for it alone.
	shared, apart bool

	// Should it pass, its last refusal cuts the pace of that spell, and points to that level.
	spell *spell
	level int
}

// fail takes a failure, and reports whether another message has passed since the last.
func (r *record) fail(now time.Time, passes int) (othersPassed bool) {
	if othersPassed = r.failures > 0 && passes != r.passes; othersPassed {
		r.suspect, r.amid = true, r.amid+min(now.Sub(r.last), retry.MaxBackoff) // a longer gap may have been an outage
	}
	r.failures, r.last, r.passes = r.failures+1, now, passes
	return othersPassed
}

// refuse takes a refusal of size messages together. If they were a whole call, one bad
// message may have spoilt it, so they are halved. First the call is repeated as it was,
// to see whether the pace was the cause. That is skipped for a half while nothing passes,
// or once it has been put aside, since each try then takes a whole turn.
func (r *record) refuse(now time.Time, passes, size int, whole bool) {
	if !r.suspect && (r.size == 0 || r.kept && !r.shared && passes != r.passes) {
		r.failures, r.kept = 0, false // they may have been an outage's, and would make it a suspect
	}
	r.apart = r.apart || !whole
	wasSuspect, wasShared := r.suspect, r.shared
	othersPassed := r.fail(now, passes)
	if r.shared = !r.apart && size > 1; r.shared || wasShared {
		r.suspect = wasSuspect // the fault may be another's
	}
	if r.most = size; !r.apart && (size == r.size || r.failures > 1 && (!othersPassed || r.kept)) {
		r.most = (size + 1) / 2
	}
	r.size = size
}

// rest comes before a retry in place. It lets another call go first, which shows whether others pass.
func (r *record) rest(call string, gap time.Duration) time.Duration {
	return max(gap*time.Duration(min(r.failures, 2)), retry.Backoff(minRest, min(r.failures, 5), call))
}

// putAside returns its rest. That stays short for one that has met nothing but an outage.
// A suspect's varies, or it would come back behind the same messages each time, and meet the limit.
func (r *record) putAside(down bool) time.Duration {
	if r.kept = true; r.suspect && !down || r.asides > 0 {
		r.asides++
	}
	return retry.Backoff(OutageRest, r.asides, strconv.Itoa(r.asides*r.last.Nanosecond()))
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
