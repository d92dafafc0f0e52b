package main

import (
	"context"
	"iter"
	"math"
	"slices"
	"time"
)

// A comparison is every consumer's runs on one workload.
type comparison[Run any] struct {
	workload
	consumers []consumer
	runs      [][]Run
}

func (c comparison[Run]) of(name string) []Run {
	if i := slices.IndexFunc(c.consumers, func(c consumer) bool { return c.name == name }); i >= 0 {
		return c.runs[i]
	}
	return nil
}

// shown yields the consumers of the tables and charts, which are all but the baseline.
func (c comparison[Run]) shown() iter.Seq2[consumer, []Run] {
	return func(yield func(consumer, []Run) bool) {
		for i, consumer := range c.consumers {
			if consumer.name != baselineName && !yield(consumer, c.runs[i]) {
				return
			}
		}
	}
}

// best is the first by better of the named consumers' medians; NaN if none ran.
func (c comparison[Run]) best(better func(a, b float64) float64, figure func(Run) float64, names ...string) float64 {
	best := math.NaN()
	for _, name := range names {
		if value := median(c.of(name), figure); math.IsNaN(best) {
			best = value
		} else if !math.IsNaN(value) {
			best = better(best, value)
		}
	}
	return best
}

// compareInTurn gives each consumer the machine to itself, and stops the
// poller's rivals after limit.
func (b *bench) compareInTurn(ctx context.Context, w workload, consumers []consumer, limit time.Duration) (comparison[drain], error) {
	consumers = b.tuning.apply(w, consumers)
	runs, err := interleave(ctx, b.cpuRuns, consumers, func(c consumer, round int) (drain, error) {
		switch {
		case round >= b.runs && !c.cpuCompared():
			return drain{}, errSkipped
		case c.name == pollerName, c.name == baselineName:
			return b.drain(ctx, b.profiled(c, w, round), w, patience)
		}
		return b.drain(ctx, c, w, limit)
	})
	return comparison[drain]{w, consumers, runs}, err
}

// compareAtOnce runs every consumer on every workload side by side.
func compareAtOnce[Run any](ctx context.Context, b *bench, workloads []workload, consumers []consumer,
	measure func(consumer, workload) (Run, error),
) ([]comparison[Run], error) {
	type pair struct {
		consumer consumer
		workload workload
	}
	var pairs []pair
	for _, w := range workloads {
		for _, c := range b.tuning.apply(w, consumers) {
			pairs = append(pairs, pair{c, w})
		}
	}
	runs, err := sideBySide(ctx, b.runs, pairs, func(p pair, _ int) (Run, error) { return measure(p.consumer, p.workload) })
	var all []comparison[Run]
	for i, w := range workloads {
		all = append(all, comparison[Run]{w, b.tuning.apply(w, consumers), runs[i*len(consumers):][:len(consumers)]})
	}
	return all, err
}
