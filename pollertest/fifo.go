package pollertest

import (
	"strings"
	"time"
)

const (
	fifoCallsPerSecond = 300
	// dedupInterval is how long deduplication ids and attempt ids are remembered.
	dedupInterval = 5 * time.Minute
)

// callWindow is a ring of the times of an action's latest accepted calls.
type callWindow struct {
	times  [fifoCallsPerSecond]time.Time
	oldest int
}

// throttles counts a call against the queue's rate, and says if it is over.
func (q *Queue) throttles(action string) bool {
	if !q.fifo || q.settings.highThroughput() || !strings.Contains(action, "Message") {
		return false
	}
	w := q.rates[action]
	if w == nil {
		w = &callWindow{}
		q.rates[action] = w
	}
	if q.server.now.Before(w.times[w.oldest].Add(time.Second)) {
		return true
	}
	w.times[w.oldest] = q.server.now
	w.oldest = (w.oldest + 1) % len(w.times)
	return false
}

// attempt is a receive that its ReceiveRequestAttemptId can replay, until one
// of its messages is deleted, changed or visible again.
type attempt struct {
	id       string
	at       time.Time
	messages []*message
}

func (q *Queue) rememberAttempt(a *attempt) {
	q.attempts[a.id] = a
	for _, m := range a.messages {
		m.attempt = a
	}
}

func (q *Queue) forgetAttempt(m *message) {
	a := m.attempt
	if a == nil {
		return
	}
	for _, sibling := range a.messages {
		sibling.attempt = nil
	}
	if q.attempts[a.id] == a {
		delete(q.attempts, a.id)
	}
}

// replay repeats an earlier receive, if it can, and restarts its timeouts.
func (q *Queue) replay(p *poll) bool {
	a := q.attempts[p.AttemptID]
	if a == nil || q.server.now.Sub(a.at) >= dedupInterval {
		return false
	}
	for _, m := range a.messages {
		q.hide(m, &q.inFlight, p.visibility)
		q.deliver(p, m)
	}
	q.rememberAttempt(a)
	p.Replayed = true
	return true
}

// dedupWindow remembers recent sends, even once their messages are deleted.
type dedupWindow struct {
	sends map[dedupKey]receipt
	order []dedupKey // oldest first
}

type dedupKey struct{ group, id string }

func (w *dedupWindow) find(key dedupKey, now time.Time) (receipt, bool) {
	for len(w.order) > 0 && now.Sub(w.sends[w.order[0]].at) >= dedupInterval {
		delete(w.sends, w.order[0])
		w.order = w.order[1:]
	}
	first, ok := w.sends[key]
	return first, ok
}

func (w *dedupWindow) add(key dedupKey, first receipt) {
	if w.sends == nil {
		w.sends = map[dedupKey]receipt{}
	}
	w.sends[key] = first
	w.order = append(w.order, key)
}
