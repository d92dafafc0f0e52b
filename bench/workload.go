package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

const (
	latency   = 10 * time.Millisecond
	bodyBytes = 256
	slowShare = 20 // one message in this many is slow
)

// A workload is a backlog and its handler. Messages are numbered from 0, and on
// FIFO are dealt to the groups in turn.
type workload struct {
	name, title string
	messages    int
	bytes       int // of each body; bodyBytes if 0
	groups      int // 0 for a standard queue
	slots       int
	// handlerTime is 0 for a handler that is in the consumer's process, and instant.
	handlerTime, slowTime time.Duration
	// callLimited keeps FIFO's limit of 300 calls a second for each action.
	callLimited bool

	// loops is how many receive loops fill the slots, with few polls in vain.
	loops int
	// The poller's targets.
	minUtilisation, maxRequests float64
}

var workloads = []workload{
	{
		name: "steady", title: "Steady", messages: 5000, handlerTime: 50 * time.Millisecond, slots: 50,
		loops: 10, minUtilisation: 0.95, maxRequests: 0.205,
	},
	{
		name: "longtail", title: "Long tail", messages: 6000, handlerTime: 20 * time.Millisecond, slowTime: 400 * time.Millisecond, slots: 50,
		loops: 35, minUtilisation: 0.90, maxRequests: 0.205,
	},
	{
		name: "fifo-wide", title: "FIFO wide", messages: 3000, handlerTime: 50 * time.Millisecond, groups: 100, slots: 30,
		loops: 35, minUtilisation: 0.95, maxRequests: 0.21,
	},
	{
		name: "fifo-narrow", title: "FIFO narrow", messages: 800, handlerTime: 20 * time.Millisecond, groups: 4, slots: 50,
		loops: 8, minUtilisation: 0.90, maxRequests: 0.22,
	},
}

func (w workload) String() string {
	text := fmt.Sprintf("%s: %d × %v", w.title, w.messages, w.handlerTime)
	if w.slowTime > 0 {
		text += fmt.Sprintf(", one in %d %v", slowShare, w.slowTime)
	}
	if w.groups > 0 {
		text += fmt.Sprintf(", %d groups", w.groups)
	}
	return fmt.Sprintf("%s, %d slots", text, w.slots)
}

func (w workload) scaled(by float64) workload {
	w.messages = max(int(float64(w.messages)*by), 1)
	return w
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
	for i, n := range rand.New(rand.NewPCG(1, 1)).Perm(w.messages) {
		times[n] = w.handlerTime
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
