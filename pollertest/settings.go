package pollertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	arnPrefix     = "arn:aws:sqs:" + region + ":" + account + ":"
	maxVisibility = 12 * time.Hour
	maxWait       = 20 * time.Second
	maxDelay      = 15 * time.Minute
	maxRetention  = 14 * 24 * time.Hour
	maxInFlight   = 120_000
)

// settings holds the queue attributes that can be set.
type settings struct {
	visibility, delay, retention, wait time.Duration

	maxSize      int
	deadLetter   *Queue
	maxReceives  int
	contentDedup bool
	dedupScope   string
	throughput   string
	inert        map[string]string // kept and reported, to no effect
}

var inertAttributes = []string{"Policy", "RedriveAllowPolicy", "KmsMasterKeyId", "KmsDataKeyReusePeriodSeconds", "SqsManagedSseEnabled"}

func defaultSettings() settings {
	return settings{
		visibility: 30 * time.Second, retention: 4 * 24 * time.Hour, maxSize: maxMessageSize,
		dedupScope: "queue", throughput: "perQueue", inert: map[string]string{},
	}
}

func (s *settings) highThroughput() bool { return s.throughput == "perMessageGroupId" }

// changedSettings returns the queue's settings with the attributes applied.
func (q *Queue) changedSettings(attributes map[string]string) (settings, *refusal) {
	s := q.settings
	s.inert = maps.Clone(s.inert)
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if refused := q.set(&s, name, attributes[name]); refused != nil {
			return s, refused
		}
	}
	if s.highThroughput() && s.dedupScope != "messageGroup" {
		return s, refuse("InvalidAttributeValue", "FifoThroughputLimit perMessageGroupId needs DeduplicationScope messageGroup.")
	}
	return s, nil
}

func (q *Queue) set(s *settings, name, value string) *refusal {
	between := func(low, high int) (int, *refusal) {
		n, err := strconv.Atoi(value)
		if err != nil || n < low || n > high {
			return 0, refuse("InvalidAttributeValue", "Invalid value for the parameter %s: must be a whole number from %d to %d.", name, low, high)
		}
		return n, nil
	}
	duration := func(low, high time.Duration) (time.Duration, *refusal) {
		n, refused := between(int(low.Seconds()), int(high.Seconds()))
		return time.Duration(n) * time.Second, refused
	}
	oneOf := func(a, b string) *refusal {
		if value != a && value != b {
			return refuse("InvalidAttributeValue", "Invalid value for the parameter %s: must be %s or %s.", name, a, b)
		}
		return nil
	}
	var refused *refusal
	switch {
	case name == "VisibilityTimeout":
		s.visibility, refused = duration(0, maxVisibility)
	case name == "DelaySeconds":
		s.delay, refused = duration(0, maxDelay)
	case name == "MessageRetentionPeriod":
		s.retention, refused = duration(time.Minute, maxRetention)
	case name == "ReceiveMessageWaitTimeSeconds":
		s.wait, refused = duration(0, maxWait)
	case name == "MaximumMessageSize":
		s.maxSize, refused = between(1024, maxMessageSize)
	case name == "RedrivePolicy":
		s.deadLetter, s.maxReceives, refused = q.parseRedrivePolicy(value)
	case name == "ContentBasedDeduplication" && q.fifo:
		s.contentDedup, refused = value == "true", oneOf("true", "false")
	case name == "DeduplicationScope" && q.fifo:
		s.dedupScope, refused = value, oneOf("queue", "messageGroup")
	case name == "FifoThroughputLimit" && q.fifo:
		s.throughput, refused = value, oneOf("perQueue", "perMessageGroupId")
	case slices.Contains(inertAttributes, name):
		s.inert[name] = value
	default:
		refused = unknownAttribute(name)
	}
	return refused
}

func unknownAttribute(name string) *refusal {
	return refuse("InvalidAttributeName", "Unknown Attribute %s.", name)
}

func redrivePolicy(target *Queue, maxReceives int) string {
	arn := ""
	if target != nil {
		arn = target.ARN()
	}
	return fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":%d}`, arn, maxReceives)
}

func (q *Queue) parseRedrivePolicy(text string) (*Queue, int, *refusal) {
	if text == "" {
		return nil, 0, nil
	}
	var policy struct {
		ARN   string      `json:"deadLetterTargetArn"`
		Count json.Number `json:"maxReceiveCount"` // AWS takes it with or without quotes
	}
	err := json.Unmarshal([]byte(text), &policy)
	count, badCount := strconv.Atoi(policy.Count.String())
	name, ours := strings.CutPrefix(policy.ARN, arnPrefix)
	target := q.server.queues[name]
	var reason string
	switch {
	case cmp.Or(err, badCount) != nil || count < 1 || count > 1000:
		reason = "Must be JSON with a maxReceiveCount from 1 to 1000"
	case !ours || target == nil:
		reason = "Dead letter target does not exist"
	case target.fifo != q.fifo || target == q:
		reason = "The dead-letter queue must be another queue of the same type"
	default:
		return target, count, nil
	}
	return nil, 0, invalidParameter("RedrivePolicy", text, reason)
}

// attributes returns all that GetQueueAttributes reports for these settings.
func (q *Queue) attributes(s settings) map[string]string {
	wholeSeconds := func(d time.Duration) string { return strconv.Itoa(int(d.Seconds())) }
	depth := q.depths.shown(q.depth())
	all := map[string]string{
		"QueueArn":                              q.ARN(),
		"VisibilityTimeout":                     wholeSeconds(s.visibility),
		"DelaySeconds":                          wholeSeconds(s.delay),
		"MessageRetentionPeriod":                wholeSeconds(s.retention),
		"ReceiveMessageWaitTimeSeconds":         wholeSeconds(s.wait),
		"MaximumMessageSize":                    strconv.Itoa(s.maxSize),
		"ApproximateNumberOfMessages":           strconv.Itoa(depth.visible),
		"ApproximateNumberOfMessagesNotVisible": strconv.Itoa(depth.inFlight),
		"ApproximateNumberOfMessagesDelayed":    strconv.Itoa(depth.delayed),
	}
	maps.Copy(all, s.inert)
	if s.deadLetter != nil {
		all["RedrivePolicy"] = redrivePolicy(s.deadLetter, s.maxReceives)
	}
	if q.fifo {
		all["FifoQueue"] = "true"
		all["ContentBasedDeduplication"] = strconv.FormatBool(s.contentDedup)
		all["DeduplicationScope"] = s.dedupScope
		all["FifoThroughputLimit"] = s.throughput
	}
	return all
}
