package main

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"
)

const (
	peerLimit    = 8 * time.Second
	unevenLimit  = 40 * time.Second
	instantLimit = 3 * time.Second
)

func (b *bench) peers(ctx context.Context) error {
	b.heading("Backlogs")
	b.paragraph("Each consumer drains a backlog, with the machine to itself. † was stopped after %v, and is measured on what it had deleted.", peerLimit)
	b.paragraph("![Utilisation and requests a message, for each consumer and workload](%s)", barChartFile)
	var all []comparison[drain]
	var errs []error
	for _, w := range b.chosen("peers") {
		c, err := b.compareInTurn(ctx, w, b.consumers, peerLimit)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		all, errs = append(all, c), append(errs, err)
		printPeers(&b.markdown, c)
		b.judgeDrain(c)
		b.judgeCPU(c)
	}
	return errors.Join(append(errs, b.docs.write(barChartFile, barChart(all)))...)
}

// drainLabel marks a consumer that was stopped.
func drainLabel(c consumer, runs []drain) string {
	if slices.ContainsFunc(runs, drain.cut) {
		return c.label() + " †"
	}
	return c.label()
}

func printPeers(m *markdown, c comparison[drain]) {
	m.paragraph("### %v", c.workload)
	m.header("Consumer", "Utilisation", "Requests a message", "Of which receives",
		"CPU a message (µs)", "Peak memory (MiB)", "Order violations", "Duplicates")
	for consumer, runs := range c.shown() {
		violations := math.NaN()
		if c.groups > 0 {
			violations = worst(runs, drain.violations)
		}
		m.row(drainLabel(consumer, runs), fixed(median(runs, drain.utilisation), 3), fixed(median(runs, drain.requestsEach), 3),
			fixed(median(runs, drain.receivesEach), 3), fixed(median(runs, drain.cpuEach), 0), fixed(median(runs, drain.peakMiB), 1),
			fixed(violations, 0), fixed(worst(runs, drain.duplicates), 0))
	}
	m.endTable()
}

func (b *bench) judgeDrain(c comparison[drain]) {
	runs := c.of(pollerName)
	b.verdicts.judge(c.title+": utilisation", median(runs, drain.utilisation), atLeast, c.minUtilisation, 3)
	b.verdicts.judge(c.title+": requests a message", median(runs, drain.requestsEach), atMost, c.maxRequests, 4)
	faults := func(d drain) float64 { return d.violations() + d.duplicates() }
	b.verdicts.judge(c.title+": order violations and duplicates", worst(runs, faults), atMost, 0, 0)
	noteChange(b, c.title+": utilisation", c.of(baselineName), runs, drain.utilisation, 3)
	noteChange(b, c.title+": requests a message", c.of(baselineName), runs, drain.requestsEach, 3)
}

func (b *bench) judgeCPU(c comparison[drain]) {
	runs := c.of(pollerName)
	cpu := median(runs, drain.cpuEach) / c.best(math.Min, drain.cpuEach, loopName, tunedName)
	b.verdicts.judge(c.title+": CPU a message, over the cheaper bare loop's", cpu, atMost, 1.25, 2)
	if !c.instant() {
		b.verdicts.judge(c.title+": the same, as a further aim", cpu, under, 1, 2)
	}
	noteChange(b, c.title+": CPU a message (µs)", c.of(baselineName), runs, drain.cpuEach, 0)
}

func (b *bench) uneven(ctx context.Context) error {
	all, err := compareAtOnce(ctx, b, b.chosen("uneven"), b.consumers, func(c consumer, w workload) (drain, error) {
		return b.drain(ctx, c, w, unevenLimit)
	})

	b.heading("Uneven calls")
	b.paragraph("A backlog whose call times are log-normal, so that the messages of one receive finish far apart. The consumers "+
		"run side by side, each on a queue of its own. † was stopped after %v.", unevenLimit)
	for _, c := range all {
		b.paragraph("### %v", c.workload)
		b.header("Consumer", "Utilisation", "Requests a message", "Of which receives", "Duplicates")
		for consumer, runs := range c.shown() {
			b.row(drainLabel(consumer, runs), fixed(median(runs, drain.utilisation), 3), fixed(median(runs, drain.requestsEach), 3),
				fixed(median(runs, drain.receivesEach), 3), fixed(worst(runs, drain.duplicates), 0))
		}
		b.endTable()
		b.judgeDrain(c)
	}
	return err
}

func (b *bench) instant(ctx context.Context) error {
	b.heading("Instant handler")
	// Five loops are no match for anything when the round trip is all there is.
	chosen := slices.DeleteFunc(slices.Clone(b.consumers), func(c consumer) bool { return c.name == loopName })
	var errs []error
	for _, w := range b.chosen("instant") {
		c, err := b.compareInTurn(ctx, w, chosen, instantLimit)
		errs = append(errs, err)
		b.paragraph("%d messages, %d slots. The handler is in the consumer's process and returns at once; the poller is a program "+
			"on the library. Time runs from the first receive to the last delete. † was stopped after %v.", w.messages, w.slots, instantLimit)
		b.header("Consumer", "Messages a second", "CPU a message (µs)", "Requests a message", "Peak memory (MiB)")
		var rivals []string
		for consumer, runs := range c.shown() {
			b.row(drainLabel(consumer, runs), fixed(median(runs, drain.rate), 0), fixed(median(runs, drain.cpuEach), 1),
				fixed(median(runs, drain.requestsEach), 3), fixed(median(runs, drain.peakMiB), 1))
			if consumer.name != pollerName {
				rivals = append(rivals, consumer.name)
			}
		}
		b.endTable()
		b.verdicts.judge(c.title+": messages a second, over the fastest peer's",
			median(c.of(pollerName), drain.rate)/c.best(math.Max, drain.rate, rivals...), atLeast, 1, 2)
		noteChange(b, c.title+": messages a second", c.of(baselineName), c.of(pollerName), drain.rate, 0)
		b.judgeCPU(c)
	}
	return errors.Join(errs...)
}
