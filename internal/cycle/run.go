package cycle

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/poller/poller/internal/deleter"
	"github.com/poller/poller/internal/gate"
	"github.com/poller/poller/internal/lease"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/retry"
)

// Heartbeat is the longest that an endless run's loop sleeps.
const Heartbeat = 10 * time.Second

// A run is one call of [Route.Run]. Only its loop touches it.
type run struct {
	route    *Route
	limits   Limits
	clock    *clock
	window   *window
	requests *requests
	planner  *planner
	lookout  *lookout

	receiver   *receiver
	resumer    *resumer
	usher      *usher
	dispatcher *dispatcher
	collector  *collector
	settler    *settler
	rejecter   *rejecter
	keeper     *keeper
	halter     *halter
	scaleOut   *scaleOut
	watcher    *watcher
}

// newRun gives each stage the parts that it works with.
func newRun(ctx context.Context, rt *Route, limits Limits) *run {
	cfg, clock, info := &rt.cfg, newClock(), &rt.info
	ledger, duty := newLedger(cfg.Queue.FIFO()), limits.duty(clock.now)
	limits.CallLimit = cmp.Or(cfg.HandlerTimeout, limits.CallLimit)
	window := newWindow(ctx, clock.now, limits, func() bool { return ledger.unresolved() > 0 })
	requests := &requests{
		queue: cfg.Queue, clock: clock, window: window, info: info, trip: &rt.trip, recorder: rt.recorder,
		workers: make(workers), answers: make(chan func(), queue.MaxBatch),
	}
	r := &run{route: rt, limits: limits, clock: clock, window: window, requests: requests, planner: newPlanner(cfg, clock.now, limits, &rt.traffic)}

	r.settler = &settler{
		cfg: cfg, clock: clock, window: window, requests: requests, info: info, trip: &rt.trip,
		ledger: ledger, scheduler: rt.scheduler, recorder: rt.recorder,
		linger:   &linger{set: cfg.Linger, clock: clock, window: window, gate: rt.gate, keys: rt.keys, callTime: &rt.callTime, busy: rt.busy},
		deletes:  deleter.Buffer[*message]{Single: cfg.SingleDeletes},
		leases:   lease.Keeper[*message]{End: limits.SettleBy},
		partings: map[*lane]*parting{},
	}
	r.rejecter = &rejecter{settler: r.settler}
	r.keeper = &keeper{
		cfg: cfg, clock: clock, window: window, requests: requests, info: info, gate: rt.gate, keys: rt.keys,
		ledger: ledger, shelf: rt.shelf, recorder: rt.recorder, settler: r.settler, endless: limits.Endless, duty: duty,
		onRelease: func() { r.planner.lookAgain(clock.now) },
	}
	r.usher = &usher{
		cfg: cfg, clock: clock, window: window, callTime: &rt.callTime, keys: rt.keys,
		scheduler: rt.scheduler, shelf: rt.shelf, keeper: r.keeper, endless: limits.Endless,
	}
	r.lookout = &lookout{
		cfg: cfg, clock: clock, window: window, requests: requests, info: info, callTime: &rt.callTime, trip: &rt.trip,
		gate: rt.gate, ledger: ledger, scheduler: rt.scheduler, shelf: rt.shelf, usher: r.usher, deletes: &r.settler.deletes, rejecter: r.rejecter,
	}

	intake := &intake{
		clock: clock, gate: rt.gate, ledger: ledger, scheduler: rt.scheduler, shelf: rt.shelf, recorder: rt.recorder, settler: r.settler,
		info: info, usher: r.usher,
		screen: &screen{cfg: cfg, info: info, recorder: rt.recorder, settler: r.settler, rejecter: r.rejecter},
	}
	r.receiver = &receiver{
		cfg: cfg, clock: clock, window: window, requests: requests, info: info, trip: &rt.trip, gate: rt.gate,
		planner: r.planner, lookout: r.lookout, intake: intake, helper: limits.Sharers > 0, endless: limits.Endless,
	}
	r.resumer = &resumer{clock: clock, info: info, gate: rt.gate, shelf: rt.shelf, planner: r.planner, keeper: r.keeper, intake: intake, rejecter: r.rejecter}

	r.dispatcher = &dispatcher{
		cfg: cfg, clock: clock, window: window, info: info, callTime: &rt.callTime, gate: rt.gate, keys: rt.keys,
		ledger: ledger, scheduler: rt.scheduler, keeper: r.keeper, workers: requests.workers, returns: rt.returns,
	}
	r.collector = &collector{
		clock: clock, window: window, callTime: &rt.callTime, gate: rt.gate, keys: rt.keys, ledger: ledger, scheduler: rt.scheduler,
		recorder: rt.recorder, settler: r.settler, endless: limits.Endless, singleDeletes: cfg.SingleDeletes,
		judge: &judge{cfg: cfg, clock: clock, window: window, info: info, keys: rt.keys, recorder: rt.recorder},
		remedies: &remedies{
			clock: clock, window: window, requests: requests, info: info, ledger: ledger,
			recorder: rt.recorder, settler: r.settler, rejecter: r.rejecter, keeper: r.keeper, duty: duty,
		},
	}

	r.halter = &halter{clock: clock, window: window, gate: rt.gate, scheduler: rt.scheduler, recorder: rt.recorder, lookout: r.lookout, keeper: r.keeper}
	r.scaleOut = &scaleOut{
		cfg: cfg, crew: limits.Crew, clock: clock, window: window, requests: requests,
		gate: rt.gate, planner: r.planner, recorder: rt.recorder, snapshot: r.lookout.snapshot,
	}
	r.watcher = &watcher{
		clock: clock, window: window, requests: requests, info: info, gate: rt.gate, keys: rt.keys, scheduler: rt.scheduler, shelf: rt.shelf,
		planner: r.planner, recorder: rt.recorder, endless: limits.Endless, stopwatch: stopwatch{began: clock.now, last: clock.now},
	}
	r.settler.onDeleted, r.settler.onUnlock = r.collector.deleted, r.receiver.unlocked
	return r
}

