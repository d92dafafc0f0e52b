package gate

import "time"

const (
	// A call is slow if it takes longer than slowCall, and so is a key whose calls usually do.
	slowCall = time.Second
	// untimedTurn stands in for the time between a key's starts, until a call of it has ended.
	untimedTurn = 250 * time.Millisecond
)

// A Key is one tenant's gate, and its use of the route's slots.
type Key struct {
	*Gate
	Name string

	callTime time.Duration // the usual one, however its calls end; 0 until one has
	// record holds its failures since it last passed. It is a suspect if other keys pass meanwhile.
	record record
	// askedAt is when its rate limit was last looked up.
	askedAt time.Time
}

// Running counts its calls under way.
func (k *Key) Running() int { return k.running }

// LastStart is when its last call started.
func (k *Key) LastStart() time.Time { return k.last.started }

// CallTime is how long a call of it usually takes, or 0 if none has ended.
func (k *Key) CallTime() time.Duration { return k.callTime }

// PaceKnown reports whether its pace is clear already: from its rate, its slowness or an outage.
func (k *Key) PaceKnown(now time.Time) bool { return k.limit.gap > 0 || k.slow() || k.Down(now) }

func (k *Key) slow() bool { return k.callTime > slowCall }

// atItsPace reports whether a call that starts now goes as fast as the key has learnt that it may.
func (k *Key) atItsPace(now time.Time) bool {
	rate := k.Learned()
	return rate > 0 && now.Sub(k.LastStart()).Seconds() < 2/rate
}

func (k *Key) timed(took time.Duration) {
	if k.callTime == 0 {
		k.callTime = took
	}
	k.callTime = max(k.callTime+(took-k.callTime)/4, time.Microsecond)
}

// ordinary reports whether nothing is lost by forgetting the key.
func (k *Key) ordinary(now time.Time) bool {
	return k.record.failures == 0 && k.Learned() == 0 && !k.slow() && !k.StartAt(1).After(now)
}

// A Ration is how many of a key's lanes are worth holding. The rest wait hidden.
// A lane is one message, or one FIFO group's part of a receive.
type Ration struct {
	// Turn is the time from one of its starts to the next.
	Turn time.Duration
	// Most is what it starts in a few seconds. Once only Low are left, Batch more are worth fetching.
	Most, Low, Batch int
}

func newRation(turn time.Duration, slots int) Ration {
	const fetchTime, holdTime, batchTime = 200 * time.Millisecond, 5 * time.Second, 15 * time.Second
	turn = max(turn, time.Millisecond)
	r := Ration{Turn: turn, Low: int(fetchTime / turn), Batch: min(max(int(batchTime/turn), 1), 10)}
	r.Most = min(max(int(holdTime/turn), r.Low+r.Batch+slots), 1000+slots)
	return r
}

// respace takes a rate that may have changed, and when the last call started.
func (l *limit) respace(spacing time.Duration, lastStart time.Time) {
	if spacing != l.cfg.Spacing {
		l.cfg.Spacing, l.gap = spacing, 0
		l.share(1)
		l.next = lastStart.Add(l.gap)
	}
}
