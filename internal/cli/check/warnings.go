package check

import (
	"fmt"
	"math"
	"time"

	"github.com/poller/poller/internal/settings"
)

const day = 24 * time.Hour

// Limits are the settings that bound how fast a route drains, and how it retries.
// Zero is no bound, or the default.
type Limits struct {
	Rate        settings.Rate
	Hours       settings.Hours
	MaxMessages int           // in one run
	MaxDuration time.Duration // of one run
	Interval    time.Duration // between runs

	RetryDelay, RetryFor time.Duration
}

// Warnings says what looks unwise about draining q under the limits, from now on.
func Warnings(q Queue, limits Limits, now time.Time) []string {
	warnings := []string{}
	if q.Error != "" {
		return warnings
	}
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	retention := seconds(q.RetentionSeconds)

	doubt := ""
	if q.sourcesUnknown {
		doubt = " (ignore this if it is a dead-letter queue itself: sqs:ListDeadLetterSourceQueues would tell)"
	}
	switch dead := q.DeadLetter; {
	case q.holdsDeadLetters:
	case dead == nil && q.fifo:
		warn("no dead-letter queue: a message that always fails blocks its group until it expires after %s%s", span(retention), doubt)
	case dead == nil:
		warn("no dead-letter queue: a message that always fails is retried until it expires after %s%s", span(retention), doubt)
	case dead.missing:
		warn("the dead-letter queue %s was not found, or access to it is denied: create it, change the redrive policy, or allow sqs:GetQueueUrl on it", dead.Name)
	case dead.Error == "" && !q.fifo && dead.RetentionSeconds <= q.RetentionSeconds && seconds(dead.RetentionSeconds) < 14*day:
		warn("the dead-letter queue's retention (%s) is no longer than the queue's: a message keeps its age there, and may expire soon after it arrives", span(seconds(dead.RetentionSeconds)))
	}
	warnings = append(warnings, retryWarnings(q, limits)...)
	if retention == 0 {
		return warnings
	}
	if most := limits.capacity(now, retention); most < float64(q.Waiting) {
		warn("these limits let at most %.0f messages through in the retention of %s, and %d are waiting: the rest will expire", math.Floor(most), span(retention), q.Waiting)
	}
	if pause := longestPause(limits.Hours, now) + limits.Interval; pause > retention {
		warn("a message can wait %s for the next run, and the retention is %s", span(pause), span(retention))
	}
	return warnings
}

// capacity is the most messages that can start in the period from now.
func (l Limits) capacity(now time.Time, period time.Duration) float64 {
	perSecond := math.Inf(1)
	if l.Rate.Messages > 0 {
		perSecond = float64(l.Rate.Messages) / l.Rate.Per.Seconds()
		if 0 < l.MaxDuration && l.MaxDuration < l.Interval {
			perSecond *= l.MaxDuration.Seconds() / l.Interval.Seconds()
		}
	}
	if l.MaxMessages > 0 {
		perSecond = min(perSecond, float64(l.MaxMessages)/l.Interval.Seconds())
	}
	var open time.Duration
	for at := time.Duration(0); at < period; at += time.Minute {
		if l.Hours.Open(now.Add(at)) {
			open += time.Minute
		}
	}
	if open == 0 {
		return 0
	}
	return perSecond * open.Seconds()
}

// longestPause is the longest time outside the hours in the next two days.
func longestPause(hours settings.Hours, now time.Time) time.Duration {
	var longest, pause time.Duration
	for at := time.Duration(0); at < 2*day; at += time.Minute {
		if pause += time.Minute; hours.Open(now.Add(at)) {
			pause = 0
		}
		longest = max(longest, pause)
	}
	return longest
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

// span writes a duration in its largest unit, as in 4d or 1.5h.
func span(d time.Duration) string {
	switch {
	case d >= day:
		return fmt.Sprintf("%.3gd", d.Hours()/24)
	case d >= time.Hour:
		return fmt.Sprintf("%.3gh", d.Hours())
	case d >= time.Minute:
		return fmt.Sprintf("%.3gm", d.Minutes())
	}
	return fmt.Sprintf("%.3gs", d.Seconds())
}
