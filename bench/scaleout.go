package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"strconv"
	"time"
)

const (
	fleetSize   = 4
	tickSeconds = 14
	// shortestTick still leaves a helper time to be of use.
	shortestTick = 6
)

// A tick is what one scheduled invocation and its helpers did.
type tick struct {
	record
	invocations int
	took        time.Duration // until the last of them answered
}

func (t tick) work() float64       { return float64(len(t.deletes)) }
func (t tick) duplicates() float64 { return float64(duplicates(t.calls)) }

func (b *bench) scaleOut(ctx context.Context) error {
	timeout := max(int(tickSeconds*b.scale), shortestTick)
	// Half as much again as the whole fleet could finish.
	w := workload{messages: 150 * fleetSize * timeout, handlerTime: 100 * time.Millisecond, slots: 10}
	limits := []int{1, fleetSize}
	runs, err := interleave(ctx, b.runs, limits, func(limit, _ int) (tick, error) { return b.tick(ctx, w, limit, timeout) })

	b.heading("Scale out")
	b.paragraph("One tick of the stock binary with a timeout of %d s: %d messages waiting, %v handlers, %d slots an invocation. "+
		"Each invocation starts cold under its own Runtime Interface Emulator; a stand-in for Lambda's asynchronous Invoke "+
		"hands each helper's event to a free one.", timeout, w.messages, w.handlerTime, w.slots)
	b.header("POLLER_MAX_INVOCATIONS", "Invocations", "Messages deleted", "Requests a message", "Last answer (s)", "Duplicates")
	for i, limit := range limits {
		b.row(strconv.Itoa(limit), fixed(median(runs[i], func(t tick) float64 { return float64(t.invocations) }), 0),
			fixed(median(runs[i], tick.work), 0),
			fixed(median(runs[i], func(t tick) float64 { return float64(t.requests) / t.work() }), 3),
			fixed(median(runs[i], func(t tick) float64 { return t.took.Seconds() }), 2),
			fixed(worst(runs[i], tick.duplicates), 0))
	}
	b.endTable()
	b.verdicts.judge("Scale out: work of four invocations, over one's", median(runs[1], tick.work)/median(runs[0], tick.work), atLeast, 3.5, 2)
	b.verdicts.judge("Scale out: duplicates", worst(runs[1], tick.duplicates), atMost, 0, 0)
	return err
}

func (b *bench) tick(ctx context.Context, w workload, limit, timeout int) (tick, error) {
	s := newStage(w, latency)
	defer s.close()
	f := newFleet(ctx)
	api := httptest.NewServer(f)
	defer api.Close()
	defer f.stop()
	env := b.pollerEnv(s, "POLLER_MAX_INVOCATIONS="+strconv.Itoa(limit), "AWS_ENDPOINT_URL_LAMBDA="+api.URL,
		"AWS_LAMBDA_FUNCTION_TIMEOUT="+strconv.Itoa(timeout), "AWS_LAMBDA_FUNCTION_MEMORY_SIZE="+strconv.Itoa(functionMB))
	for range fleetSize {
		if err := f.add(b.program("poller"), env); err != nil {
			return tick{}, err
		}
	}

	began := time.Now()
	if !f.invoke([]byte("{}")) {
		return tick{}, errors.New("no emulator is free for the tick")
	}
	if err := f.running.Wait(); err != nil {
		return tick{}, err
	}
	t := tick{s.record(), int(f.invocations.Load()), time.Since(began)}
	w.slots *= limit
	if err := (drain{workload: w, record: t.record}).check(); err != nil {
		return tick{}, fmt.Errorf("a tick of up to %d invocations %w", limit, err)
	}
	log.Printf("scaleout to %d: %d messages", limit, len(t.deletes))
	return t, nil
}
