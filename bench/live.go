package main

import (
	"context"
	"errors"
	"slices"
	"time"
)

// maxDelays are the values of POLLER_MAX_DELAY that are measured beside the default.
var maxDelays = []time.Duration{30 * time.Second, 20 * time.Second, targetDelay}

// targetDelay is the one that has targets.
const targetDelay = 10 * time.Second

// scaledTime shortens a time of the live suite, to whole seconds.
func scaledTime(scale float64, d, least time.Duration) time.Duration {
	return max(time.Duration(float64(d)*scale).Round(time.Second), least)
}

func (b *bench) delayed(delay time.Duration) consumer {
	value := scaledTime(b.scale, delay, time.Second).String()
	return consumer{
		name: "delay-" + delay.String(), title: "poller, max delay " + value,
		maxDelay: value, settings: []string{"POLLER_MAX_DELAY=" + value},
	}
}

// liveConsumers follows the poller with itself at each maximum delay.
func (b *bench) liveConsumers() (all []consumer) {
	for _, c := range b.consumers {
		if all = append(all, c); c.name == pollerName {
			for _, delay := range maxDelays {
				all = append(all, b.delayed(delay))
			}
		}
	}
	return all
}

func (b *bench) live(ctx context.Context) error {
	interval := scaledTime(b.scale, scheduleInterval, shortestTick*time.Second)
	all, err := compareAtOnce(ctx, b, b.chosen("live"), b.liveConsumers(), func(c consumer, w workload) (window, error) {
		return b.serve(ctx, c, w, interval)
	})

	b.heading("Live traffic")
	b.paragraph("A million messages a day arrive at random (Poisson). The poller is a function of %d MB with a tick every %gs; the "+
		"peers never stop. All run side by side, each on a queue of its own, and are measured for %gs after a first %[2]gs. "+
		"The wait is from a message's send to its handler call.", functionMB, interval.Seconds(), measuredIntervals*interval.Seconds())
	b.paragraph("A month is SQS's requests and the poller's Lambda time at [list prices](measurements.md#prices), without sends or metrics. " +
		"A peer's host is left out of its bill. Faults are order violations and duplicates.")
	b.paragraph("![A month's bill against the wait, for each consumer on live traffic](%s)", costChartFile)
	for _, c := range all {
		b.paragraph("### %v", c.workload)
		b.header("Consumer", "Requests a message", "Median wait (s)", "99th percentile (s)", "Lambda time a tick (s)", "A month ($)", "Faults")
		for consumer, runs := range c.shown() {
			b.row(consumer.label(), fixed(median(runs, window.requestsEach), 3), fixed(median(runs, window.medianWait), 2),
				fixed(median(runs, window.longWait), 2), fixed(median(runs, window.secondsATick), 1),
				fixed(median(runs, window.dollars), 2), fixed(worst(runs, window.faultCount), 0))
		}
		b.endTable()
		b.judgeLive(c)
	}
	return errors.Join(err, b.docs.write(costChartFile, costChart(all)))
}

func (b *bench) judgeLive(c comparison[window]) {
	runs, delayed := c.of(pollerName), b.delayed(targetDelay)
	b.verdicts.judge(c.title+": requests a message", median(runs, window.requestsEach), atMost, c.maxRequests, 4)
	b.verdicts.judge(c.title+": 99th percentile wait (s)", median(runs, window.longWait), atMost, 75, 1)
	b.verdicts.judge(c.title+": order violations and duplicates", worst(slices.Concat(runs, c.of(delayed.name)), window.faultCount), atMost, 0, 0)
	if c.groups == 0 {
		what := c.title + ", " + delayed.title
		b.verdicts.judge(what+": requests a message", median(c.of(delayed.name), window.requestsEach), atMost, 0.22, 4)
		b.verdicts.judge(what+": 99th percentile wait (s)", median(c.of(delayed.name), window.longWait), atMost, targetDelay.Seconds(), 1)
	}
	noteChange(b, c.title+": requests a message", c.of(baselineName), runs, window.requestsEach, 3)
	noteChange(b, c.title+": 99th percentile wait (s)", c.of(baselineName), runs, window.longWait, 1)
	noteChange(b, c.title+": a month ($)", c.of(baselineName), runs, window.dollars, 2)
}