func (r *run) close() {
	r.clock.timer.Stop()
	r.route.gate.Member().Withdraw(r.clock.now)
	r.window.close()
	close(r.requests.workers)
	r.route.recorder.endWarnings()
	r.receiver.account()
	r.planner.endRun()
}

// loop does whatever is due, then waits for something to happen.
func (r *run) loop() {
	r.begin()
	for {
		r.watchClock()
		r.settler.keepLeases()
		r.halter.haltIfStuck()
		r.usher.shed()
		r.dispatcher.dispatch(true)
		r.usher.callUp()
		r.scaleOut.consider()
		r.receiver.receive(r.resumer.resume)
		starved := r.settler.linger.locksGroups() && r.receiver.starved()
		if !r.limits.Endless {
			r.halter.giveUpIfDown()
		}
		if r.route.scheduler.gathers && !r.resumer.underWay() && !r.receiver.filling() {
			r.dispatcher.dispatch(false)
		}
		r.keeper.tend()
		if r.window.phase > receiving {
			r.halter.releaseWaiting(r.receiver.windDown())
		}
		r.rejecter.send()
		r.settler.flush(starved)
		r.settler.keepLeases() // again, for what this turn let go
		r.watcher.watch()
		if r.window.phase > receiving && r.lookout.quiet() {
			r.watcher.end(r.stopReason())
			return
		}
		r.wait()
	}
}

