package sweep

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/filter"
)

// sortAnswer holds the messages of one answer, and puts those chosen in the backlog.
func (l *loop) sortAnswer(answer []types.Message, hiddenAt time.Time) {
	if !l.queue.FIFO() {
		for i := range answer {
			if m := l.queue.message(&answer[i]); l.choose(&m, hiddenAt, &group{}) {
				l.backlog.add([]poller.Message{m})
			}
		}
		return
	}
	l.revisiting = l.revisiting || len(answer) > 0
	seen := l.result.Seen
	var names []string
	lanes := map[string][]poller.Message{}
	for i := range answer {
		m := l.queue.message(&answer[i])
		g := l.groups[m.Group]
		if g == nil {
			l.revisiting = false
			g = &group{}
			l.groups[m.Group] = g
		}
		if _, begun := lanes[m.Group]; !begun {
			names, lanes[m.Group], g.look = append(names, m.Group), nil, look{}
		}
		g.last, g.alone = i == len(answer)-1, len(names) == 1
		if l.choose(&m, hiddenAt, g) {
			lanes[m.Group] = append(lanes[m.Group], m)
		}
	}
	if len(names) == 1 && l.result.Seen == seen {
		l.groups[names[0]].idleLooks++
	}
	for _, name := range names {
		if lane := lanes[name]; len(lane) > 0 {
			l.backlog.add(lane)
			l.gatherUntil = time.Now().Add(gatherTime)
		}
	}
}

// choose holds m, counts it, and reports whether it is for Handle.
func (l *loop) choose(m *poller.Message, hiddenAt time.Time, g *group) bool {
	e, first := l.ledger.hold(m, hiddenAt)
	g.entries = append(g.entries, e)
	if m.SentAt.After(l.queue.Start) {
		g.newcomer = true
		g.blocked = g.blocked || !l.cfg.Overtake
		if first {
			l.result.Newcomers++
		}
		return false
	}
	if !first {
		if e.state == moved {
			l.delete([]*entry{e})
		}
		// Its lease was lost. What follows it must not be handled beside it.
		g.blocked = g.blocked || e.state == chosen
		return false
	}
	l.result.Seen++
	g.idleLooks = 0
	if !l.cfg.Filter.Match(filter.Message{ID: m.ID, Body: m.Body, QueueARN: m.QueueARN, Attributes: m.Attributes, System: m.Raw.Attributes}) {
		g.blocked = g.blocked || !l.cfg.Overtake
		return false
	}
	l.result.Matched++
	if g.blocked {
		l.result.Behind++
		return false
	}
	e.state = chosen
	g.chosen++
	return true
}
