package cycle

import (
	"maps"
	"slices"
	"time"
)

// A stage is how near a kept lane is to its turn, on a route with keys.
type stage int

const (
	resting stage = iota // until it is due
	queued               // in its key's backlog
	called               // to be resumed, or released
)

// A backlog is one key's lanes on the shelf. Those that are queued wait in its lines,
// oldest first: the untried, those that have failed, and those whose bodies had no room.
type backlog struct {
	key                       string
	untried, retries, handles line
	messages, bodies          int
	called                    int // lanes
	// releasedUntil holds back the next release, so that a poll can first find the lanes of the last one.
	releasedUntil time.Time
	// turn orders the keys: the one served longest ago has the lowest, and goes first.
	turn int
}

func (b *backlog) lineFor(k *keptLane) *line {
	switch {
	case k.handlesOnly:
		return &b.handles
	case k.cause != "":
		return &b.retries
	}
	return &b.untried
}

// count adds a lane to the totals if sign is 1, and subtracts it if sign is -1.
func (b *backlog) count(k *keptLane, sign int) {
	b.messages, b.bodies = b.messages+sign*len(k.handles), b.bodies+sign*len(k.raws)
	if k.stage == called {
		b.called += sign
	}
}

// oldest is the line whose first lane has waited longest, retries aside. It is nil if none waits.
func (b *backlog) oldest() *line {
	switch body, handle := b.untried.first(), b.handles.first(); {
	case handle != nil && (body == nil || handle.dueAt.Before(body.dueAt)):
		return &b.handles
	case body != nil:
		return &b.untried
	}
	return nil
}

// waitsAheadOf reports whether an untried lane arrived before the given time.
func (b *backlog) waitsAheadOf(arrived time.Time) bool {
	from := b.oldest()
	return from != nil && from.first().cause == "" && from.first().dueAt.Before(arrived)
}

func (b *backlog) awaitReleased(until time.Time) { b.releasedUntil = until }

func (b *backlog) takeTurn(turn int) { b.turn = turn }

// backlogs are a shelf's, by key.
type backlogs struct {
	byKey   map[string]*backlog
	turns   int
	stirred []*backlog // have had a lane queued
}

// of returns a key's backlog. One that is not on the shelf is empty.
func (bs *backlogs) of(key string) *backlog {
	if b := bs.byKey[key]; b != nil {
		return b
	}
	return &backlog{key: key}
}

func (bs *backlogs) open(key string) *backlog {
	b := bs.of(key)
	if bs.byKey[key] == nil {
		bs.byKey[key] = b
		bs.served(b)
	}
	return b
}

func (bs *backlogs) served(b *backlog) {
	bs.turns++
	b.takeTurn(bs.turns)
}

func (bs *backlogs) stir(b *backlog) {
	if n := len(bs.stirred); n == 0 || bs.stirred[n-1] != b {
		bs.stirred = append(bs.stirred, b)
	}
}

func (bs *backlogs) takeStirred() (stirred []*backlog) {
	stirred, bs.stirred = bs.stirred, nil
	return stirred
}

// inTurn drops the empty ones, and returns the others.
func (bs *backlogs) inTurn() []*backlog {
	maps.DeleteFunc(bs.byKey, func(_ string, b *backlog) bool { return b.messages == 0 })
	return slices.SortedFunc(maps.Values(bs.byKey), func(a, b *backlog) int { return a.turn - b.turn })
}
