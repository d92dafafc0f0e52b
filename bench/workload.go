package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

const (
	latency   = 10 * time.Millisecond
	day       = 24 * time.Hour
	bodyBytes = 256
	slowShare = 20 // one message in this many is slow
)

// A workload is messages and their handler. Messages are numbered from 0, and on
// FIFO are dealt to the groups in turn.
type workload struct {
	suite, name, title string
	messages           int // waiting at the start, unless they arrive
	bytes              int // of each body; bodyBytes if 0
	groups             int // 0 for a standard queue
	slots              int
	// handlerTime is 0 for a handler that is in the consumer's process, and instant.
	handlerTime, slowTime time.Duration
	extraLatency          time.Duration // beyond the usual
	// sigma makes handlerTime the median of a log-normal distribution.
	sigma float64
	// perDay is the rate of live traffic, and 0 for a backlog.
	perDay int
	// callLimited keeps FIFO's limit of 300 calls a second for each action.
	callLimited bool

	// The poller's targets.
	minUtilisation, maxRequests float64
}

// groupForEach is more groups than any workload has messages.
const groupForEach = math.MaxInt32

var workloads = []workload{
	{
		suite: "peers", name: "steady", title: "Steady", messages: 5000, handlerTime: 50 * time.Millisecond, slots: 50,
		minUtilisation: 0.95, maxRequests: 0.205,
	},
	{
		suite: "peers", name: "longtail", title: "Long tail", messages: 6000, handlerTime: 20 * time.Millisecond, slowTime: 400 * time.Millisecond, slots: 50,
		minUtilisation: 0.90, maxRequests: 0.205,
	},
	{
		suite: "peers", name: "fifo-wide", title: "FIFO wide", messages: 3000, handlerTime: 50 * time.Millisecond, groups: 100, slots: 30,
		minUtilisation: 0.95, maxRequests: 0.21,
	},
	{
		suite: "peers", name: "fifo-narrow", title: "FIFO narrow", messages: 800, handlerTime: 20 * time.Millisecond, groups: 4, slots: 50,
		minUtilisation: 0.90, maxRequests: 0.22,
	},
	{
		suite: "uneven", name: "uneven", title: "Uneven", messages: 800, handlerTime: 300 * time.Millisecond, sigma: 0.5, slots: 10,
		minUtilisation: 0.90, maxRequests: 0.22,
	},
	{
		suite: "uneven", name: "uneven-fifo", title: "Uneven FIFO", messages: 800, handlerTime: 300 * time.Millisecond, sigma: 0.5, groups: groupForEach, slots: 10,
		minUtilisation: 0.90, maxRequests: 0.22,
	},
	{suite: "live", name: "live", title: "Live", perDay: 1_000_000, handlerTime: 50 * time.Millisecond, slots: 10, maxRequests: 0.21},
	{suite: "live", name: "live-fifo", title: "Live FIFO", perDay: 1_000_000, handlerTime: 50 * time.Millisecond, groups: 20, slots: 10, maxRequests: 0.23},
	{suite: "instant", name: "instant", title: "Instant handler", messages: 40000, slots: 50},
}

func (w workload) String() string {
	text := fmt.Sprintf("%s: %d × %v", w.title, w.messages, w.handlerTime)
	switch {
	case w.live():
		text = fmt.Sprintf("%s: %.1f a second × %v", w.title, w.perSecond(), w.handlerTime)
	case w.slowTime > 0:
		text += fmt.Sprintf(", one in %d %v", slowShare, w.slowTime)
	case w.sigma > 0:
		text += fmt.Sprintf(" at the median, σ %g", w.sigma)
	}
	switch {
	case w.groups == groupForEach:
		text += ", a group for each"
	case w.groups > 0:
		text += fmt.Sprintf(", %d groups", w.groups)
	}
	return fmt.Sprintf("%s, %d slots", text, w.slots)
}

func (w workload) scaled(by float64) workload {
	w.messages = max(int(float64(w.messages)*by), 1)
	return w
}

func (w workload) live() bool { return w.perDay > 0 }

func (w workload) perSecond() float64 { return float64(w.perDay) / day.Seconds() }

// arrivals is when each message of live traffic is sent: a Poisson process, the
// same in every run.
func (w workload) arrivals(span time.Duration) (offsets []time.Duration) {
	random := rand.New(rand.NewPCG(2, 2))
	for at := time.Duration(0); ; {
		if at += time.Duration(random.ExpFloat64() / w.perSecond() * float64(time.Second)); at >= span {
			return offsets
		}
		offsets = append(offsets, at)
	}
}

func (w workload) instant() bool { return w.handlerTime == 0 }

func (w workload) usableSlots() int {
	if w.groups > 0 {
		return min(w.slots, w.groups)
	}
	return w.slots
}

// handlerTimes gives each message its time, the same in every run.
func (w workload) handlerTimes() []time.Duration {
	times := make([]time.Duration, w.messages)
	random := rand.New(rand.NewPCG(1, 1))
	for i, n := range random.Perm(w.messages) {
		times[n] = time.Duration(float64(w.handlerTime) * math.Exp(w.sigma*random.NormFloat64()))
		if w.slowTime > 0 && i < w.messages/slowShare {
			times[n] = w.slowTime
		}
	}
	return times
}

const (
	bodyStart    = `{"n":"`
	numberDigits = 8
	// headBytes of a body hold its number.
	headBytes = len(bodyStart) + numberDigits
)

func body(n, size int) string {
	head := fmt.Sprintf(`%s%0*d","pad":"`, bodyStart, numberDigits, n)
	return head + strings.Repeat("x", size-len(head)-2) + `"}`
}

func numberOf(head []byte) (int, error) {
	return strconv.Atoi(strings.TrimPrefix(string(head), bodyStart))
}
