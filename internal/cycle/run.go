package cycle

import (
	"context"
	"time"

	"github.com/poller/poller/internal/deleter"
	"github.com/poller/poller/internal/lease"
	"github.com/poller/poller/internal/queue"
)

// A run is one call of [Route.Run]. Only its loop touches it.
type run struct {
	*Route
	Limits
	Result

	fifo    bool
	started time.Time
	now     time.Time // read once for each turn of the loop
	wake    time.Time // the earliest that anything asked for in this turn

	ctx        context.Context // the caller's
	handlerCtx context.Context // ends at the cutoff
	sqsCtx     context.Context // outlives cancellation, and ends at SettleBy
	cancels    []context.CancelFunc

	phase       phase
	stopped     chan struct{} // closed when it is past receiving
	cancelledAt time.Time
	boundReason StopReason // for reaching MaxMessages

	workers workers
	answers chan func()
	asking  int // calls to AWS that have not answered

	holdings
	receiver
	dispatcher
	deletes deleter.Buffer[*message]
	leases  lease.Keeper[*message]
	rejects rejects

	recruiter  recruiter
	describing bool
	warnings   int
}

func newRun(ctx context.Context, rt *Route, limits Limits) *run {
	now := time.Now()
	r := &run{
		Route: rt, Limits: limits,
		fifo: rt.Queue.FIFO(), started: now, now: now,
		ctx: ctx, stopped: make(chan struct{}), boundReason: StopMaxMessages,
		workers: make(workers), answers: make(chan func(), queue.MaxBatch),
		holdings: holdings{groups: map[string]*lane{}},
		receiver: newReceiver(now),
		deletes:  deleter.Buffer[*message]{Single: rt.SingleDeletes},
	}
	r.handlerCtx = r.until(ctx, limits.Cutoff)
	r.settleBy(limits.SettleBy)
	r.setPace()
	return r
}

func (r *run) until(ctx context.Context, deadline time.Time) context.Context {
	if deadline.IsZero() {
		return ctx
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	r.cancels = append(r.cancels, cancel)
	return ctx
}

func (r *run) settleBy(t time.Time) {
	r.SettleBy, r.leases.End = t, t
	r.sqsCtx = r.until(context.WithoutCancel(r.ctx), t)
}

func (r *run) close() {
	for _, cancel := range r.cancels {
		cancel()
	}
	close(r.workers)
	r.logSuppressed()
}

// loop does whatever is due, then waits for something to happen.
func (r *run) loop() {
	r.warmUp()
	alarm := alarm{Timer: time.NewTimer(time.Hour)}
	defer alarm.Stop()
	for {
		r.wake = time.Time{}
		r.watchClock()
		r.keepLeases()
		r.dispatch()
		r.recruit()
		r.receive()
		r.releaseWaiting()
		r.sendRejects()
		r.flush()
		r.keepLeases() // again, for what this turn let go
		if r.phase > receiving && r.quiet() {
			return
		}
		r.wait(&alarm)
	}
}

// quiet reports whether nothing is held and no answer is awaited.
func (r *run) quiet() bool { return r.openCycles == 0 && r.asking == 0 }

func (r *run) wait(alarm *alarm) {
	alarm.ringBy(r.wake)
	var ended <-chan struct{}
	if r.phase < cancelled {
		ended = r.handlerCtx.Done()
	}
	select {
	case c := <-r.returns:
		r.now = time.Now()
		r.returned(c)
	case answer := <-r.answers:
		r.now = time.Now()
		r.asking--
		answer()
	case <-alarm.C:
		r.now, alarm.at = time.Now(), time.Time{}
	case <-ended:
		r.now = time.Now()
	}
	// Calls tend to return together, and one turn serves them all.
	for len(r.returns) > 0 {
		r.returned(<-r.returns)
	}
}

// reached reports whether t has come. If not, the loop wakes then.
func (r *run) reached(t time.Time) bool {
	if !r.now.Before(t) {
		return true
	}
	r.wakeAt(t)
	return false
}

func (r *run) wakeAt(t time.Time) {
	if !t.IsZero() && (r.wake.IsZero() || t.Before(r.wake)) {
		r.wake = t
	}
}

// ask runs request beside the loop, and then what it returns in the loop.
func (r *run) ask(request func(context.Context) (answer func())) {
	r.asking++
	ctx := r.sqsCtx
	r.workers.do(func() { r.answers <- request(ctx) })
}
