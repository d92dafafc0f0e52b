package cost

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"github.com/poller/poller/internal/queue"
)

const (
	// chunkBytes of a call's payload are billed as one request.
	chunkBytes = 64 << 10
	// sweepsPlayed leave about 0.1% of chance in a busy queue's figures.
	sweepsPlayed = 100_000
)

// A model plays the engine's rules (internal/cycle/catchup.go) on counts of
// messages. A tick is one sweep, which drains the queue, or under a max delay
// several with pauses between. Times are in seconds from the tick's start.
type model struct {
	random                            *rand.Rand
	rate, bytes                       float64 // messages a second, and of each
	size, slots, groups               float64
	fifo                              bool
	turn, trip                        float64 // for which a message holds a slot; of a request
	interval, cutoff, delay, pollWait float64

	// drainedAt is the time up to which all that was sent has been received.
	drainedAt float64
	// foundNothing says that the last poll was empty, so no pause follows it.
	foundNothing bool

	messages, batches, emptyPolls, earlyDeletes, extraChunks float64
	running, waited, longestWait                             float64
}

func newModel(w Workload, singleDeletes bool) *model {
	m := &model{
		random: rand.New(rand.NewPCG(1, 2)), //nolint:gosec // it must repeat
		rate:   w.MessagesPerDay / day.Seconds(), bytes: float64(w.MessageBytes),
		size: float64(min(w.BatchSize, queue.MaxBatch)), slots: float64(w.Concurrency), fifo: w.FIFO,
		turn: w.HandlerTime.Seconds(), trip: w.RoundTrip.Seconds(),
		interval: w.Interval.Seconds(), cutoff: w.cutoff().Seconds(), pollWait: cmp.Or(w.WaitTime, time.Second).Seconds(),
	}
	if singleDeletes {
		m.turn += m.trip
	}
	if w.FIFO && w.Groups > 0 {
		m.groups = float64(w.Groups)
		m.slots = min(m.slots, m.groups)
	}
	// A rate limit sets the pace as one slot would. No run waits out a spacing of a tick or more.
	if spacing := w.Spacing.Seconds(); m.turn/m.slots < spacing && spacing < m.interval {
		m.slots, m.turn = 1, spacing
	}
	if 0 < w.MaxDelay && w.MaxDelay < w.Interval {
		m.delay, m.pollWait = w.MaxDelay.Seconds(), cmp.Or(w.WaitTime, 20*time.Second).Seconds()
	}
	return m
}

// load is the share of the time that the slots are busy.
func (m *model) load() float64 { return m.rate * m.turn / m.slots }

// fallsBehind reports whether a run is too short for an interval's messages.
func (m *model) fallsBehind() bool { return m.load()*m.interval >= m.cutoff }

// play returns how many ticks it played, which is a fraction if one has too many sweeps.
func (m *model) play() (ticks float64) {
	if m.fallsBehind() { // so bill the time that the messages would need
		m.take(m.rate*m.interval, 0, 0)
		m.running = m.load() * m.interval
		return 1
	}
	m.drainedAt = m.load()*m.interval - m.interval
	if m.delay > 0 {
		m.drainedAt = m.cutoff - m.interval
	}
	for sweeps := 0; sweeps < sweepsPlayed; ticks++ {
		for began, pause := 0.0, 0.0; ; began = m.drainedAt + pause {
			done := m.sweep(began)
			if sweeps++; !m.staysOn() || done >= m.cutoff {
				m.running += done
				break
			}
			if sweeps > 2*sweepsPlayed {
				m.running += done
				return ticks + done/m.interval
			}
			pause = m.pause(m.drainedAt-began, pause)
		}
		m.drainedAt -= m.interval
	}
	return ticks
}

// staysOn reports whether the next tick would come too late for the max delay, and there is time to poll.
func (m *model) staysOn() bool {
	return m.delay > 0 && m.drainedAt+0.9*m.delay < m.interval && m.cutoff-m.drainedAt >= 1
}

// pause is how long messages gather, after a sweep that took so long and the pause before it.
func (m *model) pause(took, last float64) float64 {
	if m.foundNothing {
		return 0
	}
	busy := 0.0
	if last > 0 {
		busy = took / last
	}
	untilLastSweep := (m.cutoff - m.drainedAt - 1.5) / (1 + busy)
	return min(0.95*m.delay/(1+min(busy, 3)), max(untilLastSweep, 1))
}

