package target

import (
	"bytes"
	"crypto/md5"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/poller/poller"
)

var (
	errItemFailed = errors.New("the function listed the message in batchItemFailures")
	errNotJSON    = errors.New("the function's response is not JSON")
	errNotAList   = errors.New("the function's batchItemFailures is not a list of objects")

	// typeName tells an error's type from free text.
	typeName = regexp.MustCompile(`^[\w.:$]+$`)
)

const maxTypeName = 128

// A record is a message in the native event.
type record struct {
	events.SQSMessage
	// The embedded field would give "" to a message without attributes.
	Md5OfMessageAttributes *string `json:"md5OfMessageAttributes,omitempty"`
}

func newRecord(msg *poller.Message) record {
	source, _ := arn.Parse(msg.QueueARN)
	r := record{events.SQSMessage{
		MessageId:         msg.ID,
		ReceiptHandle:     aws.ToString(msg.Raw.ReceiptHandle),
		Body:              msg.Body,
		Md5OfBody:         aws.ToString(msg.Raw.MD5OfBody),
		Attributes:        msg.Raw.Attributes,
		MessageAttributes: make(map[string]events.SQSMessageAttribute, len(msg.Attributes)),
		EventSourceARN:    msg.QueueARN,
		EventSource:       "aws:sqs",
		AWSRegion:         source.Region,
	}, msg.Raw.MD5OfMessageAttributes}
	if msg.Body != aws.ToString(msg.Raw.Body) { // unwrapped: SQS's digests are the envelope's
		sum := md5.Sum([]byte(msg.Body))
		r.Md5OfBody, r.Md5OfMessageAttributes = hex.EncodeToString(sum[:]), nil
	}
	// The native event has {} and [] where Go would write null.
	if r.Attributes == nil {
		r.Attributes = map[string]string{}
	}
	for name, a := range msg.Attributes {
		r.MessageAttributes[name] = events.SQSMessageAttribute{
			DataType: aws.ToString(a.DataType), StringValue: a.StringValue, BinaryValue: a.BinaryValue,
			StringListValues: []string{}, BinaryListValues: [][]byte{},
		}
	}
	return r
}

// encodeEvent joins records that are a line of JSON each.
func encodeEvent(records []parcel[[]byte]) []byte {
	const start, end = `{"Records":[`, `]}`
	size := len(start) + len(end)
	for _, r := range records {
		size += r.size
	}
	event := append(make([]byte, 0, size), start...)
	for i, r := range records {
		if i > 0 {
			event = append(event, ',')
		}
		event = append(event, bytes.TrimSpace(r.payload)...)
	}
	return append(event, end...)
}

// itemFailures reads a function's response. An error fails the whole event.
func itemFailures(payload []byte, records []parcel[[]byte]) (poller.Failures, error) {
	payload = bytes.TrimSpace(payload)
	if len(payload) > 0 && !json.Valid(payload) {
		return nil, errNotJSON
	}
	if !bytes.HasPrefix(payload, []byte("{")) {
		return nil, nil // a function that reports no items may return anything
	}
	var response struct {
		BatchItemFailures       []map[string]json.RawMessage // a map, to match the key's case
		ErrorType, ErrorMessage json.RawMessage
	}
	if json.Unmarshal(payload, &response) != nil {
		return nil, errNotAList
	}
	if response.BatchItemFailures == nil && isText(response.ErrorType) && isText(response.ErrorMessage) {
		// AWS's Runtime Interface Emulator gives an error without FunctionError.
		return nil, functionError(payload)
	}
	if len(response.BatchItemFailures) == 0 {
		return nil, nil
	}
	sent := make(map[string]bool, len(records))
	for _, r := range records {
		sent[r.id] = true
	}
	failures := poller.Failures{}
	for i, item := range response.BatchItemFailures {
		var id string
		err := json.Unmarshal(item["itemIdentifier"], &id)
		if err != nil || !sent[id] {
			return nil, fmt.Errorf("the function's batchItemFailures[%d].itemIdentifier is not a messageId of its event", i)
		}
		failures[id] = errItemFailed
	}
	return failures, nil
}

// isText reports whether value is a string that is not empty.
func isText(value json.RawMessage) bool { return len(value) > len(`""`) && value[0] == '"' }

// functionError names the error's type alone: its message may quote a body.
func functionError(payload []byte) error {
	var thrown struct{ ErrorType string }
	if json.Unmarshal(payload, &thrown) != nil || len(thrown.ErrorType) > maxTypeName || !typeName.MatchString(thrown.ErrorType) {
		return errors.New("the function failed; see its log")
	}
	return fmt.Errorf("the function failed with %s; see its log", thrown.ErrorType)
}
