package peek

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/printable"
	"github.com/poller/poller/internal/queue"
)

const (
	shownRows     = 10
	shownSamples  = 2 // of each reason
	maxSampleBody = 100
	maxSource     = 80 // a queue's name
	day           = 24 * time.Hour
)

type ageBand struct {
	under time.Duration
	name  string
}

var ageBands = [...]ageBand{
	{10 * time.Minute, "under 10 minutes"}, {time.Hour, "10 minutes to an hour"}, {6 * time.Hour, "1 to 6 hours"},
	{day, "6 hours to a day"}, {3 * day, "1 to 3 days"}, {7 * day, "3 to 7 days"}, {1<<63 - 1, "over 7 days"},
}

// A Summary sums messages up by reason, source and age, in bounded memory. It is
// not safe for concurrent use.
type Summary struct {
	// Now is what ages count to, and Retention the queue's; zero if not known.
	Now       time.Time
	Retention time.Duration

	reasons, sources tally
	ages             [len(ageBands)]int
	oldest           time.Duration
}

type sample struct{ id, body string }

// Add is a sweep's handler. It never fails.
func (s *Summary) Add(_ context.Context, messages []poller.Message) poller.Failures {
	for _, m := range messages {
		failure, _ := queue.FailureOf(m.Attributes)
		exact, general := wildcards(failure.Error)
		if r := s.reasons.add(general, exact); len(r.samples) < shownSamples {
			body := shorten(m.Body, maxSampleBody)
			if body != m.Body {
				body += "..."
			}
			r.samples = append(r.samples, sample{m.ID, body})
		}

		source := queue.SourceOf(&m.Raw)
		source = shorten(source[strings.LastIndexByte(source, ':')+1:], maxSource)
		s.sources.add(source, source)

		age := s.Now.Sub(cmp.Or(m.SentAt, s.Now))
		s.ages[slices.IndexFunc(ageBands[:], func(b ageBand) bool { return age <= b.under })]++
		s.oldest = max(s.oldest, age)
	}
	return nil
}

// String is the summary for a terminal. It is empty if there were no messages.
func (s *Summary) String() string {
	if s.reasons.total == 0 {
		return ""
	}
	var out strings.Builder
	line := func(count int, text string) { fmt.Fprintf(&out, "%8d  %s\n", count, printable.Text(text)) }
	detail := func(text string) { fmt.Fprintf(&out, "%12s%s\n", "", printable.Text(text)) }

	out.WriteString("\nReason\n")
	rows, others := s.reasons.top(shownRows)
	for _, r := range rows {
		line(r.count, cmp.Or(r.text, "none recorded"))
		for _, sample := range r.samples {
			detail(sample.id + "  " + sample.body)
		}
		detail(filterFlag(r.text))
	}
	if others > 0 {
		line(others, "other reasons")
	}

	out.WriteString("\nSource\n")
	rows, others = s.sources.top(shownRows)
	for _, r := range rows {
		line(r.count, cmp.Or(r.text, "none recorded"))
	}
	if others > 0 {
		line(others, "other sources")
	}

	out.WriteString("\nAge\n")
	for i, count := range s.ages {
		if count > 0 {
			line(count, ageBands[i].name)
		}
	}
	if s.Retention > 0 {
		detail("the oldest expires in " + roughly(s.Retention-s.oldest))
	}
	return out.String()
}

func roughly(d time.Duration) string {
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%d days", d/day)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%d hours", d/time.Hour)
	case d >= 2*time.Minute:
		return fmt.Sprintf("%d minutes", d/time.Minute)
	}
	return "under 2 minutes"
}
