package check

import (
	"cmp"
	"fmt"
	"time"

	"github.com/poller/poller/internal/retry"
	"github.com/poller/poller/internal/settings"
)

// mostReceives is the highest maxReceiveCount that SQS takes.
const mostReceives = 1000

// An Outage is the longest outage of its target that a route rides out with no
// message given up, if every receive goes to a new process.
type Outage struct {
	CoveredSeconds int `json:"coveredSeconds"`
	// LateSeconds is how long a message can stay hidden once the target is back.
	LateSeconds int `json:"lateSeconds"`
	// Advice and Command are set if more receives would help.
	Advice  string `json:"advice,omitempty"`
	Command string `json:"command,omitempty"`
}

// OutageOf returns nil for a queue that sets no limit on receives.
func OutageOf(q Queue, limits Limits) *Outage {
	if q.MaxReceiveCount == 0 {
		return nil
	}
	retention, policy := seconds(q.RetentionSeconds), limits.policy(q.MaxReceiveCount)
	now, raised := outageUnder(policy, retention), outageUnder(limits.policy(mostReceives), retention)

	period := cmp.Or(limits.RetryFor, day)
	if retention > 0 {
		period = min(period, retention-policy.Cover()) // the last try comes before a message expires
	}
	coversMore := now.CoveredSeconds < min(wholeSeconds(period), raised.CoveredSeconds)
	// A gain of less than one usual backoff is not worth a change.
	returnsSooner := seconds(now.LateSeconds-raised.LateSeconds) > retry.MaxBackoff
	if !coversMore && !returnsSooner {
		return now
	}
	now.Command = q.raiseCommand()
	if limits.RetryFor == 0 {
		now.Advice = "set POLLER_RETRY_FOR and allow sqs:SendMessage on the dead-letter queue, so that a message that always fails still gets there. Then "
	}
	now.Advice += fmt.Sprintf("raise maxReceiveCount to %d, which covers %s with a message at most %s late",
		mostReceives, span(seconds(raised.CoveredSeconds)), span(seconds(raised.LateSeconds)))
	return now
}

func outageUnder(policy retry.Policy, retention time.Duration) *Outage {
	covered, late := policy.Outage(retention)
	return &Outage{CoveredSeconds: wholeSeconds(covered), LateSeconds: wholeSeconds(late)}
}

func (o *Outage) String() string {
	if o.CoveredSeconds == 0 {
		return "covers none: one failed receive can be a message's last"
	}
	return fmt.Sprintf("covers %s; a message can then be %s late", span(seconds(o.CoveredSeconds)), span(seconds(o.LateSeconds)))
}

func (l Limits) policy(maxReceives int) retry.Policy {
	return retry.Policy{For: l.RetryFor, Delay: cmp.Or(l.RetryDelay, settings.RetryDelay.Default), Interval: l.Interval, MaxReceives: maxReceives}
}

func wholeSeconds(d time.Duration) int { return int(d.Round(time.Second).Seconds()) }
