package endpoints

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/poller/poller"
)

const (
	// readEvery is half of the minute in which a change must be in use. Less would
	// cost more requests to Secrets Manager.
	readEvery = 30 * time.Second
	// readTimeout bounds a reading, the SDK's retries included.
	readTimeout = 10 * time.Second
	// staleAfter is the age at which a reading in the background could end past the
	// minute. Only a table that was not in use gets so old.
	staleAfter = time.Minute - readTimeout - 5*time.Second
	// patience is how long after a reading's start anyone with a good table waits
	// for it. Less would miss a changed file's settleTime; more would let a slow
	// Secrets Manager hold deliveries up.
	patience = 2 * time.Second
)

// A reloader keeps the last good table, and reads it again when it is used. It has
// no timer, since a function that Lambda froze would run none.
type reloader struct {
	load   func(ctx context.Context, inUse *version) (*version, error)
	logger *slog.Logger
	good   atomic.Pointer[version] // nil until a reading succeeds

	mu      sync.Mutex
	last    *reading
	problem string // what was last warned of; blank if all is well
}

// A reading is one attempt to load the table.
type reading struct {
	started time.Time
	overdue bool // the table was stale when it started
	done    chan struct{}
	err     error // set before done is closed
}

// age goes by the wall clock, which counts the time that a process was frozen.
func (r *reading) age() time.Duration { return time.Since(r.started.Round(0)).Abs() }

func (r *reading) ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// atOnce returns the table that is in use, or nil.
func (l *reloader) atOnce() *version {
	if l.good.Load() != nil {
		l.current()
	}
	return l.good.Load()
}

// recent is for a delivery. It waits for a reading only if the table is stale.
func (l *reloader) recent(ctx context.Context) (*version, error) {
	r := l.current()
	if v := l.good.Load(); v != nil && !r.overdue {
		return v, nil
	}
	return l.await(ctx, r)
}

// latest is for the start of a run, which may end, and be frozen, sooner than a
// reading in the background.
func (l *reloader) latest(ctx context.Context) (*version, error) { return l.await(ctx, l.current()) }

func (l *reloader) await(ctx context.Context, r *reading) (*version, error) {
	var enough <-chan time.Time // never, without a table
	if l.good.Load() != nil {
		wait := patience - r.age()
		if deadline, ok := ctx.Deadline(); ok {
			wait = min(wait, time.Until(deadline)/2) // the rest is for the work
		}
		enough = time.After(wait)
	}
	var err error
	select {
	case <-r.done:
		err = r.err
	case <-enough:
	case <-ctx.Done():
	}
	if v := l.good.Load(); v != nil {
		return v, nil
	}
	if err == nil {
		err = poller.Unavailable(errors.New("the table has not been read yet"))
	}
	return nil, err
}

// current starts a reading if one is due, and returns the newest.
func (l *reloader) current() *reading {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := l.last; last == nil || last.age() >= readEvery || last.ended() && l.good.Load() == nil {
		l.last = &reading{started: time.Now(), overdue: last == nil || last.age() >= staleAfter, done: make(chan struct{})}
		go l.read(l.last)
	}
	return l.last
}

// read outlives the call that started it, but not readTimeout.
func (l *reloader) read(r *reading) {
	defer close(r.done)
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	var v *version
	v, r.err = l.load(ctx, l.good.Load())
	// Outside the lock: a log may block, and Rate must not.
	switch l.record(r, v) {
	case broken:
		l.logger.Warn("the endpoints cannot be reloaded; the last good table stays in use", "error", r.err.Error())
	case mended:
		l.logger.Info("the table of endpoints is good again", "endpoints", len(v.entries))
	case changed:
		l.logger.Info("the endpoints were reloaded", "endpoints", len(v.entries))
	}
}

// news is what a reading has to say in the log.
type news int

const (
	nothing news = iota
	broken
	mended
	changed
)

// record puts v to use, if the reading gave one.
func (l *reloader) record(r *reading, v *version) news {
	l.mu.Lock()
	defer l.mu.Unlock()
	inUse, warned := l.good.Load(), l.problem
	switch {
	case r != l.last, r.err != nil && r.age() >= readEvery:
		return nothing // the process was frozen in the middle of it
	case r.err != nil && inUse == nil:
		return nothing // whoever waits reports it
	case r.err != nil:
		if l.problem = problemOf(r.err); l.problem == warned {
			return nothing
		}
		return broken
	}
	l.good.Store(v)
	l.problem = ""
	switch {
	case warned != "":
		return mended
	case inUse != nil && v != inUse:
		return changed
	}
	return nothing
}

// problemOf makes one problem of an outage, whose errors differ in their ports and ids.
func problemOf(err error) string {
	if poller.IsUnavailable(err) {
		return "outage"
	}
	return err.Error()
}
