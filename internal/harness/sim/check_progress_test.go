package sim

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"
)

// Healthy messages get through, whatever troubles come together. The bounds are
// worked out from the scenario alone, so a poller cannot earn time by being slow.

const (
	// A bad message may take so many calls from the healthy ones if it is refused. If it
	// fails plainly, SQS hands it out after each backoff: so many times in ten minutes.
	triesOfRefused, triesOfFailed = 3, 7
	// A run in which nothing passes must still get past so many bad messages, if they
	// are refused, and if they fail plainly.
	leastPastRefused, leastPastFailed = 10, 200
	slowestLearnedTurn                = 2500 * ms
	// outageWait is how long a run goes on while nothing passes.
	outageWait = 15 * sec
	// longestReturn is from a recovery until what was put aside has its turn.
	longestReturn = 20 * time.Minute
)

// checkProgress wants, of a schedule's healthy messages,
//   - each received once there has been time for the work,
//   - nine in ten of those that met no outage delivered by then, if the processes live,
//   - and each delivered in the end, and none dead-lettered.
//
// A message that is crowded out is late or dead through a stated limit of the promise.
// [excuses] bounds how often that may be.
func checkProgress(h *history) {
	if h.Schedule.Every == 0 {
		return
	}
	q, worked, delivered, crowdedOut := h.queues[0], h.workedBy(), h.deliveredBy(), h.crowdedOut()
	fresh, slow := 0, 0
	for _, m := range filter(q.messages, (*message).healthy) {
		if v := h.setback(m, worked, delivered); v != (violation{}) && !crowdedOut(m) {
			h.violations = append(h.violations, v)
		}
		if m.firstHandedOut >= q.Target.Down.end() && !m.behindOutage() {
			if fresh++; h.Schedule.Lives == 0 && m.deleted.at > worked && !crowdedOut(m) {
				slow++
			}
		}
	}
	if slow > 1+fresh/10 {
		h.violate("progress", "%d of %d healthy messages were not delivered by %v", slow, fresh, worked)
	}
}

// setback says how a healthy message missed its bounds, if it did.
func (h *history) setback(m *message, worked, delivered time.Duration) violation {
	switch {
	case m.deadLettered():
		return violation{"healthy not dead-lettered", fmt.Sprintf("%v was dead-lettered at %v", m, m.gone())}
	case m.deleted.at > delivered:
		return violation{"progress", fmt.Sprintf("%v was not delivered by %v", m, delivered)}
	case m.firstHandedOut > worked+h.stranded(m.previous) && !m.behindOutage():
		return violation{"progress", fmt.Sprintf("%v was not received by %v", m, worked)}
	}
	return violation{}
}

// stranded is how long the message, and those ahead of it, stayed hidden because a
// process kept them untried at a run's end, and was then replaced.
func (h *history) stranded(m *message) (hidden time.Duration) {
	if m == nil || h.Schedule.Lives == 0 {
		return 0
	}
	hidden = h.stranded(m.previous)
	if hidden == 0 && slices.ContainsFunc(m.deliveries, func(d *delivery) bool { return d.parked() && len(d.calls) == 0 && d.resumption == nil }) {
		return (shortestKeep + h.Schedule.Every).Truncate(h.Schedule.Every)
	}
	return hidden
}

func (m *message) deadLettered() bool { return m.redriven != never || m.copied != never }

// crowdedOut returns the test of whether a message met one of the promise's limits while the target was up.
//   - A process let go of it, or of one ahead of it, in trouble or as it stopped, and was replaced.
//   - Or it let go of one that was refused, where rivals used up the limit.
//   - Or no process keeps the bad messages, and as many came back in a row as a tick must get past.
func (h *history) crowdedOut() func(*message) bool {
	all := sync.OnceValue(func() bool { return h.Schedule.Lives > 0 && slices.ContainsFunc(h.runs, h.metBadRowAgain) })
	return func(m *message) bool { return all() || h.leftBehind(m) }
}

