// Package pace says when a route's next call may start, under the rate that the
// user set and the rate that the target has shown it takes. It makes no call and
// starts no goroutine: its one owner tells it the time, and how each call went.
package pace

import (
	"cmp"
	"slices"
	"time"
)

const (
	// Slack is the lateness that a start may make up for. Without it, timer
	// delays would add up to a lower rate; with more, starts would bunch.
	Slack = 5 * time.Millisecond
	// rateWindow is a little over a second, lest delivery jitter put a whole extra batch into one.
	rateWindow = 1020 * time.Millisecond
	// maxSpread is the most time that one receive's messages are spread over.
	maxSpread = time.Minute
)

// Config is the rate that the user set, and the shape of the route's calls.
type Config struct {
	// Spacing is the time between starts of messages; zero is no limit.
	Spacing time.Duration
	// ReceiveSize and CallSize are the most messages in one receive and in one call.
	ReceiveSize, CallSize int
}

// A Pacer spaces calls out: each takes its messages' share of the gap. It lasts
// from one run to the next.
type Pacer struct {
	cfg Config

	gap                   time.Duration // after a full call; zero is no limit
	callSize, receiveSize int
	next                  time.Time
	// grid keeps starts to multiples of gap on the wall clock, which separate
	// processes agree on without talking.
	grid bool
	// recent are the last second's calls, if they can differ in size: a large one
	// after small ones could then overfill a second.
	recent []start

	owed      time.Time // next, as the last start left it
	spentTick time.Time // the last to use its one message

	learner  learner
	crowd    crowd
	lastSlot time.Time // of the last start, under the learned rate
}

type start struct {
	at       time.Time
	messages int
}

// New returns a pacer that awaits [Pacer.Begin].
func New(cfg Config) *Pacer { return &Pacer{cfg: cfg} }

// A Run is what the pacer needs to know of a run.
type Run struct {
	// Sharers counts the invocations that divide the rate; 0 means 1.
	Sharers int
	// Tick is when a scheduled run was due, and Interval the time between ticks.
	Tick     time.Time
	Interval time.Duration
}

// Terms are what the rate asks of a run.
type Terms struct {
	// Room is a wait that the run must be long enough for, or it might never start a call.
	Room time.Duration
	// At a message a tick or less, a tick gets none or one.
	NoMessage, OneMessage bool
}

// Begin decides when a run's first call may start, so that the rate holds after
// another run, even one in another process.
func (p *Pacer) Begin(now time.Time, run Run) Terms {
	p.next, p.grid = time.Time{}, false
	switch spacing := p.Share(max(run.Sharers, 1)); {
	case spacing == 0:
	case run.Sharers > 1:
		p.next = now.Add(p.gap)
	case spacing <= time.Second:
		p.next = now.Add(p.gap)
		return Terms{Room: p.gap}
	case run.Tick.IsZero():
		p.next = p.owed
	case spacing >= run.Interval:
		return p.takeTickTurn(run, spacing)
	default:
		p.next, p.grid = roundUp(later(now, p.owed), spacing), true
		return Terms{Room: spacing}
	}
	return Terms{}
}

// takeTickTurn gives a tick one message if a multiple of spacing falls in its interval.
func (p *Pacer) takeTickTurn(run Run, spacing time.Duration) Terms {
	tick := run.Tick.Truncate(run.Interval)
	if tick.Equal(p.spentTick) || !roundUp(tick, spacing).Before(tick.Add(run.Interval)) {
		return Terms{NoMessage: true}
	}
	p.spentTick = tick
	return Terms{OneMessage: true}
}

// Share sizes calls and receives for one of so many invocations that divide the
// rate, and returns its spacing.
func (p *Pacer) Share(sharers int) (spacing time.Duration) {
	p.receiveSize, p.callSize = p.cfg.ReceiveSize, p.cfg.CallSize
	spacing = p.cfg.Spacing * time.Duration(sharers)
	if spacing == 0 {
		return 0
	}
	// At the same rate the last run's calls still count, as this one may follow it at once.
	before := p.gap
	if p.callSize, p.gap = largestCall(spacing, p.cfg.CallSize); p.gap != before {
		p.recent = nil
	}
	if p.cfg.CallSize <= p.receiveSize { // a cycle then divides into whole calls
		p.receiveSize = p.receiveSize / p.callSize * p.callSize
	}
	p.receiveSize = min(p.receiveSize, max(int(maxSpread/spacing), 1))
	return spacing
}

// largestCall picks the size of a batch handler's calls and the gap between them:
// the largest that reaches nine tenths of the rate, with no second over it.
func largestCall(spacing time.Duration, batchSize int) (size int, gap time.Duration) {
	perSecond := int(time.Second / (spacing - 1)) // spacing was rounded up
	for size := min(batchSize, perSecond); size > 1; size-- {
		if calls := perSecond / size; float64(calls*size) >= 0.9/spacing.Seconds() {
			return size, rateWindow / time.Duration(calls)
		}
	}
	return 1, spacing
}

