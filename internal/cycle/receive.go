package cycle

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"golang.org/x/time/rate"

	"github.com/poller/poller/internal/queue"
)

const (
	// Rate and burst add up to the 300 calls a second of an ordinary FIFO queue.
	fifoCallRate, fifoCallBurst = 292, 8
	maxGuessedTrip              = 50 * time.Millisecond
	plausibleTrip               = 200 * time.Millisecond
)

// A poll is a receive that has not answered.
type poll struct {
	queue.Poll
	started  time.Time
	activity int // the receiver's, when it started
}

type receiver struct {
	polls     []*poll // oldest first
	requested int     // messages that they may bring
	// width is how many polls may be open. It grows while they come back full.
	width int
	// replacements are polls that brought messages in this turn; each may be
	// made again, even while others hang.
	replacements int
	notBefore    time.Time
	callLimit    *rate.Limiter

	// unlocked are FIFO groups that may have more, and that no poll has been
	// started for or has brought since recheckAt was set.
	unlocked  map[string]bool
	recheckAt time.Time
	rechecks  int // since the last messages came

	// activity counts arrivals and unlocks. An empty poll that saw none proves the queue idle.
	activity   int
	lastActive time.Time
	seenEmpty  bool // the queue has been idle since
	idle       bool // and for the idle timeout

	shallow     bool // the last poll had to wait for what it brought, if anything
	depth       int  // as read in this run
	fullBatches int
	trickle     trickle
	laneLength  float64 // moving mean, in messages
	guessedTrip time.Duration
}

func newReceiver(now time.Time) receiver {
	return receiver{
		width: 1, laneLength: 1, lastActive: now,
		unlocked:  map[string]bool{},
		callLimit: rate.NewLimiter(fifoCallRate, fifoCallBurst),
	}
}

// receive starts the polls that are worth making, and stops the run when none ever will be.
func (r *run) receive() {
	switch {
	case r.MaxMessages > 0 && r.Received >= r.MaxMessages:
		r.stop(StopMaxMessages)
	case r.idle && r.quiet():
		r.stop(StopIdle)
	}
	for r.StopReason == "" && r.hasRoom() && r.wantsMessages() && r.mayPoll() {
		p := r.planPoll()
		if p.Max == 0 {
			if r.quiet() && r.seenEmpty {
				r.stop(StopIdle)
			} else if r.quiet() {
				r.stop(r.CutoffReason)
			}
			break
		}
		r.startPoll(p)
	}
	r.replacements = 0
}

func (r *run) startPoll(plan queue.Poll) {
	p := &poll{Poll: plan, started: r.now, activity: r.activity}
	if r.recheckDue() {
		r.rechecks++
	}
	clear(r.unlocked)
	r.polls = append(r.polls, p)
	r.requested += p.Max
	r.replacements--
	if r.info.CallLimited {
		r.callLimit.ReserveN(r.now, 1)
	}
	r.ask(func(ctx context.Context) func() {
		raws, err := r.Queue.Receive(ctx, r.stopped, p.Poll)
		return func() { r.polled(p, raws, err) }
	})
}

func (r *run) polled(p *poll, raws []types.Message, err error) {
	r.polls = slices.DeleteFunc(r.polls, func(open *poll) bool { return open == p })
	r.requested -= p.Max
	switch {
	case err != nil:
		r.pollFailed(p, err)
	case len(raws) == 0:
		r.polledNothing(p)
	default:
		r.polledMessages(p, raws)
	}
}

// pollFailed takes an error that retries did not cure.
func (r *run) pollFailed(p *poll, err error) {
	outOfTime := !p.LastStart.IsZero() && r.now.Add(time.Second).After(p.LastStart) && r.Received > 0
	if queue.Retryable(err) && (r.StopReason != "" || outOfTime) {
		r.noteError("a receive failed as the run was ending", err)
		r.stop(r.CutoffReason)
		return
	}
	r.stopWith(err)
}

func (r *run) polledNothing(p *poll) {
	r.width, r.shallow = max(min(r.width-1, len(r.polls)), 1), true
	if p.activity != r.activity {
		return
	}
	// An empty answer that comes at once must not set off a busy loop.
	r.notBefore = p.started.Add(time.Second)
	if len(r.groups) == 0 {
		r.seenEmpty, r.idle = true, r.now.Sub(r.lastActive) >= r.IdleTimeout
	}
}

func (r *run) polledMessages(p *poll, raws []types.Message) {
	took := r.now.Sub(p.started)
	// The first receive shows what a round trip takes, so it cannot be late.
	prompt, full := took <= r.patience() || !r.roundTrip.known(), len(raws) == p.Max
	r.trickle.observe(r.now, full, prompt)
	if full {
		r.fullBatches++
	}
	if full && prompt {
		r.noteTrip(took)
		r.width = min(r.width+1, maxWidth(r.Concurrency, r.batchSize, max(r.fullBatches, r.depth/r.batchSize)))
	}
	r.shallow = !full && !prompt
	if full || !r.trickle.flowing(r.now) {
		r.replacements++
	} else {
		r.width = 1
	}
	r.rechecks = 0
	r.noteActivity()

	// A long poll's messages are hidden from about when it answers, not when it began.
	lanes := r.open(raws, p, r.now.Add(-min(took, r.patience())))
	r.Logger.Debug("cycle opened", "cycle", r.Cycles, "messages", len(raws), "openCycles", r.openCycles, "openPolls", len(r.polls))
	r.laneLength += (float64(len(raws))/float64(len(lanes)) - r.laneLength) / float64(min(r.Cycles, 4))
	r.ready = append(r.ready, lanes...)
	r.refreshInfo()
}

func (r *run) noteActivity() {
	r.activity++
	r.lastActive, r.notBefore = r.now, time.Time{}
	r.seenEmpty, r.idle = false, false
}

// noteUnlock gives the waiting polls a moment to wake for a freed group, and
// plans a fresh one in case they sleep through it.
func (r *run) noteUnlock(l *lane) {
	r.noteActivity()
	if l.cycle.full {
		r.trickle.pauseUntil = time.Time{} // the group may have a backlog
	}
	switch {
	case len(r.groups) == 0 && !r.trickle.flowing(r.now):
		r.recheckAt = r.now.Add(r.patience()) // only a fresh poll can prove the queue idle
	case !l.cycle.full:
		return // the group had no more
	case len(r.unlocked) == 0:
		r.recheckAt = r.now.Add(r.patience() << min(2*r.rechecks, 6))
	}
	r.unlocked[l.group] = true
}

func (r *run) recheckDue() bool { return len(r.unlocked) > 0 && r.reached(r.recheckAt) }

// noteTrip bounds a sample, which may include a long poll's wait or a retry. A
// link that is really slower raises the bound in a few steps.
func (r *run) noteTrip(took time.Duration) {
	r.roundTrip.add(min(took, max(r.patience(), plausibleTrip)))
}

func (r *run) trip() time.Duration { return cmp.Or(r.roundTrip.mean, r.guessedTrip) }

// patience is how long a poll may take before it is taken to have found nothing yet.
func (r *run) patience() time.Duration {
	return 2*r.trip() + 2*r.roundTrip.deviation + 5*time.Millisecond
}
