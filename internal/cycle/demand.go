package cycle

import (
	"time"

	"github.com/poller/poller/internal/queue"
)

const (
	// maxRetryingDeletes stops receiving while deletes fail: more work would only be done twice.
	maxRetryingDeletes = 50
	// unknownCallTime is left free at the end of a run until a call has been timed.
	unknownCallTime = 250 * time.Millisecond
)

// hasRoom reports whether the route's bounds allow another cycle.
func (r *run) hasRoom() bool {
	switch {
	case r.describedAt.IsZero(), r.idle, r.slots() == 0,
		r.MaxMessages > 0 && r.Received+r.requested >= r.MaxMessages,
		r.ParallelCycles > 0 && len(r.polls)+r.openCycles >= r.ParallelCycles,
		r.heldBytes >= r.MaxHeldBytes,
		r.deletes.Retrying() >= maxRetryingDeletes:
		return false
	case r.cautious():
		return r.unresolved == 0 && len(r.calls) == 0 && r.promptPolls() == 0
	}
	return true
}

// cautious reports whether to risk only one message at a time.
func (r *run) cautious() bool { return r.unavailable > 0 || r.probing && !r.callTime.known() }

// wantsMessages reports whether handlers would wait without another poll.
func (r *run) wantsMessages() bool {
	l := load{
		slots: r.slots(), running: len(r.calls), callTime: r.callTime,
		gap: r.pace.gap, roundTrip: r.trip(), callsPerJob: r.laneLength,
	}
	ready := len(r.ready)
	if r.Batched {
		l.callsPerJob, ready = 1, ceilDiv(r.waiting, r.pace.size)
	}
	jobsPerPoll := float64(r.batchSize) / float64(r.pace.size) / l.callsPerJob
	return float64(ready)+float64(r.promptPolls())*jobsPerPoll < l.jobsWanted()
}

// promptPolls counts the open polls that are likely to bring messages soon.
func (r *run) promptPolls() (n int) {
	for _, p := range r.polls {
		if r.now.Sub(p.started) < r.patience() {
			n++
		}
	}
	return n
}

// mayOverlap reports whether SQS is likely to reward a poll beside those that are open.
func (r *run) mayOverlap() bool {
	if len(r.polls) == 0 || r.recheck.due(r.now) {
		return true
	}
	flowing := r.promptPolls() == len(r.polls) && len(r.polls) < r.width
	// Sizes are unknown until messages come, so each is taken to be the largest allowed.
	fits := r.heldBytes+(r.requested+r.batchSize)*r.info.MaxBytes <= r.MaxHeldBytes
	return fits && !r.cautious() && (flowing || r.replacements > 0)
}

// nextPollAt is the earliest that a poll may start.
func (r *run) nextPollAt() time.Time {
	at := later(r.notBefore, r.trickle.pauseUntil)
	if short := 1 - r.callLimit.TokensAt(r.now); short > 0 {
		at = later(at, r.now.Add(time.Duration(short/fifoCallRate*float64(time.Second))+time.Microsecond))
	}
	if r.Cutoff.IsZero() || r.pace.next.Before(r.Cutoff) {
		at = later(at, r.pace.next.Add(-maxPacedHold))
	}
	return at
}

// planPoll sizes a poll to what can be finished. Its Max is 0 if that is nothing.
func (r *run) planPoll() queue.Poll {
	p := queue.Poll{Max: r.batchSize, Wait: r.WaitTime, Visibility: r.info.Visibility}
	if r.cautious() {
		p.Max = 1
	}
	if r.MaxMessages > 0 {
		p.Max = min(p.Max, r.MaxMessages-r.Received-r.requested)
	}
	if len(r.polls) > 0 {
		p.Wait = time.Second // the run cannot end before its last poll does
	}
	if r.Cutoff.IsZero() {
		return p
	}
	p.Wait = min(p.Wait, max(r.Cutoff.Sub(r.now)/2, time.Second).Truncate(time.Second))
	if !r.SettleBy.IsZero() {
		// There must be time to wait the poll out, and to release what it brings.
		p.LastStart = r.SettleBy.Add(-time.Second - 3*r.trip() - 10*time.Millisecond)
		if r.now.Add(p.Wait - time.Second).After(p.LastStart) {
			return queue.Poll{}
		}
	}
	if !r.callTime.known() && r.Cycles > 0 && !r.fifo && !r.Batched && r.pace.gap == 0 {
		// With no call timed yet, only a free slot shows that a message can start.
		p.Max = max(min(p.Max, r.slots()-len(r.calls)-r.waiting-r.requested), 0)
	}
	arrival := r.patience()
	if r.shallow {
		arrival += p.Wait
	}
	p.Max = min(p.Max, r.forecast(arrival).newCalls(ceilDiv(p.Max, r.pace.size))*r.pace.size)
	return p
}

func (r *run) forecast(arrival time.Duration) forecast {
	each, last := r.callTime.safe(), r.callTime.safe()
	if !r.callTime.known() {
		last = r.untimedCall()
	}
	f := forecast{
		queued: ceilDiv(r.waiting+r.requested, r.pace.size),
		each:   each, arrival: arrival, serial: r.fifo,
		paceNext: max(r.pace.next.Sub(r.now), 0), gap: r.pace.gap,
		lastStart: r.startWindow(last),
	}
	f.slotsFree = make([]time.Duration, r.slots())
	for i, c := range r.calls {
		f.slotsFree[i] = max(c.started.Add(each).Sub(r.now), 0)
	}
	return f
}

// startWindow is how much longer a call of the given length can be planned to start.
func (r *run) startWindow(call time.Duration) time.Duration {
	return r.Cutoff.Sub(r.now) - max(call, r.HandlerTimeout) - 2*paceSlack
}

func (r *run) untimedCall() time.Duration { return min(unknownCallTime, r.Cutoff.Sub(r.started)/4) }