// sweep drains the queue, and returns when its last delete is answered.
func (m *model) sweep(began float64) (done float64) {
	m.foundNothing = false
	gathered := began - m.drainedAt
	waiting := m.arrivals(gathered)
	// The last receive is made while the slots still have work.
	receiving := m.trip + max(m.workTime(waiting)-2*m.turn, 0)/(1-m.load())
	if began+receiving > m.cutoff && m.load() > 0.1 { // the newest messages are left to the next run
		n := m.size * math.Floor((m.cutoff-began)/m.turn*m.slots/m.size)
		m.drainedAt = min(m.drainedAt+n/m.rate, m.cutoff)
		m.take(n, gathered, m.cutoff-m.drainedAt)
		return m.cutoff
	}
	fresh := m.arrivals(receiving)
	n := waiting + fresh
	m.take(n, gathered, 0)
	m.drainedAt, done = began+receiving, began+m.trip
	if n > 0 {
		done += m.workTime(n) + m.trip
	}
	if m.fifo && n > 0 && fresh < 20+2*min(m.groups, 20) {
		if polling := m.recheckGroups(n); m.delay == 0 {
			m.drainedAt = done + polling
			return m.awaitMessage(m.drainedAt)
		}
	}
	if short := math.Mod(n, m.size) > 0; short && (fresh > 0 || m.delay > 0) {
		return done
	}
	return m.awaitMessage(done)
}

// recheckGroups counts the small batches at the end of a FIFO sweep of n messages,
// when too few are fresh to show that the locked groups have no more. It returns
// how long their polls wait. Unlike the rest, its figures are fitted to measurements.
func (m *model) recheckGroups(n float64) (polling float64) {
	batches := min(math.Floor(n/m.size), 2)
	if m.groups > 0 {
		batches = min(math.Floor(n/m.size), m.groups-1, 5)
		m.earlyDeletes += batches / 2
	}
	m.batches += batches
	if m.delay == 0 {
		m.emptyPolls++
	}
	return min(batches/m.rate, 1)
}

// awaitMessage makes one more poll, as nothing has shown that the queue is drained.
func (m *model) awaitMessage(workDone float64) (done float64) {
	wait := min(m.pollWait, max(math.Floor((m.cutoff-m.drainedAt)/2), 1))
	if next := m.random.ExpFloat64() / m.rate; next < wait {
		m.take(1, 0, 0)
		m.drainedAt += next
		return max(workDone, m.drainedAt+m.turn+m.trip)
	}
	m.emptyPolls++
	m.drainedAt += wait
	m.foundNothing = true
	return max(workDone, m.drainedAt)
}

// workTime is how long n messages keep the slots busy, or their receives take if that is longer.
func (m *model) workTime(n float64) float64 {
	batches := math.Floor(n / m.size)
	openPolls := math.Ceil(m.slots/m.size) + min(batches/32, 32)
	return max(math.Ceil(n/m.slots)*m.turn, batches*m.trip/openPolls)
}

// take counts n messages, and how long the first and the last of them waited.
func (m *model) take(n, first, last float64) {
	full, rest := math.Floor(n/m.size), math.Mod(n, m.size)
	extra := func(batch float64) float64 { return max(math.Ceil(batch*m.bytes/chunkBytes)-1, 0) }
	m.messages += n
	m.batches += math.Ceil(n / m.size)
	m.extraChunks += full*extra(m.size) + extra(rest)
	m.waited += n * (first + last) / 2
	if n > 0 {
		m.longestWait = max(m.longestWait, first)
	}
}

// arrivals draws how many messages come in so many seconds.
func (m *model) arrivals(seconds float64) (n float64) {
	mean := m.rate * seconds
	if mean > 30 { // Poisson is all but normal by now
		return max(math.Round(mean+math.Sqrt(mean)*m.random.NormFloat64()), 0)
	}
	for at := m.random.ExpFloat64(); at < mean; at += m.random.ExpFloat64() {
		n++
	}
	return n
}
