// Package retry says for how long to hide a message that failed, so that time
// decides when it is given up, and not the count of its receives.
//
// All follows from what the message and its queue carry, so every process gets the
// same answer. One that dies makes a message late, never dead.
package retry

import (
	"cmp"
	"hash/fnv"
	"math"
	"time"

	"github.com/poller/poller/internal/queue"
)

const (
	// MaxBackoff is where the usual backoff stops doubling.
	MaxBackoff = 15 * time.Minute
	// minCover outlasts a missed tick, at a tick a minute.
	minCover = 150 * time.Second
	// With no period set, receives are spread over defaultPeriod. Nobody asked for
	// that, so a message is hidden for at most ageFactor times its age.
	defaultPeriod, ageFactor = 24 * time.Hour, 10
)

// A Policy is a route's settings and its queue's, as far as they bear on retries.
type Policy struct {
	// For is the period that the user set, and Delay the first backoff.
	For, Delay time.Duration
	// Interval is the time between runs.
	Interval time.Duration
	// MaxReceives is 0 on a queue with no dead-letter queue.
	MaxReceives int
}

// A Message is how far a message has come.
type Message struct {
	Receives int
	// Age counts from its first receive, and Left until its queue drops it; 0 if that is unknown.
	Age, Left time.Duration
}

// Backoff doubles with each attempt. Up to a fifth more, drawn from the id,
// keeps messages that failed together from returning together.
func Backoff(first time.Duration, attempt int, id string) time.Duration {
	delay := first
	for ; attempt > 1 && delay < MaxBackoff; attempt-- {
		delay *= 2
	}
	h := fnv.New32a()
	h.Write([]byte(id))
	return min(delay+delay/5/1000*time.Duration(h.Sum32()%1000), MaxBackoff)
}

// Cover is the least time for which a kept message is hidden: it outlasts a missed tick.
func (p Policy) Cover() time.Duration { return min(max(p.Interval*5/2, minCover), MaxBackoff) }

// Lead is how early a kept message is hidden again, so that a tick falls in that time.
func (p Policy) Lead() time.Duration { return min(max(p.Interval*3/2, minCover*3/5), MaxBackoff) }

// lastTry is how long before its expiry a message must be back, for a tick to find it.
func (p Policy) lastTry() time.Duration { return max(p.Cover(), p.Interval*3/2) }

// period ends early enough for a last try before the message expires.
func (p Policy) period(m Message) time.Duration {
	period := cmp.Or(p.For, defaultPeriod)
	if m.Left <= 0 {
		return period
	}
	life := m.Age + m.Left
	if p.For == 0 { // nothing will reject it, so SQS needs time to move it to the dead-letter queue
		period = min(period, life/2)
	}
	return min(period, life-p.lastTry())
}

// Spread is how long to hide a message so that its last receive comes at the
// period's end. The gaps grow geometrically, as far as SQS's 12 hours allow.
func (p Policy) Spread(m Message) time.Duration {
	period := p.period(m)
	if p.MaxReceives == 0 || m.Age >= period {
		return 0
	}
	age, gaps := max(m.Age, p.Delay), max(p.MaxReceives-m.Receives, 1)
	geometric := time.Duration(float64(age) * (math.Pow(float64(period)/float64(age), 1/float64(gaps)) - 1))
	hide := max(geometric, period-m.Age-time.Duration(gaps-1)*queue.MaxHold, 0)
	if p.For == 0 {
		hide = min(hide, ageFactor*age)
	}
	return min(hide, queue.MaxHold)
}

// Least is how long any message must stay hidden, tried or not, for the receives
// that it has left to reach the end of the period that the user set.
func (p Policy) Least(m Message) time.Duration {
	if p.For == 0 || p.MaxReceives == 0 {
		return 0
	}
	period, left := p.period(m), max(p.MaxReceives-m.Receives, 0)
	if left > 0 { // a period that no receives can reach is no reason to hold every message up
		period = min(period, time.Duration(p.MaxReceives-1)*queue.MaxHold)
	}
	return min(max(period-m.Age-time.Duration(left)*queue.MaxHold, 0), queue.MaxHold)
}

// Untried is how long to hide a message that is kept for no failure, and due after
// rest. It grows with the message's age, since each renewal is a request.
func (p Policy) Untried(m Message, rest time.Duration) time.Duration {
	return p.fit(m, rest, max(rest+minCover, min(m.Age, MaxBackoff)))
}

// Waiting is how long to hide a message whose turn should come after so long. The wait comes off
// the spread, or a whole backlog would return at once, to a process that may not outlast it.
func (p Policy) Waiting(m Message, wait time.Duration) time.Duration {
	return max(p.fit(m, 0, wait+minCover), p.Spread(m)-wait)
}

// fit holds a timeout to the message's retention, to SQS's limit and to the period.
func (p Policy) fit(m Message, rest, hide time.Duration) time.Duration {
	if m.Left > 0 {
		hide = min(hide, max(m.Left-p.Cover(), rest))
	}
	return max(min(hide, queue.MaxHold), p.Cover(), p.Least(m))
}

// Kept is how long to hide a message that is kept in trouble, and due after rest.
func (p Policy) Kept(m Message, rest time.Duration) time.Duration {
	return max(p.Untried(m, rest), p.Spread(m))
}

// MayReturnEarly reports whether a message has a receive to spare. Its last is
// risked only where an outage is all that it has met.
func (p Policy) MayReturnEarly(m Message, outage bool) bool {
	left := p.MaxReceives - m.Receives
	covered := p.For == 0 || p.period(m)-m.Age <= time.Duration(left)*queue.MaxHold
	return p.MaxReceives == 0 || covered && (left > 1 || left == 1 && outage)
}

// Within cuts a long backoff, so that the message is back at the period's end, and before it expires.
func (p Policy) Within(m Message, backoff time.Duration) time.Duration {
	if m.Age < p.For {
		backoff = min(backoff, p.For-m.Age)
	}
	if m.Left > 0 {
		backoff = min(backoff, m.Left-p.lastTry())
	}
	return backoff
}

// Overdue reports whether the period that the user set has passed.
func (p Policy) Overdue(m Message) bool { return p.For > 0 && m.Age >= p.For }

// Expires reports whether a message could pass its retention before a try that is
// due after rest. It is asked only under a period that the user set.
func (p Policy) Expires(m Message, rest time.Duration) bool {
	return p.For > 0 && m.Left > 0 && m.Left <= rest+p.lastTry()
}

// Outage plays an outage through in which every receive goes to a new process. It
// returns how long it may last with no message given up, and how late after its end
// one can then be. A retention of 0 is none.
func (p Policy) Outage(retention time.Duration) (covered, late time.Duration) {
	for receives := 1; receives < p.MaxReceives; receives++ {
		m := Message{Receives: receives, Age: covered}
		if retention > 0 {
			m.Left = retention - covered
		}
		gap := p.Kept(m, 0)
		if retention > 0 && gap >= m.Left {
			break
		}
		covered, late = covered+gap, max(late, gap)
	}
	return covered, late
}
