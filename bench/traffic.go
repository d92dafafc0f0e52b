package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/poller/poller/internal/cli/cost"
)

// Live traffic flows for one interval of the schedule unmeasured, so that the
// first tick that counts finds what every later one would.
const measuredIntervals = 2

// A window is a consumer's work on live traffic, over whole intervals.
type window struct {
	workload
	length            time.Duration
	requests, deleted int
	waits             []time.Duration // from the send to the first call
	faults            int             // order violations and duplicates
	invocations       int
	billed            time.Duration
}

// newWindow is what happened between two records of a run, which are length apart.
func newWindow(w workload, from, to record, length time.Duration) window {
	win := window{
		workload: w, length: length,
		requests: to.requests - from.requests, deleted: len(to.deletes) - len(from.deletes),
		faults: orderViolations(to.calls, w.groups) + duplicates(to.calls),
	}
	earlier := firstCalls(from.calls)
	for n, c := range firstCalls(to.calls) {
		if _, before := earlier[n]; !before {
			win.waits = append(win.waits, c.start.Sub(to.sent[n]))
		}
	}
	return win
}

func (w window) requestsEach() float64 { return float64(w.requests) / float64(w.deleted) }
func (w window) medianWait() float64   { return percentile(w.waits, 0.5).Seconds() }
func (w window) longWait() float64     { return percentile(w.waits, 0.99).Seconds() }
func (w window) faultCount() float64   { return float64(w.faults) }
func (w window) secondsATick() float64 { return w.billed.Seconds() / float64(w.invocations) }

// dollars is a month's bill for SQS and, if the consumer is a function, for Lambda.
func (w window) dollars() float64 {
	prices, month := cost.ListPrices, cost.Days*day.Seconds()
	perMillion := prices.SQS
	if w.groups > 0 {
		perMillion = prices.SQSFIFO
	}
	sqs := w.requestsEach() * w.perSecond() * month / 1e6 * perMillion
	lambda := w.billed.Seconds()*functionMB/1024*prices.LambdaGBSecond + float64(w.invocations)/1e6*prices.LambdaRequests
	return sqs + lambda*month/w.length.Seconds()
}

// checkKeptUp refuses a run that left messages behind, whose waits would not show.
func checkKeptUp(r record, sentBy time.Time) error {
	handled := firstCalls(r.calls)
	for n, sent := range r.sent {
		if _, ok := handled[n]; !ok && sent.Before(sentBy) {
			return fmt.Errorf("fell behind: message %d was never handled", n)
		}
	}
	return nil
}

// serve runs c on live traffic: a poller as a function that ticks each
// interval, and a peer without a break.
func (b *bench) serve(ctx context.Context, c consumer, w workload, interval time.Duration) (window, error) {
	arrivals := w.arrivals((1 + measuredIntervals) * interval)
	w.messages = len(arrivals)
	run := liveRun{stage: newStage(w, latency), interval: interval}
	defer run.close()
	cmd := b.command(c, run.stage)
	if c.isPoller() {
		run.api = newRuntimeAPI()
		defer run.api.Close()
		cmd = command{cmd.args[:1], append(cmd.env, append(run.api.env(functionMB), "POLLER_SCHEDULE_INTERVAL="+interval.String())...)}
	}
	var err error
	if run.process, err = start(ctx, cmd); err != nil {
		return window{}, err
	}
	defer run.process.kill()
	win, err := run.measure(ctx, arrivals)
	if err != nil {
		return window{}, fmt.Errorf("%s on %s: %w", c.label(), w.name, err)
	}
	log.Printf("%s on %s: %d messages", c.label(), w.name, win.deleted)
	return win, nil
}

// A liveRun is one consumer's process, and what it talks to.
type liveRun struct {
	*stage
	process  *process
	api      *runtimeAPI // nil for a peer
	interval time.Duration
}

func (r liveRun) measure(ctx context.Context, arrivals []time.Duration) (window, error) {
	if r.api == nil {
		if err := await(r.process, r.receiving, "its first receive"); err != nil {
			return window{}, err
		}
	}
	began := time.Now()
	var producer sync.WaitGroup
	defer producer.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	producer.Go(func() { r.produce(ctx, began, arrivals) })

	var records []record // at the end of each interval
	var billed []time.Duration
	for i := range 1 + measuredIntervals {
		took, err := r.pass(ctx, began.Add(time.Duration(i+1)*r.interval))
		if err != nil {
			return window{}, err
		}
		records, billed = append(records, r.record()), append(billed, took)
	}
	last := records[measuredIntervals]
	win := newWindow(r.workload, records[0], last, measuredIntervals*r.interval)
	if r.api != nil {
		for _, took := range billed[1:] {
			win.invocations, win.billed = win.invocations+1, win.billed+took
		}
	}
	if win.deleted == 0 || len(win.waits) == 0 {
		return window{}, errors.New("deleted nothing")
	}
	return win, errors.Join(drain{workload: r.workload, record: last}.check(), checkKeptUp(last, time.Now().Add(-r.interval*3/2)))
}

// pass lets an interval go by. It starts with a function's tick, whose time it returns.
func (r liveRun) pass(ctx context.Context, end time.Time) (took time.Duration, err error) {
	if r.api != nil {
		r.api.invoke(time.Duration(float64(r.interval) * functionTimeout.Seconds() / scheduleInterval.Seconds()))
		if err := await(r.process, r.api.answered, "its answer"); err != nil {
			return 0, err
		}
		if r.api.failed {
			return 0, fmt.Errorf("a tick failed: %s", r.api.answer)
		}
		took = r.api.took
	}
	select {
	case <-time.After(time.Until(end)):
		return took, nil
	case <-r.process.exited:
		return 0, r.process.failure("exited")
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}
