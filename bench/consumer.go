package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
)

// The consumers that targets or the set-up refer to.
const (
	pollerName   = "poller"
	baselineName = "baseline"
	loopName     = "loop"
	tunedName    = "loop-tuned"
	cdkName      = "gocdk-tuned"
	nodeName     = "sqs-consumer"
)

// A consumer is one way to drain a queue: a build of the poller, or a peer.
type consumer struct {
	name, title string

	dir      string   // of a poller's programs, within bench.bin
	settings []string // a poller's variables
	maxDelay string   // among them, for the cost chart
	profile  string   // where a poller writes its CPU profile

	peer func(*bench, *stage) []string // a peer's program and arguments
	// A tuned peer runs as many receive loops as the sweep found best for the workload.
	tuned bool
	loops int
}

var (
	ours      = consumer{name: pollerName, title: "poller"}
	baseline  = consumer{name: baselineName, title: "baseline", dir: baselineName}
	consumers = []consumer{
		ours,
		{name: "single", title: "poller, single mode", settings: []string{"POLLER_DELETE_MODE=single"}},
		{name: "gocdk", title: "Go CDK", peer: goPeer("gocdk")},
		{name: cdkName, title: "Go CDK", peer: goPeer("gocdk"), tuned: true},
		{name: nodeName, title: "sqs-consumer", tuned: true, peer: func(*bench, *stage) []string {
			return []string{"node", filepath.Join(nodeDir, "main.js")}
		}},
		{name: loopName, title: "bare loop", peer: func(b *bench, s *stage) []string {
			loops := s.slots / 10
			if s.groups > 0 { // a batch may be all of one group
				loops = s.slots
			}
			return []string{b.program("loop"), "--loops=" + strconv.Itoa(loops)}
		}},
		{name: tunedName, title: "bare loop", peer: goPeer("loop"), tuned: true},
	}
)

func goPeer(program string) func(*bench, *stage) []string {
	return func(b *bench, _ *stage) []string { return []string{b.program(program)} }
}

// isPoller reports whether the consumer exits once the queue is idle, and can be a function.
func (c consumer) isPoller() bool { return c.peer == nil }

// cpuCompared reports whether a target or the baseline holds its CPU time against another's.
func (c consumer) cpuCompared() bool {
	return slices.Contains([]string{pollerName, baselineName, loopName, tunedName}, c.name)
}

func (c consumer) label() string {
	switch {
	case c.loops == 1:
		return c.title + ", 1 loop"
	case c.loops > 1:
		return fmt.Sprintf("%s, %d loops", c.title, c.loops)
	}
	return c.title
}

// command runs a poller as the stock binary, or as the library's program where
// the handler is in process or a profile is wanted.
func (b *bench) command(c consumer, s *stage) command {
	if c.isPoller() {
		args := []string{b.program(c.dir, "poller"), "run"}
		if s.instant() || c.profile != "" {
			args = []string{b.program(c.dir, "library"), "-cpuprofile=" + c.profile}
		}
		return command{args, b.pollerEnv(s, c.settings...)}
	}
	args := append(c.peer(b, s), "--queue="+s.queue.URL(), "--target="+s.target(), "--slots="+strconv.Itoa(s.slots))
	if c.tuned {
		args = append(args, "--loops="+strconv.Itoa(c.loops))
	}
	return command{args, s.env()}
}

func (b *bench) pollerEnv(s *stage, more ...string) []string {
	return slices.Concat(s.env(), []string{
		"POLLER_QUEUE=" + s.queue.URL(), "POLLER_TARGET=" + s.target(), "POLLER_CONCURRENCY=" + strconv.Itoa(s.slots),
	}, more, b.settings)
}

// profiled has the poller write a CPU profile, if asked to.
func (b *bench) profiled(c consumer, w workload, round int) consumer {
	if b.profile != "" && c.name == pollerName {
		c.profile = filepath.Join(b.profile, fmt.Sprintf("%s-%d.prof", w.name, round+1))
	}
	return c
}
