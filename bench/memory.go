package main

import (
	"context"
	"fmt"
	"time"
)

func (b *bench) memory(ctx context.Context) error {
	w := workload{name: "memory", messages: 400, bytes: 1 << 20, handlerTime: 500 * time.Millisecond, slots: 100}.scaled(b.scale)
	results, err := interleave(ctx, b.runs, []workload{w}, func(w workload, _ int) (drain, error) { return b.invokeOnce(ctx, w) })
	runs := results[0]

	b.heading("Large messages")
	b.paragraph("The stock binary as a function of %d MB drains %d messages of 1 MiB into a %v handler, at a concurrency of %d. "+
		"It is told its size, which nothing enforces. Lambda's MB is a MiB.", functionMB, w.messages, w.handlerTime, w.slots)
	b.header("Consumer", "Peak memory (MiB)", "Highest run (MiB)", "Time (s)", "Most calls at once", "Duplicates")
	b.row(ours.title, fixed(median(runs, drain.peakMiB), 1), fixed(worst(runs, drain.peakMiB), 1), fixed(median(runs, drain.seconds), 1),
		fixed(median(runs, func(d drain) float64 { return float64(mostAtOnce(d.calls)) }), 0), fixed(worst(runs, drain.duplicates), 0))
	b.endTable()
	b.verdicts.judge("Large messages: highest peak memory (MiB)", worst(runs, drain.peakMiB), under, 220, 1)
	return err
}

// invokeOnce has one invocation of the stock binary drain w.
func (b *bench) invokeOnce(ctx context.Context, w workload) (drain, error) {
	s := newStage(w, latency)
	defer s.close()
	api := newRuntimeAPI()
	defer api.Close()
	api.invoke(functionTimeout)
	p, err := start(ctx, command{[]string{b.program("poller")}, b.pollerEnv(s, api.env(functionMB)...)})
	if err != nil {
		return drain{}, err
	}
	defer p.kill()
	if err := await(p, api.answered, "its answer"); err != nil {
		return drain{}, err
	}
	d := drain{workload: w, record: s.record()}
	if api.failed || d.cut() {
		return drain{}, fmt.Errorf("the invocation deleted %d of %d messages, and answered %s", len(d.deletes), w.messages, api.answer)
	}
	if d.peak, err = p.peakMiB(); err != nil {
		return drain{}, err
	}
	return d, d.check()
}