// watchClock does what time alone has made due.
func (r *run) watchClock() {
	now := r.clock.now
	cancelled, wake := r.window.advance(now, r.planner.waitTime)
	if r.clock.wakeAt(wake); cancelled {
		r.settler.finalFlush()
	}
	if err := r.route.gate.Member().Mistake(); err != nil && r.window.phase < halted {
		r.requests.stop(err)
		r.window.enter(halted, StopError)
	}
	r.collector.abandonOverdue()
	r.route.shelf.advance(now, r.window.started)
	if r.limits.Endless {
		r.route.lastTurn.Store(now.UnixNano())
		r.route.recorder.renewWarnings(now)
		r.collector.noteHealth(nil)
		r.route.gate.NextRound(now)
		r.clock.wakeAt(now.Add(Heartbeat))
	}
}

// stopReason is why the run ended. An ordinary reason becomes StopUnavailable if the target is taking nothing.
func (r *run) stopReason() StopReason {
	target, now := r.route.gate, r.clock.now
	waitsForIt := target.Down(now) && r.route.shelf.messages > 0
	reason := r.window.reason
	if reason == StopIdle && r.usher.cutShort() {
		reason = r.window.cutoffReason
	}
	if reason == StopError || reason == StopCanceled || reason == StopInactive || !target.Unavailable(now) && !waitsForIt {
		return reason
	}
	return StopUnavailable
}

func (r *run) begin() {
	r.route.info.beginRun(retry.Policy{For: r.route.cfg.RetryFor, Delay: r.route.cfg.RetryDelay, Interval: r.limits.Interval})
	r.beginPace()
	r.takeReturns()
	r.receiver.begin(&r.route.callTime)
	r.warnOfDelay()
}

// warnOfDelay says, once, if messages must wait longer between ticks than MaxDelay allows.
func (r *run) warnOfDelay() {
	cfg := &r.route.cfg
	if cfg.MaxDelay == 0 || r.limits.Tick.IsZero() || r.limits.Sharers > 0 || r.window.cutoffReason == StopInactive {
		return
	}
	// The last poll starts about a second before the cutoff.
	if gap := r.limits.Interval - r.window.cutoff.Sub(r.window.started) + time.Second; !r.window.cutoff.IsZero() && gap > cfg.MaxDelay {
		r.route.delayWarning.Do(func() {
			cfg.Logger.Warn("POLLER_MAX_DELAY cannot be kept: nothing is received between runs; lengthen the run, or use poller serve",
				"maxDelay", cfg.MaxDelay.String(), "betweenRuns", gap.Round(time.Second).String())
		})
	}
}

// beginPace fits the run to the rate limit. A run shorter than the gap between two calls
// fails: runs of that length might never start one.
func (r *run) beginPace() {
	terms := r.route.gate.Begin(r.clock.now, gate.Run{Sharers: r.limits.Sharers, Tick: r.limits.Tick, Interval: r.limits.Interval})
	r.route.keys.Begin(r.clock.now)
	switch s := r.lookout.snapshot(); {
	case terms.NoMessage:
		r.window.enter(draining, StopIdle)
	case terms.OneMessage:
		r.planner.takeOne()
	case terms.Room == 0 || s.cutoff.IsZero() || r.window.cutoffReason == StopInactive:
	case s.startWindow(s.untimedCall()) < terms.Room:
		r.requests.stop(fmt.Errorf("the rate limit (POLLER_RATE_LIMIT) cannot be kept: it starts a call every %s, and a run has %s in which to start one; lengthen the run",
			terms.Room, max(s.startWindow(s.untimedCall()), 0).Round(10*time.Millisecond)))
	}
}

func (r *run) wait() {
	callerCancelled, callsCancelled := r.window.events()
	select {
	case c := <-r.route.returns:
		r.clock.read()
		r.collector.returned(c)
	case answer := <-r.requests.answers:
		r.clock.read()
		r.requests.answered(answer)
	case <-r.clock.timer.C:
		r.clock.rang()
	case <-callerCancelled:
		r.clock.read()
	case <-callsCancelled:
		r.clock.read()
	}
	r.takeReturns() // calls tend to return together, and one turn serves them all
}

func (r *run) takeReturns() {
	for len(r.route.returns) > 0 {
		r.collector.returned(<-r.route.returns)
	}
}
