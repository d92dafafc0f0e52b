// Package sharing finds routes that cannot share a queue or a rate limit. SQS hands a
// message to only one route, so what one's filter turns away is lost to the others.
package sharing

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/poller/poller/internal/filter"
	"github.com/poller/poller/internal/settings"
)

// A Route is the settings that decide which messages a route takes.
type Route struct {
	Name              string
	Queue             settings.QueueRef
	Filter, Unmatched string
	UnwrapSNS         bool
}

// Check returns an error if r and one of the others would take different messages
// from one queue. The region is the SQS client's, or blank if that is unknown.
func (r Route) Check(others []Route, region string) error {
	for _, other := range others {
		if !r.Queue.MayBe(other.Queue, region) {
			continue
		}
		if cause := difference(other, r); cause != "" {
			return refusal(other, r, cause)
		}
	}
	return nil
}

// difference says why two routes take different messages, or is blank.
func difference(a, b Route) string {
	switch {
	case a.Filter == "" && b.Filter == "":
		return ""
	case a.Filter == "":
		return fmt.Sprintf("only %q has a filter", b.Name)
	case b.Filter == "":
		return fmt.Sprintf("only %q has a filter", a.Name)
	case !filter.Same(a.Filter, b.Filter):
		return "their filters differ"
	case a.UnwrapSNS != b.UnwrapSNS:
		return "only one unwraps SNS notifications before its filter"
	}
	return ""
}

func refusal(a, b Route, cause string) error {
	taker, loser := a, b
	if a.Filter == "" {
		taker, loser = b, a
	}
	text := fmt.Sprintf("routes %q and %q share the queue %s, and %s, so %q would %s messages that %q wants: "+
		"SQS hands each message to only one route. Make them one route, or give each its own queue, fed by SNS or EventBridge",
		a.Name, b.Name, a.Queue.Name, cause, taker.Name, cmp.Or(taker.Unmatched, "turn away"), loser.Name)
	if a.Queue.Region != b.Queue.Region || a.Queue.Account != b.Queue.Account {
		text += "; if they are two queues, give both by ARN"
	}
	return errors.New(text)
}
