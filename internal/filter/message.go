package filter

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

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
func (m Message) record(wanted *fieldSet) (*node, bodyFormat) {
	record, format := &node{}, textBody
	for name, inner := range wanted.fields {
		n := record.field(name)
		switch name {
		case fieldBody:
			if n.readJSON(m.Body, inner) {
				format = jsonBody
			} else {
				n.value = value{kindString, m.Body}
			}
		case fieldFailure:
			n.readJSON(aws.ToString(m.Attributes[queue.FailureAttribute].StringValue), inner)
		case fieldAttributes:
			for name, attribute := range m.Attributes {
				if inner.find(name) != nil {
					n.field(name).setAttribute(attribute)
				}
			}
		case fieldSystem:
			for name, text := range m.System {
				n.field(name).value = attributeValue(text, slices.Contains(systemNumbers, name))
			}
		case "messageId":
			n.value = value{kindString, m.ID}
		case "eventSource":
			n.value = value{kindString, "aws:sqs"}
		case "eventSourceARN":
			n.value = value{kindString, m.QueueARN}
		case "awsRegion":
			source, _ := arn.Parse(m.QueueARN)
			n.value = value{kindString, source.Region}
		}
	}
	return record, format
}

// readJSON fills n from text, if that is a JSON object or list.
func (n *node) readJSON(text string, wanted *fieldSet) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") || !json.Valid([]byte(text)) {
		return false
	}
	n.read(newScanner(text), wanted)
	return true
}

func (n *node) setAttribute(a types.MessageAttributeValue) {
	dataType := aws.ToString(a.DataType)
	n.field("dataType").value = value{kindString, dataType}
	if a.StringValue != nil {
		n.field("stringValue").value = attributeValue(*a.StringValue, strings.HasPrefix(dataType, "Number"))
	}
	if a.BinaryValue != nil {
		n.field("binaryValue").value = value{kindString, base64.StdEncoding.EncodeToString(a.BinaryValue)}
	}
}

// attributeValue does not trust the type alone: in an SNS envelope it is only the sender's word.
func attributeValue(text string, number bool) value {
	if number && isNumber(text) {
		return value{kindString | kindNumber, text}
	}
	return value{kindString, text}
}
