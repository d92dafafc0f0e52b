package behaviour

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/lambdacontext"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/poller/poller"
)

const (
	functionARN     = "arn:aws:lambda:us-east-1:123456789012:function:poller"
	functionTimeout = 14 * time.Second
	coldStart       = 300 * time.Millisecond
)

// A function stands in for Lambda: each invocation is a cold process.
type function struct {
	*fixture
	route       poller.Route
	invocations int
	refuse      error
	timeout     time.Duration // functionTimeout if zero

	helpers sync.WaitGroup
	lock    sync.Mutex
	events  []string
}

func (fn *function) invoke(event string) poller.RouteReport {
	cfg := fn.config(fn.route)
	cfg.MaxInvocations, cfg.Lambda, cfg.Logger = fn.invocations, fn, slog.New(slog.DiscardHandler)
	ctx, cancel := context.WithTimeout(lambdacontext.NewContext(fn.Context(), &lambdacontext.LambdaContext{InvokedFunctionArn: functionARN}), cmp.Or(fn.timeout, functionTimeout))
	defer cancel()
	report, err := fn.build(cfg).Invoke(ctx, json.RawMessage(event))
	equal(fn, "error", err, nil)
	return report.Routes[0]
}

func (fn *function) Invoke(_ context.Context, in *lambda.InvokeInput, _ ...func(*lambda.Options)) (*lambda.InvokeOutput, error) {
	equal(fn, "function", *in.FunctionName, functionARN)
	equal(fn, "invocation type", in.InvocationType, types.InvocationTypeEvent)
	if fn.refuse != nil {
		return nil, fn.refuse
	}
	fn.lock.Lock()
	defer fn.lock.Unlock()
	fn.events = append(fn.events, string(in.Payload))
	fn.helpers.Go(func() {
		time.Sleep(coldStart)
		fn.invoke(string(in.Payload))
	})
	return &lambda.InvokeOutput{StatusCode: 202}, nil
}

// runTick returns the first invocation's report, once its helpers have ended too.
func (fn *function) runTick() poller.RouteReport {
	began := time.Now()
	r := fn.invoke("{}")
	fn.helpers.Wait()
	between(fn, "time until the last helper ended", time.Since(began), 0, cmp.Or(fn.timeout, functionTimeout))
	return r
}

func TestHelpersMultiplyATicksWork(t *testing.T) {
	work := map[int]float64{}
	counts := []int{1, 4}
	if runsHeavy() {
		counts = append(counts, 100)
	}
	for _, invocations := range counts {
		inBubble(t, standard, func(f *fixture) {
			f.send(numbered("A", 1400*invocations)...)
			fn := &function{fixture: f, invocations: invocations, route: poller.Route{Handler: takes(100 * time.Millisecond)}}
			equal(f, "helpers", fn.runTick().Helpers, invocations-1)
			equal(f, "helper events, from any invocation", len(fn.events), invocations-1)
			handled := slices.Sorted(slices.Values(f.handled("")))
			equal(f, "distinct messages", len(slices.Compact(handled)), len(f.starts))
			work[invocations] = float64(len(f.starts))
		})
		t.Logf("%d invocations: %.0f messages, %.1f times the work of one", invocations, work[invocations], work[invocations]/work[1])
		between(t, "work against one invocation's", work[invocations]/work[1], 0.875*float64(invocations), float64(invocations))
	}
	between(t, "one invocation's work, of the 1,300 that its slots allow", work[1], 1200, 1300)
}

func TestOnlyAsManyHelpersStartAsTheBacklogNeeds(t *testing.T) {
	for backlog, want := range map[int]int{5: 0, 1000: 0, 3000: 2} {
		inBubble(t, standard, func(f *fixture) {
			f.send(numbered("A", backlog)...)
			fn := &function{fixture: f, invocations: 10, route: poller.Route{Handler: takes(100 * time.Millisecond)}}
			equal(f, "helpers", fn.runTick().Helpers, want)
			equal(f, "left", f.queue.Len(), 0)
		})
	}
}

func TestHelpersShareTheMessageBoundAndTheRate(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 10_000)...)
		fn := &function{fixture: f, invocations: 4, route: poller.Route{MaxMessages: 3001, Handler: takes(100 * time.Millisecond)}}
		fn.runTick()
		equal(f, "handled", len(f.starts), 3001)
	})
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 10_000)...)
		fn := &function{fixture: f, invocations: 8, route: poller.Route{RateLimit: per(250, time.Second), Handler: takes(100 * time.Millisecond)}}
		equal(f, "helpers", fn.runTick().Helpers, 2)
		between(f, "most in a second", f.busiest(time.Second), 240, 253)
	})
}

func TestRepeatedHelperEventRepeatsOnlyItsShareAndAStaleOneNothing(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 10_000)...)
		fn := &function{fixture: f, invocations: 2, route: poller.Route{MaxMessages: 1600, Handler: takes(100 * time.Millisecond)}}
		fn.helpers.Go(func() {
			time.Sleep(time.Second)
			fn.lock.Lock()
			event := fn.events[0]
			fn.lock.Unlock()
			between(f, "received by a repeat", fn.invoke(event).Received, 700, 800)
		})
		fn.runTick()
		time.Sleep(functionTimeout)
		equal(f, "requests of a stale one", fn.invoke(fn.events[0]).Requests, poller.Requests{})
	})
}

func TestTickGoesOnAloneIfHelpersCannotStart(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 5000)...)
		fn := &function{fixture: f, invocations: 4, refuse: errBoom, route: poller.Route{Handler: takes(100 * time.Millisecond)}}
		r := fn.runTick()
		between(f, "succeeded", r.Succeeded, 1200, 1300)
		equal(f, "last error", r.LastError, "lambda:InvokeFunction on "+functionARN+": boom")
	})
}

func TestHelpersStartOnceASlowCallIsTimed(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 120)...)
		fn := &function{fixture: f, invocations: 4, route: poller.Route{Handler: takes(4 * time.Second)}}
		r := fn.runTick()
		equal(f, "helpers", r.Helpers, 3)
	})
}

func TestHelpersTakeNoRateFromASingleGroup(t *testing.T) {
	got := map[int]int{}
	for _, n := range []int{1, 4} {
		inBubble(t, fifo, func(f *fixture) {
			f.send(numbered("A", 2000)...)
			fn := &function{fixture: f, invocations: n, route: poller.Route{Concurrency: 1, RateLimit: poller.Rate{Messages: 10, Per: time.Second}, Handler: takes(110 * time.Millisecond)}}
			fn.runTick()
			got[n] = len(f.handled("A"))
		})
	}
	between(t, "alone, of the 118 that one slot allows", got[1], 100, 118)
	between(t, "with helpers", got[4], got[1], 118)
}
