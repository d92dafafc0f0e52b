package main

import (
	"context"
	"fmt"
	"time"
)

func (b *bench) fifoLimit(ctx context.Context) error {
	const limit = 5500 * time.Millisecond
	// More than the limit lets through, whatever the scale.
	w := workload{name: "fifolimit", messages: 24000, groups: 200, slots: 50, callLimited: true}
	runs, err := interleave(ctx, b.runs, []consumer{ours}, func(c consumer, _ int) (drain, error) {
		return b.drain(ctx, c, w, limit)
	})
	rate := median(runs[0], func(d drain) float64 { return sustainedRate(d.deletes) })

	b.heading("FIFO call limit")
	b.paragraph("A FIFO queue held to 300 calls a second for each action, so to 3000 messages: %d groups, %d slots, an instant handler, "+
		"%v on every request, for %v of real time. The rate leaves out the first second.", w.groups, w.slots, latency, limit)
	b.header("Consumer", "Messages a second", "Requests a message", "Throttled requests")
	b.row(ours.title, fixed(rate, 0), fixed(median(runs[0], drain.requestsEach), 3),
		fixed(worst(runs[0], func(d drain) float64 { return float64(d.refused) }), 0))
	b.endTable()
	b.verdicts.judge("FIFO call limit: messages a second", rate, atLeast, 2800, 0)
	return err
}

func (b *bench) scaling(ctx context.Context) error {
	small := workload{name: "scaling", messages: 2500, handlerTime: 20 * time.Millisecond, slots: 50}.scaled(b.scale)
	sizes := []workload{small, small.scaled(10)}
	runs, err := interleave(ctx, b.runs, sizes, func(w workload, _ int) (drain, error) {
		return b.drain(ctx, ours, w, patience)
	})

	b.heading("Scaling")
	b.paragraph("The stock binary, %v handlers, %d slots. Time runs from the first receive to the last delete.", small.handlerTime, small.slots)
	b.header("Messages", "Time (s)", "Peak memory (MiB)")
	for i, w := range sizes {
		b.row(fmt.Sprint(w.messages), fixed(median(runs[i], drain.seconds), 2), fixed(median(runs[i], drain.peakMiB), 1))
	}
	b.endTable()
	b.verdicts.judge("Ten times the backlog: time ratio", median(runs[1], drain.seconds)/median(runs[0], drain.seconds), atMost, 10.5, 2)
	b.verdicts.judge("Ten times the backlog: memory ratio", median(runs[1], drain.peakMiB)/median(runs[0], drain.peakMiB), atMost, 1.2, 2)
	return err
}
