package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
)

// The consumers that targets or the set-up refer to.
const (
	pollerName = "poller"
	singleName = "single"
	loopName   = "loop"
	tunedName  = "loop-tuned"
	nodeName   = "sqs-consumer"
)

// A consumer is one way to drain a queue.
type consumer struct {
	name, title string
	command     func(*bench, *stage) command
}

var (
	ours      = consumer{pollerName, "poller", func(b *bench, s *stage) command { return b.poller(s) }}
	consumers = []consumer{
		ours,
		{singleName, "poller, single mode", func(b *bench, s *stage) command {
			return b.poller(s, "POLLER_DELETE_MODE=single")
		}},
		{"gocdk", "Go CDK", func(b *bench, s *stage) command { return peer(s, b.program("gocdk")) }},
		{"gocdk-tuned", "Go CDK, 2 ack handlers", func(b *bench, s *stage) command {
			return peer(s, b.program("gocdk"), "--ack-handlers=2")
		}},
		{nodeName, "sqs-consumer, tuned", func(_ *bench, s *stage) command {
			return peer(s, "node", filepath.Join(nodeDir, "main.js"), "--loops="+strconv.Itoa(s.loops))
		}},
		{loopName, "bare loop", func(b *bench, s *stage) command {
			loops := s.slots / 10
			if s.groups > 0 { // a batch may be all of one group
				loops = s.slots
			}
			return peer(s, b.program("loop"), "--loops="+strconv.Itoa(loops))
		}},
		{tunedName, "bare loop, tuned", func(b *bench, s *stage) command {
			return peer(s, b.program("loop"), "--loops="+strconv.Itoa(s.loops))
		}},
	}
)

// endsItself reports whether the consumer exits once the queue is idle.
func (c consumer) endsItself() bool { return c.name == pollerName || c.name == singleName }

// poller is the stock binary, or the library where the handler is in process.
func (b *bench) poller(s *stage, env ...string) command {
	c := command{args: []string{b.program("poller"), "run"}, env: b.pollerEnv(s, env...)}
	if s.instant() {
		c.args = []string{b.program("library")}
	}
	return c
}

func (b *bench) pollerEnv(s *stage, more ...string) []string {
	return slices.Concat(s.env(), []string{
		"POLLER_QUEUE=" + s.queue.URL(), "POLLER_TARGET=" + s.target(), "POLLER_CONCURRENCY=" + strconv.Itoa(s.slots),
	}, more, b.settings)
}

// profiled swaps the poller for a program that writes a CPU profile, if asked to.
func (b *bench) profiled(c consumer, round int) consumer {
	if b.profile != "" && c.name == pollerName {
		c.command = func(b *bench, s *stage) command {
			file := filepath.Join(b.profile, fmt.Sprintf("%s-%d.prof", s.name, round+1))
			return command{[]string{b.program("library"), "-cpuprofile", file}, b.pollerEnv(s)}
		}
	}
	return c
}

func peer(s *stage, args ...string) command {
	return command{append(args, "--queue="+s.queue.URL(), "--target="+s.target(), "--slots="+strconv.Itoa(s.slots)), s.env()}
}
