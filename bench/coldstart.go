package main

import (
	"context"
	"fmt"
	"time"
)

// startsPerRun makes up for how short and noisy one start is.
const startsPerRun = 20

type startCase struct {
	program, title string
	latency        time.Duration
}

// A coldStart is the time from exec to two requests' arrival at the server.
type coldStart struct{ firstRequest, firstReceive time.Duration }

func (c coldStart) total() float64      { return milliseconds(c.firstReceive) }
func (c coldStart) booting() float64    { return milliseconds(c.firstRequest) }
func (c coldStart) describing() float64 { return milliseconds(c.firstReceive - c.firstRequest) }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func (b *bench) coldStart(ctx context.Context) error {
	var cases []startCase
	for _, added := range []time.Duration{0, latency} {
		cases = append(cases, startCase{"empty", "empty function", added}, startCase{"poller", "poller", added})
	}
	runs, err := interleave(ctx, b.cpuRuns*startsPerRun, cases, func(c startCase, _ int) (coldStart, error) {
		return b.startCold(ctx, c)
	})

	b.heading("Cold start")
	b.paragraph("From starting the process until its first receive reaches the server, under a minimal Runtime API, with the queue given "+
		"by URL; medians of %d starts. The empty function has the SQS, CloudWatch and Lambda clients, and makes one receive. The "+
		"poller's first request is GetQueueAttributes. Unlike on Lambda, there is no TLS and no limit on CPU.", b.cpuRuns*startsPerRun)
	b.header("Function", "Added latency", "To the first request (ms)", "GetQueueAttributes (ms)", "To the first receive (ms)")
	for i, c := range cases {
		b.row(c.title, c.latency.String(), fixed(median(runs[i], coldStart.booting), 2),
			fixed(median(runs[i], coldStart.describing), 2), fixed(median(runs[i], coldStart.total), 2))
	}
	b.endTable()
	for i := 0; i < len(cases); i += 2 {
		b.verdicts.judge(fmt.Sprintf("Cold start, %v added: time to the first receive, over the empty function's", cases[i].latency),
			median(runs[i+1], coldStart.total)/median(runs[i], coldStart.total), atMost, 1.2, 2)
	}
	b.paragraph("Without GetQueueAttributes, the poller takes %s times as long as the empty function.",
		fixed(median(runs[1], coldStart.booting)/median(runs[0], coldStart.total), 2))
	return err
}

func (b *bench) startCold(ctx context.Context, c startCase) (coldStart, error) {
	s := newStage(workload{slots: 10, handlerTime: time.Millisecond}, c.latency)
	defer s.close()
	api := newRuntimeAPI()
	defer api.Close()
	api.invoke(functionTimeout)
	p, err := start(ctx, command{[]string{b.program(c.program)}, b.pollerEnv(s, api.env(functionMB)...)})
	if err != nil {
		return coldStart{}, err
	}
	defer p.kill()
	if err := await(p, s.receiving, "its first receive"); err != nil {
		return coldStart{}, err
	}
	r := s.record()
	return coldStart{r.firstRequest.Sub(p.started), r.firstReceive.Sub(p.started)}, nil
}
