package pollertest

import (
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// These are SQS's JSON answers. The SDK's outputs will not do: they would
// encode what is unset as null, where AWS leaves it out.

type wireMessages struct {
	Messages []wireMessage `json:",omitempty"`
}

type wireMessage struct {
	ID                     *string `json:"MessageId"`
	ReceiptHandle          *string
	Body                   *string
	MD5OfBody              *string
	Attributes             map[string]string        `json:",omitempty"`
	MessageAttributes      map[string]wireAttribute `json:",omitempty"`
	MD5OfMessageAttributes *string                  `json:",omitempty"`
}

type wireAttribute struct {
	DataType    *string
	StringValue *string `json:",omitempty"`
	BinaryValue []byte  `json:",omitempty"`
}

type wireBatch struct {
	Successful []wireEntry
	Failed     []types.BatchResultErrorEntry
}

type wireEntry struct {
	ID                     *string `json:"Id,omitempty"`
	MessageID              *string `json:"MessageId,omitempty"`
	MD5OfMessageBody       *string `json:",omitempty"`
	MD5OfMessageAttributes *string `json:",omitempty"`
	SequenceNumber         *string `json:",omitempty"`
}

type wireQueue struct {
	URL        *string           `json:"QueueUrl,omitempty"`
	Attributes map[string]string `json:",omitempty"`
}

func wireNothing[Out any](*Out) struct{} { return struct{}{} }

func wireReceive(out *sqs.ReceiveMessageOutput) wireMessages {
	messages := make([]wireMessage, len(out.Messages))
	for i, m := range out.Messages {
		messages[i] = wireMessage{
			ID: m.MessageId, ReceiptHandle: m.ReceiptHandle, Body: m.Body, MD5OfBody: m.MD5OfBody,
			Attributes: m.Attributes, MD5OfMessageAttributes: m.MD5OfMessageAttributes,
		}
		if len(m.MessageAttributes) > 0 {
			messages[i].MessageAttributes = map[string]wireAttribute{}
		}
		for name, a := range m.MessageAttributes {
			messages[i].MessageAttributes[name] = wireAttribute{DataType: a.DataType, StringValue: a.StringValue, BinaryValue: a.BinaryValue}
		}
	}
	return wireMessages{Messages: messages}
}

func newWireBatch[E any](successful []E, failed []types.BatchResultErrorEntry, wire func(E) wireEntry) wireBatch {
	batch := wireBatch{Successful: make([]wireEntry, len(successful)), Failed: append([]types.BatchResultErrorEntry{}, failed...)}
	for i, e := range successful {
		batch.Successful[i] = wire(e)
	}
	return batch
}

func wireDeleteBatch(out *sqs.DeleteMessageBatchOutput) wireBatch {
	return newWireBatch(out.Successful, out.Failed, func(e types.DeleteMessageBatchResultEntry) wireEntry {
		return wireEntry{ID: e.Id}
	})
}

func wireChangeBatch(out *sqs.ChangeMessageVisibilityBatchOutput) wireBatch {
	return newWireBatch(out.Successful, out.Failed, func(e types.ChangeMessageVisibilityBatchResultEntry) wireEntry {
		return wireEntry{ID: e.Id}
	})
}

func wireSendBatch(out *sqs.SendMessageBatchOutput) wireBatch {
	return newWireBatch(out.Successful, out.Failed, func(e types.SendMessageBatchResultEntry) wireEntry {
		return wireEntry{
			ID: e.Id, MessageID: e.MessageId, SequenceNumber: e.SequenceNumber,
			MD5OfMessageBody: e.MD5OfMessageBody, MD5OfMessageAttributes: e.MD5OfMessageAttributes,
		}
	})
}

func wireSend(out *sqs.SendMessageOutput) wireEntry {
	return wireEntry{
		MessageID: out.MessageId, SequenceNumber: out.SequenceNumber,
		MD5OfMessageBody: out.MD5OfMessageBody, MD5OfMessageAttributes: out.MD5OfMessageAttributes,
	}
}

func wireSources(out *sqs.ListDeadLetterSourceQueuesOutput) map[string][]string {
	return map[string][]string{"queueUrls": out.QueueUrls}
}
