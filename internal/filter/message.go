package filter

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/jsonscan"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/suggest"
)

// A Message is what a filter looks at.
type Message struct {
	ID, Body, QueueARN string
	Attributes         map[string]types.MessageAttributeValue
	System             map[string]string // SQS's own attributes
}

// The fields that hold others. All but the last are those of Lambda's record.
const (
	fieldBody       = "body"
	fieldAttributes = "messageAttributes"
	fieldSystem     = "attributes"
	fieldFailure    = "failure"
)

var (
	recordFields    = []string{fieldBody, fieldFailure, fieldAttributes, fieldSystem, "messageId", "eventSource", "eventSourceARN", "awsRegion"}
	failureFields   = []string{"error", "source", "messageId", "time"}
	attributeFields = []string{"stringValue", "binaryValue", "dataType"}
	systemNumbers   = []string{"ApproximateReceiveCount", "SentTimestamp", "ApproximateFirstReceiveTimestamp", "SequenceNumber"}
	systemStrings   = []string{"MessageGroupId", "MessageDeduplicationId", "SenderId", "AWSTraceHeader", "DeadLetterQueueSourceArn"}
)

// checkField refuses a path that no message has. Lambda takes such a pattern,
// and then deletes every message for not matching it.
func checkField(path []string) error {
	switch top, last := path[0], path[len(path)-1]; {
	case top == fieldBody:
	case top == fieldAttributes:
		if len(path) < 3 || !slices.Contains(attributeFields, last) {
			return errors.New(`name an attribute and its stringValue, binaryValue or dataType, as in {"messageAttributes": {"tenant": {"stringValue": ["a"]}}}`)
		}
	case top == fieldSystem:
		if known := slices.Concat(systemNumbers, systemStrings); len(path) != 2 || !slices.Contains(known, last) {
			return fmt.Errorf("name one of SQS's own attributes, such as %s; the sender's are under messageAttributes", suggest.Nearest(last, known))
		}
	case top == fieldFailure:
		if len(path) != 2 || !slices.Contains(failureFields, last) {
			return fmt.Errorf("name one of the failure's fields: %s", strings.Join(failureFields, ", "))
		}
	case !slices.Contains(recordFields, top):
		return fmt.Errorf(`a message has no field %q: its JSON is under "body", the reason why it failed is "failure.error", and it also has %s`,
			top, strings.Join(recordFields[2:], ", "))
	case len(path) > 1:
		return fmt.Errorf("%s is a string, and has no fields", top)
	}
	return nil
}

type bodyFormat int

const (
	textBody bodyFormat = iota
	jsonBody            // an object or a list
)

// record lays out the wanted fields of m as Lambda's event does.
func (m Message) record(ctx context.Context, wanted *field) (*node, bodyFormat) {
	record, format := &node{wanted: wanted}, textBody
	for name := range wanted.fields {
		n := record.field(name)
		switch name {
		case fieldBody:
			if n.readJSON(ctx, m.Body) {
				format = jsonBody
			} else {
				n.set(newValue(kindString, m.Body))
			}
		case fieldFailure:
			n.readJSON(ctx, aws.ToString(m.Attributes[queue.FailureAttribute].StringValue))
		case fieldAttributes:
			for name, attribute := range m.Attributes {
				if inner := n.field(name); inner != nil {
					inner.setAttribute(attribute)
				}
			}
		case fieldSystem:
			for name, text := range m.System {
				n.field(name).set(attributeValue(text, slices.Contains(systemNumbers, name)))
			}
		case "messageId":
			n.set(newValue(kindString, m.ID))
		case "eventSource":
			n.set(newValue(kindString, "aws:sqs"))
		case "eventSourceARN":
			n.set(newValue(kindString, m.QueueARN))
		case "awsRegion":
			source, _ := arn.Parse(m.QueueARN)
			n.set(newValue(kindString, source.Region))
		}
	}
	return record, format
}

// readJSON fills n from text, if that is a JSON object or list.
func (n *node) readJSON(ctx context.Context, text string) bool {
	text = strings.TrimLeft(text, jsonscan.Space)
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") || !json.Valid([]byte(text)) {
		return false
	}
	r := reader{Scanner: jsonscan.Scanner{Rest: text}, ctx: ctx, shapes: map[string]*node{}}
	r.read(n, r.next())
	return true
}

func (n *node) setAttribute(a types.MessageAttributeValue) {
	dataType := aws.ToString(a.DataType)
	n.field("dataType").set(newValue(kindString, dataType))
	if a.StringValue != nil {
		n.field("stringValue").set(attributeValue(*a.StringValue, strings.HasPrefix(dataType, "Number")))
	}
	if a.BinaryValue != nil {
		n.field("binaryValue").set(newValue(kindString, base64.StdEncoding.EncodeToString(a.BinaryValue)))
	}
}

// attributeValue does not trust the type alone: in an SNS envelope it is only the sender's word.
func attributeValue(text string, number bool) value {
	if number && isNumber(text) {
		return newValue(kindString|kindNumber, text)
	}
	return newValue(kindString, text)
}