// Gap is the time from a full call's start to the next; zero is no limit.
func (p *Pacer) Gap() time.Duration { return max(p.gap, p.learnedGap()) }

func (p *Pacer) learnedGap() time.Duration {
	if p.learner.rate == 0 {
		return 0
	}
	return time.Duration(float64(time.Second) / p.learner.rate)
}

// A Call is what the pacer learns from.
type Call struct {
	Started time.Time
	// Level is how many calls were under way once it had started, of at most Slots.
	Level, Slots int
	// Takes is the time that calls usually take, or 0 if none has been timed.
	Takes time.Duration
}

// Limited reports whether the target has shown that it takes less than the route would give.
func (p *Pacer) Limited() bool { return p.learner.rate > 0 || p.crowd.bound > 0 }

// Learned is the calls a second that the target takes, if they take so long, or 0
// if it has shown no limit.
func (p *Pacer) Learned(takes time.Duration) float64 {
	if p.crowd.bound == 0 {
		return p.learner.rate
	}
	return p.learner.current(p.unpaced(Call{Slots: p.crowd.bound, Takes: takes}))
}

// Noisy reports whether going faster has got more through, refusals and all.
func (p *Pacer) Noisy() bool {
	return 0 < p.learner.trial.samplesLeft && p.learner.trial.samplesLeft < trialSamples
}

// AtOnce is how many of so many slots the target lets the route use.
func (p *Pacer) AtOnce(slots int) int { return min(slots, cmp.Or(p.crowd.limit(), slots)) }

// Refused takes a call that the target refused.
func (p *Pacer) Refused(now time.Time, c Call) {
	switch explained, found := p.crowd.refused(c.Level); {
	case found:
		p.learner = learner{} // what it learnt was the bound's doing
	case !explained:
		p.learner.refused(now, c.Started, p.unpaced(c))
	}
}

// Accepted takes a call that succeeded. paused is for how long the target had
// refused every call before it, if that made calls pause.
func (p *Pacer) Accepted(c Call, paused time.Duration) {
	c.Takes = max(c.Takes, time.Millisecond)
	p.crowd.accepted(c.Level, c.Slots)
	p.learner.accepted(paused, p.unpaced(c))
}

// unpaced is the rate that the route would reach with no learned one, or 0 if that is unknown.
func (p *Pacer) unpaced(c Call) float64 {
	if c.Takes == 0 {
		return 0
	}
	slotRate := float64(p.AtOnce(c.Slots)) / c.Takes.Seconds()
	if p.gap == 0 {
		return slotRate
	}
	return min(slotRate, 1/p.gap.Seconds())
}

// CallSize is the most messages in one call.
func (p *Pacer) CallSize() int { return p.callSize }

// ReceiveSize is the most messages worth asking for in one receive.
func (p *Pacer) ReceiveSize() int { return p.receiveSize }

// Next is the earliest that any call may start. It may be in the past.
func (p *Pacer) Next() time.Time {
	if p.learner.rate == 0 {
		return p.next
	}
	return later(p.next, p.lastSlot.Add(p.learnedGap()))
}

// NextToPlanFor is [Pacer.Next] for a forecast. On the wall clock's grid, a late
// start uses up the next multiple, so it is as good as waiting for it.
func (p *Pacer) NextToPlanFor(now time.Time) time.Time {
	if p.grid {
		return later(p.Next(), roundUp(now, p.gap))
	}
	return p.Next()
}

// StartAt is the earliest that a call of so many messages may start.
func (p *Pacer) StartAt(now time.Time, messages int) time.Time {
	at := later(now, p.Next())
	for _, s := range slices.Backward(p.recent) {
		if messages += s.messages; messages > p.callSize*int(rateWindow/p.gap) {
			return later(at, s.at.Add(rateWindow-Slack))
		}
	}
	return at
}

// Started takes a call that starts now.
func (p *Pacer) Started(now time.Time, messages int) {
	gap := p.learnedGap()
	p.lastSlot = later(p.lastSlot.Add(gap), now.Add(-min(Slack, gap/4)))
	switch {
	case p.gap == 0:
		return
	case p.grid:
		p.next = roundUp(now.Add(p.gap-p.gap/10), p.gap)
	default:
		p.next = later(p.next, now.Add(-Slack)).Add(p.gap * time.Duration(messages) / time.Duration(p.callSize))
	}
	p.owed = p.next
	if p.callSize > 1 {
		for len(p.recent) > 0 && now.Sub(p.recent[0].at) > rateWindow {
			p.recent = p.recent[1:]
		}
		p.recent = append(p.recent, start{now, messages})
	}
}

func roundUp(t time.Time, step time.Duration) time.Time { return t.Add(step - 1).Truncate(step) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