// metBadRowAgain says that a run made so many calls in a row, which each held a bad message that another process had tried.
func (h *history) metBadRowAgain(r *run) bool {
	row := 0
	for _, c := range r.routes[0].calls {
		again := !c.accepted() && slices.ContainsFunc(c.deliveries, func(d *delivery) bool {
			return d.bad && slices.ContainsFunc(d.deliveries, func(earlier *delivery) bool {
				return earlier.cycle.route.process != r.process && len(earlier.calls) > 0 && earlier.calls[0].end.before(c.start)
			})
		})
		if row++; !again {
			row = 0
		} else if row >= h.pastRefused() {
			return true
		}
	}
	return false
}

func (h *history) leftBehind(m *message) bool {
	cold := h.Schedule.Lives > 0
	return m.previous != nil && h.leftBehind(m.previous) || slices.ContainsFunc(m.deliveries, func(d *delivery) bool {
		if d.committed() || d.resolved() < m.queue.Target.Down.end() {
			return false
		}
		r, refused := d.cycle.route, len(d.calls) > 0 && d.calls[len(d.calls)-1].turnedAway
		return cold && d.resumption == nil && (r.sawTrouble(r.end) || d.heldAtStop()) || len(h.Processes) > 1 && refused
	})
}

// behindOutage says that one ahead of it in its FIFO group may have been put aside in an outage.
func (m *message) behindOutage() bool {
	p := m.previous
	return p != nil && (p.firstHandedOut < m.queue.Target.Down.end() || p.behindOutage())
}

// workedBy is when the processes have had time for all the work, since the last
// message was sent and the target came back. One tick is for learning the pace.
func (s scenario) workedBy() time.Duration {
	q := s.Queues[0]
	ready := max(q.Target.Down.end(), q.Bursts[len(q.Bursts)-1].At)
	if p := s.Processes[0]; 5*q.badCount() > q.count() { // it may be put aside at each halving
		ready += time.Duration(p.halvings(q) * float64(s.turnComes()))
	}
	ticks := 1 + math.Ceil(s.workSeconds()/q.leastShare()/tickTime.Seconds()+q.ticksPastBad(s.Processes[0]))
	return (ready + s.Schedule.Every - 1).Truncate(s.Schedule.Every) + time.Duration(ticks)*s.Schedule.Every
}

// leastShare of what the target and the slots allow must be used. With more than one
// message in five bad, too few pass to tell much of the pace, and half that will do.
func (q queueSpec) leastShare() float64 {
	const share = 0.55
	if 5*q.badCount() > q.count() {
		return share / 2
	}
	return share
}

// deliveredBy adds the wait of a message that was put aside. Each new process must
// learn a limit afresh, so under one a message may be put aside a second time.
func (s scenario) deliveredBy() time.Duration {
	if len(s.Queues[0].Tenants) > 0 {
		return s.tenantsDeliveredBy()
	}
	by := s.returnedBy(s.workedBy())
	if s.Schedule.Lives > 0 && s.Queues[0].Target.Trouble != "" {
		return s.returnedBy(by)
	}
	return by
}

// returnedBy is when a message that was put aside has its turn. If its process has gone and
// its receives are few, it waits for ten times its age, or under RetryFor all that SQS allows.
func (s scenario) returnedBy(putAside time.Duration) time.Duration {
	q, wait := s.Queues[0], s.turnComes()
	switch {
	case s.Schedule.Lives == 0 || q.receivesToSpare():
	case q.RetryFor > 0:
		wait = longestTimeout
	default:
		wait = max(wait, min(ageFactor*putAside, longestTimeout))
	}
	if s.Schedule.Every > time.Minute { // it may return just after a tick
		wait += s.Schedule.Every
	}
	return putAside + wait
}

