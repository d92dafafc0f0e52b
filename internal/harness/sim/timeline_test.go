package sim

import (
	"fmt"
	"slices"
	"strings"
)

func (m *message) String() string {
	if m.queue.FIFO {
		return fmt.Sprintf("%s#%d/%s", m.queue.source.Name(), m.number, m.group)
	}
	return fmt.Sprintf("%s#%d", m.queue.source.Name(), m.number)
}

func (r *route) String() string { return fmt.Sprintf("run %d on %s", r.number, r.queue.source.Name()) }

func (h *history) timeline() string {
	lines := h.lines()
	return strings.Join(lines[:min(len(lines), *timelineLines)], "")
}

// lines tell the history: one for each run, request and attempt.
func (h *history) lines() []string {
	type line struct {
		moment
		text string
	}
	var lines []line
	add := func(m moment, format string, args ...any) {
		lines = append(lines, line{m, fmt.Sprintf(format, args...)})
	}
	for _, run := range h.runs {
		add(run.start, "run %d starts", run.number)
		if run.killed {
			add(run.process.died, "run %d is killed", run.number)
		}
		for _, r := range run.routes {
			report := r.report
			report.LateKeys = nil // it would print as an address
			add(run.end, "%v returns %+v %+v", r, report, r.report.LateKeys)
			for _, q := range r.requests {
				add(q.start, "%v: %v", r, q)
			}
			for _, c := range r.calls {
				for _, a := range c.attempts {
					add(a.start, "%v: handles %v until %v %s", r, a.delivery.message, a.end.at, a.outcome)
				}
			}
		}
	}
	slices.SortStableFunc(lines, func(a, b line) int { return a.order - b.order })
	texts := make([]string, len(lines))
	for i, l := range lines {
		texts[i] = fmt.Sprintf("%10v %s\n", l.at, l.text)
	}
	return texts
}

func (q *request) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s until %v", q.kind, q.end.at)
	if q.kind == receives {
		fmt.Fprintf(&text, " of %d", q.call.Max)
	}
	if q.fault != "" {
		fmt.Fprintf(&text, " (%s)", q.fault)
	}
	for i, d := range q.deliveries {
		fmt.Fprintf(&text, " #%d", d.number)
		result := entry{request: q, index: i}.result()
		if q.kind == changes {
			fmt.Fprintf(&text, "=%v", result.Visibility)
		}
		if result.Code != "" {
			fmt.Fprintf(&text, "(%s)", result.Code)
		}
	}
	return text.String()
}
