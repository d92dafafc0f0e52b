package poller

import (
	"encoding/json"
	"log/slog"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// A Message is one delivery of an SQS message. Its maps are shared with the
// poller: do not change them.
type Message struct {
	ID   string
	Body string
	// Attributes are the message attributes that the sender set.
	Attributes map[string]types.MessageAttributeValue
	// Group is the message group id. It means order only on a FIFO queue.
	Group string
	// Key is what [Route.Key] or [Route.KeyFunc] gave, on a route that has one.
	Key string
	// ReceiveCount is 1 on the first delivery.
	ReceiveCount    int
	SentAt          time.Time
	FirstReceivedAt time.Time
	// Queue and QueueARN say where the message came from.
	Queue, QueueARN string
	// Raw is the message as SQS gave it, with every system attribute.
	Raw types.Message
}

// LogValue keeps the body and the receipt handle out of logs.
func (m Message) LogValue() slog.Value {
	return slog.GroupValue(slog.String("id", m.ID), slog.String("group", m.Group), slog.Int("receiveCount", m.ReceiveCount))
}

func newMessage(raw *types.Message, queue, queueARN string) Message {
	count, _ := strconv.Atoi(raw.Attributes["ApproximateReceiveCount"])
	return Message{
		ID:              aws.ToString(raw.MessageId),
		Body:            aws.ToString(raw.Body),
		Attributes:      raw.MessageAttributes,
		Group:           raw.Attributes["MessageGroupId"],
		ReceiveCount:    count,
		SentAt:          fromMillis(raw.Attributes["SentTimestamp"]),
		FirstReceivedAt: fromMillis(raw.Attributes["ApproximateFirstReceiveTimestamp"]),
		Queue:           queue,
		QueueARN:        queueARN,
		Raw:             *raw,
	}
}

func fromMillis(text string) time.Time {
	ms, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}

// unwrapSNS gives m the body and attributes that raw message delivery would
// have. Anything but an SNS notification stays as it is.
func (m *Message) unwrapSNS() {
	var envelope struct {
		Type, TopicArn    string
		Message           *string
		MessageAttributes map[string]struct {
			Type  string
			Value json.RawMessage
		}
	}
	err := json.Unmarshal([]byte(m.Body), &envelope)
	if err != nil || envelope.Type != "Notification" || envelope.TopicArn == "" || envelope.Message == nil {
		return
	}
	m.Body = *envelope.Message
	outer := m.Attributes
	m.Attributes = make(map[string]types.MessageAttributeValue, len(outer)+len(envelope.MessageAttributes))
	maps.Copy(m.Attributes, outer) // such as the ErrorCode that SNS adds to a dead letter
	for name, attr := range envelope.MessageAttributes {
		value := types.MessageAttributeValue{DataType: &attr.Type}
		if !strings.HasPrefix(attr.Type, "Binary") || json.Unmarshal(attr.Value, &value.BinaryValue) != nil {
			text := string(attr.Value)
			_ = json.Unmarshal(attr.Value, &text) // a number or an array stays as written
			value.StringValue = &text
		}
		m.Attributes[name] = value
	}
}