// turnComes is how long a message that was put aside may wait. While nothing passes, a tick tries only a few.
func (s scenario) turnComes() time.Duration {
	return max(longestReturn, time.Duration(s.Queues[0].badCount()/s.pastRefused())*s.Schedule.Every)
}

// pastRefused is the bad messages that a tick must get past, or as many as its rate
// and the target let it try in the time that it waits.
func (s scenario) pastRefused() int {
	q, turn := s.Queues[0], s.Processes[0].gap()
	if q.Target.Trouble == fewAtOnce {
		turn = max(turn, q.Bad.Takes/time.Duration(q.Target.Limit))
	}
	return min(leastPastRefused, int(outageWait/max(turn, ms)))
}

func (q queueSpec) receivesToSpare() bool { return q.MaxReceives == 0 || q.MaxReceives >= 1000 }

// workSeconds is how long the calls take at the tightest of the bounds on them.
func (s scenario) workSeconds() float64 {
	q, p := s.Queues[0], s.Processes[0]
	all, bad := float64(q.count()), float64(q.badCount())
	size, halvings := p.callSize(q), p.halvings(q) // each takes two more calls
	tries := float64(triesOfRefused)
	if q.Bad.Outcome == fails {
		tries = triesOfFailed
	}
	calls := (all-bad)/float64(size) + bad*tries + min(2*halvings*bad, 2*all)
	busy := (all-bad)*(1+halvings)*q.Bursts[0].Takes.Seconds() + bad*tries*q.Bad.Takes.Seconds()

	slots := cmp.Or(p.Concurrency, 10)
	if q.FIFO {
		slots = min(slots, q.Bursts[0].Groups)
	}
	seconds := calls * p.gap().Seconds()
	switch t := q.Target; t.Trouble {
	case tokenBucket, fixedWindow:
		seconds = max(seconds, calls*t.Per.Seconds()/float64(t.Limit))
	case fewAtOnce:
		slots = min(slots, t.Limit)
		seconds += busy / float64(slots) // a start that finds no place is lost
		if len(s.Processes) > 1 {
			// Each process is refused while another's call is under way, at any pace, and so takes the slowest.
			seconds = max(seconds, calls*slowestLearnedTurn.Seconds()/float64(len(s.Processes)))
		}
	}
	return max(seconds, busy/float64(slots))
}

func (p processSpec) callSize(q queueSpec) int {
	if !p.Batch {
		return 1
	}
	size, _ := p.batching(&queue{queueSpec: q})
	return size
}

// halvings is how many it takes to single out a message that spoils its whole batch.
func (p processSpec) halvings(q queueSpec) float64 {
	if !p.Atomic {
		return 0
	}
	return math.Log2(float64(p.callSize(q)))
}

func (q queueSpec) badCount() (bad int) {
	for n := range q.count() {
		if q.Bad.covers(n) {
			bad++
		}
	}
	return bad
}

// ticksPastBad is the ticks that bad messages in a row may cost, since three or more look
// like an outage. So does one that spoils its batch, at each halving.
func (q queueSpec) ticksPastBad(p processSpec) float64 {
	inRows, row := 0, 0
	for n := range q.count() + 1 {
		if n < q.count() && q.Bad.covers(n) {
			row++
			continue
		}
		if row >= 3 {
			inRows += row
		}
		row = 0
	}
	if q.Bad.Outcome == fails && q.Target.Trouble == "" { // a limit would refuse some
		return float64(inRows) / leastPastFailed
	}
	past := float64(leastPastRefused)
	if q.FIFO { // an outage's bound on messages counts those behind a bad one
		past = min(past, (mostInOutage-leastPastRefused)/float64(q.laneLength()))
	}
	return (float64(inRows) + float64(q.badCount())*p.halvings(q)) / past
}

// laneLength is the most messages of one FIFO group that a receive can bring.
func (q queueSpec) laneLength() int {
	length := 0
	for _, b := range q.Bursts {
		length += (b.Count-1)/max(b.Groups, 1) + 1
	}
	return min(length, 10)
}
