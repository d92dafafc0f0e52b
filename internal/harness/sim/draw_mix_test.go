package sim

import (
	"slices"
	"time"

	"pgregory.net/rapid"
)

// drawMix draws a target's troubles together, for processes that keep to a
// schedule. SQS has no faults, so nothing excuses a lack of progress.
func drawMix(t *rapid.T) scenario {
	p := processSpec{Ticks: true, Concurrency: pick(t, 0, 0, 3, 25), PerMinute: rarely(t, 600, 30)}
	if pick(t, false, false, false, true) {
		p.Ticks, p.Serves = false, true
	}
	backlog := burst{Count: pick(t, 60, 150, 150, 400), Takes: pick(t, 50*ms, 5*ms, 700*ms), Uneven: pick(t, false, true)}
	if pick(t, false, false, true) {
		p.Batch, p.Atomic, p.BatchSize, p.PerMinute = true, pick(t, true, true, true, false), pick(t, 0, 50, 500), 0
		backlog.Takes = 5 * ms
	}
	backlog.Groups = pick(t, backlog.Count, 40, 5)
	s := scenario{
		Latency:   pick(t, 0, 4*ms, 20*ms),
		Processes: slices.Repeat([]processSpec{p}, pick(t, 1, 1, 1, 2, 3)),
		Schedule:  pick(t, schedule{Every: time.Minute}, schedule{Every: time.Minute}, schedule{time.Minute, pick(t, time.Minute, 5*time.Minute)}),
	}
	q := queueSpec{
		FIFO: pick(t, false, false, true), Shuffle: pick[uint64](t, 0, 1), Bursts: []burst{backlog},
		MaxReceives: pick(t, 3, 5, 0, 1000), RetryFor: pick(t, 0, 0, 24*time.Hour), Target: drawLimit(t),
	}
	if pick(t, false, false, false, true) { // live traffic
		for at := 17 * sec; at < 3*time.Minute; at += 17 * sec {
			q.Bursts = append(q.Bursts, burst{At: at, Count: 5, Groups: 5, Takes: backlog.Takes})
		}
	}
	if pick(t, false, true, true, true, true) {
		q.Bad = s.drawBad(t)
		if !p.Batch && pick(t, false, false, false, true) {
			q.Bad.Takes = 5 * sec // as behind a gateway that times out
		}
	}
	switch pick(t, "", "", "", "outage", "outage", "bad deploy", "long outage") {
	case "outage":
		q.Target.Down = downtime{From: pick(t, 0, sec, 20*sec), For: pick(t, 20*sec, 3*time.Minute, 10*time.Minute)}
	case "bad deploy": // only a period, or receives to spare, covers plain failures
		q.Target.Down = downtime{From: pick(t, 0, sec), For: pick(t, 3*time.Minute, 30*time.Minute), Plainly: true}
		if !q.receivesToSpare() {
			q.RetryFor = 24 * time.Hour
		}
	case "long outage": // so rare a tick finds nothing that the last one kept
		q.Target.Down, q.Bursts[0].Count = downtime{For: pick(t, 2*time.Hour, 8*time.Hour)}, 50
		s.Schedule, s.Processes = schedule{Every: 10 * time.Minute, Lives: pick(t, 10*time.Minute, 2*time.Hour)}, s.Processes[:1]
		s.Processes[0].Ticks, s.Processes[0].Serves = true, false
	}
	if s.Schedule.Lives > 0 && q.MaxReceives == 3 {
		q.MaxReceives = 5 // with new processes, three cover only minutes
	}
	// How far a spoilt batch has been halved is forgotten with its process.
	if s.Schedule.Lives > 0 && p.Atomic && 20*q.badCount() > q.count() {
		q.Bad = badSpec{Every: 20, Outcome: unavailable, Takes: q.Bad.Takes}
	}
	s.Queues = []queueSpec{q}
	return s
}

func drawLimit(t *rapid.T) targetSpec {
	spec := targetSpec{Trouble: pick(t, "", tokenBucket, fixedWindow, tokenBucket, fewAtOnce), Takes: pick(t, 0, 10*ms, 50*ms)}
	switch spec.Trouble {
	case tokenBucket, fixedWindow:
		spec.Per, spec.RetryAfter = pick(t, sec, sec, 5*sec), pick(t, 0, 0, sec)
		spec.Limit = pick(t, 5, 2, 20, 100) * int(spec.Per/sec)
	case fewAtOnce:
		spec.Limit = pick(t, 3, 1)
	}
	return spec
}
