package sim

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// tickTime is how long a scheduled run may handle messages.
const tickTime = 54 * sec

// followSchedule runs a process and its replacements, and returns the last.
func (w *world) followSchedule(place int, spec processSpec) *process {
	end := w.deliveredBy()
	p, born := w.start(place, spec), time.Duration(0)
	for now := born; now < end && !w.delivered(); now = w.skipIdleTicks(p, end) {
		if w.Schedule.Lives > 0 && now-born >= w.Schedule.Lives {
			p, born = w.start(place, spec), now
		}
		if spec.Serves {
			w.run(p, runSpec{Deadline: cmp.Or(w.Schedule.Lives, end), untilDelivered: true})
			continue
		}
		w.run(p, runSpec{Deadline: tickTime})
		w.sleep(now+w.Schedule.Every-time.Since(w.epoch), p.name+" wakes")
	}
	return p
}

// skipIdleTicks returns the time of the next tick. Once only SQS can bring a message
// back, that is the first tick with something to receive: hours of idle ones are slow to play.
func (w *world) skipIdleTicks(p *process, end time.Duration) time.Duration {
	if now := time.Since(w.epoch); w.Schedule.Lives > 0 && now > w.workedBy()+longestReturn && !w.delivered() {
		next := end
		for _, m := range w.queues[0].source.Messages() {
			next = min(next, max(m.VisibleAt.Sub(w.epoch), now))
		}
		w.sleep((next - now).Truncate(w.Schedule.Every), p.name+" wakes")
	}
	return time.Since(w.epoch)
}

func (w *world) stopOnceDelivered(ctx context.Context, p *process, stop *time.Timer) {
	for !w.delivered() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(10 * sec):
			w.turns.Await(p.name + " is looked at")
		}
	}
	stop.Reset(0)
}

// delivered says that all has been sent, and that no healthy message is left.
func (w *world) delivered() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	q := w.queues[0]
	return len(q.messages) == q.count() && !slices.ContainsFunc(q.messages, func(m *message) bool { return m.healthy() && m.gone() == forever })
}

// gone is when the message left its queue, or forever.
func (m *message) gone() time.Duration { return min(m.deleted.at, m.redriven.at, m.expired.at) }

// count is how many messages the queue is sent.
func (q queueSpec) count() (n int) {
	for _, b := range q.Bursts {
		n += b.Count
	}
	return n
}
