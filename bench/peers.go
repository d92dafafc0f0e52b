package main

import (
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"time"
)

const (
	peerLimit    = 8 * time.Second
	instantLimit = 3 * time.Second
)

// A comparison is every consumer's runs on one workload.
type comparison struct {
	workload
	consumers []consumer
	runs      [][]drain
}

// compare stops the poller's rivals after limit.
func (b *bench) compare(ctx context.Context, w workload, consumers []consumer, limit time.Duration) (comparison, error) {
	runs, err := interleave(ctx, b.runs, consumers, func(c consumer, round int) (drain, error) {
		if c.name == pollerName {
			return b.drain(ctx, b.profiled(c, round), w, patience)
		}
		return b.drain(ctx, c, w, limit)
	})
	return comparison{w, consumers, runs}, err
}

func (c comparison) of(name string) []drain {
	if i := slices.IndexFunc(c.consumers, func(c consumer) bool { return c.name == name }); i >= 0 {
		return c.runs[i]
	}
	return nil
}

// best is the first by better of the named consumers' medians; NaN if none ran.
func (c comparison) best(better func(a, b float64) float64, figure func(drain) float64, names ...string) float64 {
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

func (c comparison) label(i int) string {
	if slices.ContainsFunc(c.runs[i], drain.cut) {
		return c.consumers[i].title + " †"
	}
	return c.consumers[i].title
}

func (b *bench) peers(ctx context.Context) error {
	heading("Peers")
	paragraph("Each consumer is its own process. It drains pollertest over HTTP, with %v added to every request, and posts each "+
		"%d-byte body to the same HTTP handler. FIFO queues are in high-throughput mode. The poller is the stock binary, at its "+
		"defaults but for the concurrency.", latency, bodyBytes)
	paragraph("Every peer asks for all attributes, keeps its connections, and makes no more calls at once than there are slots. " +
		"The bare loop runs one loop for ten slots, or on FIFO for each slot. \"Tuned\" runs the number of loops that suits the " +
		"workload, sharing the slots. Both keep a batch's groups in order; Go CDK hands over single messages, and so does not.")
	paragraph("Utilisation is the time in the handler, over usable slots × the time from the first handler call to the last delete; "+
		"on FIFO no more slots are usable than there are groups, so only breaking order can pass 1. Requests are counted as they "+
		"reach the server. The poller ends by itself, and its closing empty polls count. A peer is killed at the last delete, and "+
		"the polls that it has open then count. CPU is user and system time from the first receive on. Memory is VmHWM at the "+
		"last delete. † was stopped after %v, and is measured on what it had deleted.", peerLimit)
	var all []comparison
	var errs []error
	for _, w := range b.workloads {
		c, err := b.compare(ctx, w.scaled(b.scale), b.consumers, peerLimit)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		all, errs = append(all, c), append(errs, err)
		c.print()
		b.judgePeers(c)
	}
	if b.chart != "" {
		errs = append(errs, os.WriteFile(b.chart, chart(all), 0o644))
	}
	return errors.Join(errs...)
}

func (c comparison) print() {
	paragraph("### %v (tuned: %d loops)", c.workload, c.loops)
	header("Consumer", "Utilisation", "Requests a message", "Of which receives",
		"CPU a message (µs)", "Peak memory (MiB)", "Order violations", "Duplicates")
	for i, runs := range c.runs {
		violations := math.NaN()
		if c.groups > 0 {
			violations = worst(runs, drain.violations)
		}
		row(c.label(i), fixed(median(runs, drain.utilisation), 3), fixed(median(runs, drain.requestsEach), 3),
			fixed(median(runs, drain.receivesEach), 3), fixed(median(runs, drain.cpuEach), 0), fixed(median(runs, drain.peakMiB), 1),
			fixed(violations, 0), fixed(worst(runs, drain.duplicates), 0))
	}
	endTable()
}

func (b *bench) judgePeers(c comparison) {
	runs := c.of(pollerName)
	b.judge(c.title+": utilisation", median(runs, drain.utilisation), atLeast, c.minUtilisation, 3)
	b.judge(c.title+": requests a message", median(runs, drain.requestsEach), atMost, c.maxRequests, 4)
	cpu := median(runs, drain.cpuEach) / c.best(math.Min, drain.cpuEach, loopName, tunedName)
	b.judge(c.title+": CPU a message, over the cheaper bare loop's", cpu, atMost, 1.25, 2)
	b.judge(c.title+": the same, as a further aim", cpu, under, 1, 2)
	faults := func(d drain) float64 { return d.violations() + d.duplicates() }
	b.judge(c.title+": order violations and duplicates", worst(runs, faults), atMost, 0, 0)
}

func (b *bench) instant(ctx context.Context) error {
	w := workload{name: "instant", messages: 40000, slots: 50, loops: 50}.scaled(b.scale)
	// Five loops are no match for anything when the round trip is all there is.
	chosen := slices.DeleteFunc(slices.Clone(b.consumers), func(c consumer) bool { return c.name == loopName })
	c, err := b.compare(ctx, w, chosen, instantLimit)

	heading("Instant handler")
	paragraph("%d messages, %d slots (tuned: %d loops), %v on every request. The handler is in the consumer's process and returns "+
		"at once; the poller is a program on the library. Time runs from the first receive to the last delete. "+
		"† was stopped after %v.", w.messages, w.slots, w.loops, latency, instantLimit)
	header("Consumer", "Messages a second", "CPU a message (µs)", "Requests a message", "Peak memory (MiB)")
	var rivals []string
	for i, runs := range c.runs {
		row(c.label(i), fixed(median(runs, drain.rate), 0), fixed(median(runs, drain.cpuEach), 1),
			fixed(median(runs, drain.requestsEach), 3), fixed(median(runs, drain.peakMiB), 1))
		if name := chosen[i].name; name != pollerName {
			rivals = append(rivals, name)
		}
	}
	endTable()
	runs := c.of(pollerName)
	b.judge("Instant handler: messages a second, over the fastest peer's",
		median(runs, drain.rate)/c.best(math.Max, drain.rate, rivals...), atLeast, 1, 2)
	b.judge("Instant handler: CPU a message, over the bare loop's",
		median(runs, drain.cpuEach)/median(c.of(tunedName), drain.cpuEach), atMost, 1.25, 2)
	return err
}
