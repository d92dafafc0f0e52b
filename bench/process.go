package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A command is a program's arguments and its whole environment.
type command struct{ args, env []string }

// A process is a child whose use of CPU and memory can be read.
type process struct {
	cmd     *exec.Cmd
	started time.Time
	exited  chan struct{}
	// Read these only once it has exited.
	output bytes.Buffer
	err    error
}

func start(ctx context.Context, c command) (*process, error) {
	p := &process{cmd: exec.CommandContext(ctx, c.args[0], c.args[1:]...), exited: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = c.env, &p.output, &p.output
	p.cmd.WaitDelay = time.Second // a grandchild may hold the output open
	p.started = time.Now()
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has exited
	<-p.exited
}

// failure ends the process, and returns an error with the end of its output.
func (p *process) failure(what string) error {
	const most = 1000
	p.kill()
	text := strings.TrimSpace(p.output.String())
	return fmt.Errorf("%s %s (%v): %s", filepath.Base(p.cmd.Path), what, p.cmd.ProcessState, text[max(len(text)-most, 0):])
}

// cpuSoFar reads the running process's CPU clock, as clock_getcpuclockid(3)
// names it. /proc counts only in steps of 10 ms.
func (p *process) cpuSoFar() (time.Duration, error) {
	var used unix.Timespec
	err := unix.ClockGettime(int32(^p.cmd.Process.Pid<<3|2), &used)
	return time.Duration(used.Nano()), err
}

// cpuInAll is valid once the process has exited.
func (p *process) cpuInAll() time.Duration {
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

// peakMiB is the running process's VmHWM. Its ru_maxrss would not do: that
// starts from the size of the parent, which holds the queue.
func (p *process) peakMiB() (float64, error) {
	kilobytes, err := procKilobytes(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid), "VmHWM")
	return kilobytes / 1024, err
}

func procKilobytes(path, key string) (float64, error) {
	kilobytes, err := strconv.ParseFloat(strings.TrimSuffix(procField(path, key), " kB"), 64)
	if err != nil {
		return 0, fmt.Errorf("%s has no %s", path, key)
	}
	return kilobytes, nil
}

func procField(path, key string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return unknown
}
