package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"
)

// patience is how long anything may take before it counts as stuck.
const patience = time.Minute

// A drain is one consumer's run on one workload.
type drain struct {
	workload
	record
	cpu  time.Duration // from the first receive on
	peak float64       // MiB
}

func (d drain) cut() bool              { return len(d.deletes) < d.messages }
func (d drain) utilisation() float64   { return utilisation(d.calls, d.usableSlots(), d.lastDelete()) }
func (d drain) each(total int) float64 { return float64(total) / float64(len(d.deletes)) }
func (d drain) requestsEach() float64  { return d.each(d.requests) }
func (d drain) receivesEach() float64  { return d.each(d.receives) }
func (d drain) cpuEach() float64       { return d.each(int(d.cpu.Microseconds())) }
func (d drain) rate() float64          { return float64(len(d.deletes)) / d.seconds() }
func (d drain) peakMiB() float64       { return d.peak }
func (d drain) violations() float64    { return float64(orderViolations(d.calls, d.groups)) }
func (d drain) duplicates() float64    { return float64(duplicates(d.calls)) }

// drain runs c until the queue is empty, or for limit from its first receive.
func (b *bench) drain(ctx context.Context, c consumer, w workload, limit time.Duration) (drain, error) {
	s := newStage(w, latency+w.extraLatency)
	defer s.close()
	p, err := start(ctx, b.command(c, s))
	if err != nil {
		return drain{}, err
	}
	defer p.kill()
	d, err := watch(s, p, limit, c.isPoller())
	if err == nil {
		err = d.check()
	}
	if err == nil && d.cut() && limit == patience {
		err = p.failure("did not drain the queue")
	}
	if err != nil {
		return drain{}, fmt.Errorf("%s on %s: %w", c.name, w.name, err)
	}
	log.Printf("%s on %s: %d messages in %.2fs", c.name, w.name, len(d.deletes), d.seconds())
	return d, nil
}

func watch(s *stage, p *process, limit time.Duration, endsItself bool) (d drain, err error) {
	if err := await(p, s.receiving, "its first receive"); err != nil {
		return d, err
	}
	startUp, err := p.cpuSoFar()
	if err != nil {
		return d, fmt.Errorf("read the CPU clock: %w", err)
	}
	select {
	case <-s.drained:
	case <-time.After(limit):
		endsItself = false
	case <-p.exited:
		return d, p.failure("exited before the last delete")
	}
	if d.peak, err = p.peakMiB(); err != nil {
		return d, err
	}
	if endsItself {
		select {
		case <-p.exited:
		case <-time.After(patience):
		}
		if p.kill(); p.err != nil {
			return d, p.failure("did not end well")
		}
	}
	d.workload, d.record = s.workload, s.record()
	p.kill()
	d.cpu = p.cpuInAll() - startUp
	return d, nil
}

func await(p *process, event <-chan struct{}, what string) error {
	select {
	case <-event:
		return nil
	case <-p.exited:
		return p.failure("exited before " + what)
	case <-time.After(patience):
		return p.failure("did not get to " + what)
	}
}

// check refuses a run whose figures would flatter the consumer.
func (d drain) check() error {
	if len(d.deletes) == 0 {
		return errors.New("deleted nothing")
	}
	if handled := len(firstCalls(d.calls)); !d.instant() && handled < len(d.deletes) {
		return fmt.Errorf("deleted %d messages, but handled %d", len(d.deletes), handled)
	}
	if most := mostAtOnce(d.calls); most > d.slots {
		return fmt.Errorf("made %d calls at once in %d slots", most, d.slots)
	}
	return nil
}
