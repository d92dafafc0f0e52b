package check

import (
	"fmt"
	"time"

	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/retry"
)

// safeReceiveCount leaves room for the receives that a deadline or a kill spends
// on a healthy message.
const safeReceiveCount = 5

// Retries says what the period that the user set comes to on q. It is blank
// without a period, or without a dead-letter queue.
func Retries(q Queue, retryFor time.Duration) string {
	if retryFor == 0 || q.DeadLetter == nil {
		return ""
	}
	return fmt.Sprintf("for %s; rejecting then needs sqs:SendMessage on %s", span(retryFor), q.DeadLetter.Name)
}

// retryWarnings says where the receives, the retention and the period do not fit each other.
func retryWarnings(q Queue, limits Limits) (warnings []string) {
	period, receives, retention := limits.RetryFor, q.MaxReceiveCount, seconds(q.RetentionSeconds)
	if receives == 0 {
		if period > 0 {
			return []string{"POLLER_RETRY_FOR is set, but there is nowhere to reject a message to: give the queue a dead-letter queue"}
		}
		return nil
	}
	if receives < safeReceiveCount {
		text := fmt.Sprintf("maxReceiveCount is only %d: killed runs spend receives, and can dead-letter healthy messages", receives)
		if OutageOf(q, limits).Advice == "" {
			text += fmt.Sprintf("; use %d or more", safeReceiveCount)
		}
		warnings = append(warnings, text)
	}
	if most := time.Duration(receives) * queue.MaxVisibility; period > most {
		warnings = append(warnings, fmt.Sprintf("POLLER_RETRY_FOR is %s, but maxReceiveCount %d allows at most %s: SQS hides a message for up to 12h a receive", span(period), receives, span(most)))
	}
	switch {
	case retention == 0:
	case period > retention:
		warnings = append(warnings, fmt.Sprintf("POLLER_RETRY_FOR (%s) is longer than the retention (%s), which ends the retries first: raise the queue's MessageRetentionPeriod", span(period), span(retention)))
	case period == 0 && outlasts(limits.policy(receives), retention):
		warnings = append(warnings, fmt.Sprintf("%d receives outlast the retention of %s, so a message that always fails expires and never reaches the dead-letter queue: set POLLER_RETRY_FOR", receives, span(retention)))
	}
	return warnings
}

// outlasts reports whether a message that always fails expires before its last receive.
func outlasts(p retry.Policy, retention time.Duration) bool {
	var age time.Duration
	for receives := 1; receives < p.MaxReceives && age < retention; receives++ {
		m := retry.Message{Receives: receives, Age: age, Left: retention - age}
		age += max(retry.Backoff(p.Delay, receives, ""), p.Spread(m), p.Interval)
	}
	return age >= retention
}
