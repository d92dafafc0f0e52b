package cycle

import (
	"slices"
	"time"

	"github.com/poller/poller/internal/queue"
)

// A poll is a receive that has not answered.
type poll struct {
	queue.Poll
	started  time.Time
	activity int // the idleness's count, when it started
	// Closing noRetry lets the attempt under way be the last.
	noRetry   chan struct{}
	calledOff bool
	// outdated says that a FIFO group unlocked while it was open, so its answer may leave that group out.
	outdated bool
}

// openPolls are a run's polls, oldest first.
type openPolls []*poll

// requested counts the messages that they may bring.
func (o openPolls) requested() (n int) {
	for _, p := range o {
		n += p.Max
	}
	return n
}

// prompt counts those that are likely to bring messages soon.
func (o openPolls) prompt(s *snapshot) (n int) {
	for _, p := range o {
		if s.now.Sub(p.started) < s.trip.slowPollThreshold() {
			n++
		}
	}
	return n
}

// listenUntil is when the last of them can no longer be given a message.
func (o openPolls) listenUntil(trip time.Duration) (until time.Time) {
	for _, p := range o {
		until = later(until, p.started.Add(p.Wait+trip+time.Millisecond))
	}
	return until
}

// retrying reports whether an attempt of one has failed. Its next waits for only a second.
func (o openPolls) retrying() bool {
	return slices.ContainsFunc(o, func(p *poll) bool { return p.Retrying.Load() })
}

func (o openPolls) without(p *poll) openPolls {
	return slices.DeleteFunc(o, func(open *poll) bool { return open == p })
}

func (o openPolls) outdate() {
	for _, p := range o {
		p.outdated = true
	}
}

// callOff ends their retries. It never cuts an attempt short.
func (o openPolls) callOff() {
	for _, p := range o {
		if !p.calledOff {
			p.calledOff = true
			close(p.noRetry)
		}
	}
}
