package queue

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// FailureAttribute is the String attribute that holds a dead letter's [Failure].
const FailureAttribute = "PollerFailure"

// A Failure says why a message was rejected. Dead letters keep it as JSON, so
// its keys are a stored format.
type Failure struct {
	// Error is the cause as the log has it.
	Error string `json:"error"`
	// Source is the ARN of the queue that the message was in, and MessageID its id there.
	Source    string    `json:"source"`
	MessageID string    `json:"messageId"`
	Time      time.Time `json:"time"`
}

// FailureOf reads a dead letter's failure. Any sender can set the attribute, so
// its text is no more to be trusted than the body.
func FailureOf(attributes map[string]types.MessageAttributeValue) (Failure, bool) {
	var f Failure
	if json.Unmarshal([]byte(aws.ToString(attributes[FailureAttribute].StringValue)), &f) != nil {
		return Failure{}, false
	}
	return f, f != Failure{}
}

// noncharacters are all that JSON leaves as it is and SQS refuses.
var noncharacters = strings.NewReplacer("\ufffe", `\ufffe`, "\uffff", `\uffff`)

func (f Failure) encode() string {
	f.Time = f.Time.UTC().Truncate(time.Millisecond)
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // people read it in the console
	_ = encoder.Encode(f)        // fails only past the year 9999
	return noncharacters.Replace(strings.TrimSpace(text.String()))
}

// Rejected is a received message and why it is rejected.
type Rejected struct {
	Message *types.Message
	Failure Failure
}

// Reject sends copies of the messages to the named dead-letter queue, in as few
// calls as SQS's limits allow, and returns each copy's id or error. A copy has
// its failure as an attribute if there is room, and else goes without.
func (q *Queue) Reject(ctx context.Context, deadLetter string, rejected []Rejected) (ids []string, errs []error) {
	copies := make([]Outgoing, len(rejected))
	for i, r := range rejected {
		copies[i] = q.copyOf(r)
	}
	for len(copies) > 0 {
		n := fitInOneCall(copies)
		for _, sent := range q.sendCopies(ctx, deadLetter, copies[:n]) {
			ids, errs = append(ids, sent.ID), append(errs, sent.Err)
		}
		copies = copies[n:]
	}
	return ids, errs
}

func (q *Queue) copyOf(r Rejected) Outgoing {
	m := r.Message
	bare := Outgoing{
		Body: aws.ToString(m.Body), Attributes: m.MessageAttributes,
		Group: m.Attributes["MessageGroupId"], Trace: m.Attributes[TraceHeader],
	}.Without(FailureAttribute) // an earlier failure would mislead
	if q.FIFO() {
		// Under the sender's own id, SQS could take this for a repeat and drop it.
		bare.DeduplicationID = aws.ToString(m.MessageId)
	}
	if explained, fits := bare.With(FailureAttribute, "String", r.Failure.encode(), MaxMessageBytes); fits {
		return explained
	}
	return bare
}

// fitInOneCall counts the first messages that do. The very first always does.
func fitInOneCall(messages []Outgoing) int {
	size := 0
	for i, m := range messages {
		if size += m.Size(); i == MaxBatch || i > 0 && size > MaxMessageBytes {
			return i
		}
	}
	return len(messages)
}

// sendCopies learns of the dead-letter queue's own size limit by being refused.
// Asking for it would take one more permission.
func (q *Queue) sendCopies(ctx context.Context, deadLetter string, copies []Outgoing) []Sent {
	// A dead-letter queue is in its source's account and region.
	results, err := q.sendTo(ctx, deadLetter, strings.TrimSuffix(q.URL, q.Name)+deadLetter, copies)
	if err != nil {
		results = slices.Repeat([]Sent{{Err: err}}, len(copies))
	}
	for i, c := range copies {
		_, explained := c.Attributes[FailureAttribute]
		switch {
		case !RefusedContent(results[i].Err):
		case err != nil && len(copies) > 1: // another copy may have spoiled the call
			results[i] = q.sendCopies(ctx, deadLetter, []Outgoing{c})[0]
		case explained:
			results[i] = q.sendCopies(ctx, deadLetter, []Outgoing{c.Without(FailureAttribute)})[0]
		default:
			results[i].Err = fmt.Errorf("%w; the message has %d bytes, which may be over that queue's MaximumMessageSize", results[i].Err, c.Size())
		}
	}
	return results
}

// SourceOf returns the ARN of the queue that a dead letter came from, or "". It
// takes SQS's word before that of the message's [Failure].
func SourceOf(m *types.Message) string {
	if arn := m.Attributes[string(types.MessageSystemAttributeNameDeadLetterQueueSourceArn)]; arn != "" {
		return arn
	}
	failure, _ := FailureOf(m.MessageAttributes)
	return failure.Source
}
