package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"
)

const tuningFile = "tuning.json"

// A tuning is the number of loops that the sweep found best, by workload and tuned peer.
type tuning map[string]map[string]int

func readTuning() (t tuning, err error) {
	text, err := os.ReadFile(tuningFile)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &t); err != nil {
		return nil, fmt.Errorf("%s: %w", tuningFile, err)
	}
	return t, nil
}

func (t tuning) write() error {
	text, err := json.MarshalIndent(t, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(tuningFile, append(text, '\n'), 0o644)
}

// apply gives the tuned peers their counts for the workload.
func (t tuning) apply(w workload, consumers []consumer) []consumer {
	consumers = slices.Clone(consumers)
	for i, c := range consumers {
		consumers[i].loops = t[w.name][c.name]
		if c.tuned && w.instant() { // not swept, since CPU time is all that it measures
			consumers[i].loops = w.slots
		}
	}
	return consumers
}

// sweptCounts are tried for each peer, up to three for each usable slot.
var sweptCounts = []int{1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96}

const (
	// closeToBest is the share of the best speed that counts as a tie, which fewer requests break.
	closeToBest = 0.995
	// promptWait is the 99th percentile wait at which a peer keeps up with live traffic.
	promptWait = time.Second
	// slowdown stretches the fast backlogs' calls and round trips, so that every
	// count can be tried at once and none is short of CPU.
	slowdown = 8
	// cdkCounts is how many counts Go CDK tries on those. Its requests only rise from there.
	cdkCounts = 6
	// sweptInterval is short, since a peer has no schedule.
	sweptInterval = 10 * time.Second
)

// A trial is how a peer did with one number of loops.
type trial struct {
	loops    int
	speed    float64 // more is better
	requests float64 // a message
}

// bestTrial has the fewest requests of those that are about as fast as any.
func bestTrial(trials []trial) trial {
	fastest := slices.MaxFunc(trials, func(a, b trial) int { return cmp.Compare(a.speed, b.speed) })
	tied := slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return t.speed < closeToBest*fastest.speed })
	return slices.MinFunc(tied, func(a, b trial) int { return cmp.Compare(a.requests, b.requests) })
}

func (b *bench) sweepAll(ctx context.Context) error {
	var errs []error
	for _, s := range b.suites {
		for _, w := range b.chosen(s.name) {
			if w.instant() {
				continue
			}
			b.heading(w.String())
			b.header("Consumer", "Loops", "Speed", "Requests a message", "Best")
			for _, c := range b.consumers {
				if c.tuned {
					errs = append(errs, b.sweepPeer(ctx, c, w))
				}
				if ctx.Err() != nil {
					return ctx.Err()
				}
			}
			b.endTable()
			b.flush()
			errs = append(errs, b.tuning.write())
		}
	}
	return errors.Join(errs...)
}

func (b *bench) sweepPeer(ctx context.Context, c consumer, w workload) error {
	counts := slices.DeleteFunc(slices.Clone(sweptCounts), func(n int) bool { return n > 3*w.usableSlots() })
	measure, limit := sideBySide[int, trial], unevenLimit
	switch {
	case w.suite != "peers":
	case c.name == cdkName: // it sizes its receives by the clock, so slow motion would mislead
		measure, limit, counts = interleave[int, trial], peerLimit, counts[:min(len(counts), cdkCounts)]
	default:
		w.handlerTime, w.slowTime, w.extraLatency = slowdown*w.handlerTime, slowdown*w.slowTime, (slowdown-1)*latency
		limit = slowdown * peerLimit
	}
	runs, err := measure(ctx, b.runs, counts, func(count, _ int) (trial, error) {
		c := c
		c.loops = count
		return b.try(ctx, c, w, limit)
	})
	var trials []trial
	for i, runs := range runs {
		if len(runs) > 0 { // Noise only ever slows a run, so the fastest stands for the count.
			trials = append(trials, trial{
				counts[i], worst(runs, func(t trial) float64 { return t.speed }), median(runs, func(t trial) float64 { return t.requests }),
			})
		}
	}
	if len(trials) == 0 || ctx.Err() != nil {
		return err
	}
	best := bestTrial(trials)
	for _, t := range trials {
		mark := ""
		if t == best {
			mark = "best"
		}
		b.row(c.name, strconv.Itoa(t.loops), fixed(t.speed, 3), fixed(t.requests, 3), mark)
	}
	if b.tuning[w.name] == nil {
		b.tuning[w.name] = map[string]int{}
	}
	b.tuning[w.name][c.name] = best.loops
	return err
}

// try takes for speed a backlog's utilisation, and on live traffic 1 for any wait that is prompt.
func (b *bench) try(ctx context.Context, c consumer, w workload, limit time.Duration) (trial, error) {
	if w.live() {
		win, err := b.serve(ctx, c, w, sweptInterval)
		if err != nil {
			return trial{}, err
		}
		return trial{c.loops, min(promptWait.Seconds()/win.longWait(), 1), win.requestsEach()}, nil
	}
	d, err := b.drain(ctx, c, w, limit)
	if err != nil {
		return trial{}, err
	}
	return trial{c.loops, d.utilisation(), d.requestsEach()}, nil
}
