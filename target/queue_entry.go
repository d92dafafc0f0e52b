package target

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/queue"
)

const (
	// movesName is the attribute that counts a message's moves, or else the
	// field of its trace header that does.
	movesName     = "PollerMoves"
	maxAttributes = 10
	traceName     = string(types.MessageSystemAttributeNameAWSTraceHeader)
)

var movesInTrace = regexp.MustCompile(`;` + movesName + `=(\d+)`)

type sendEntry = types.SendMessageBatchRequestEntry

func traceHeader(msg *poller.Message) string { return msg.Raw.Attributes[traceName] }

// newEntry copies msg for a queue that takes messages of up to maxBytes.
func (q *Queue) newEntry(msg *poller.Message, maxBytes int) parcel[sendEntry] {
	p := parcel[sendEntry]{id: msg.ID, group: orderedGroup(msg)}
	moves := movesOf(msg)
	if moves >= q.maxMoves {
		p.err = poller.Permanent(fmt.Errorf("not moved again: its %s count is %d and the limit is %d (POLLER_SQS_MAX_MOVES)", movesName, moves, q.maxMoves))
		return p
	}

	count, trace := strconv.Itoa(moves+1), traceHeader(msg)
	attributes := copyAttributes(msg)
	attributes[movesName] = types.MessageAttributeValue{DataType: aws.String("Number"), StringValue: &count}
	if len(attributes) > maxAttributes || queue.Size(msg.Body, attributes) > maxBytes {
		// The trace header counts toward neither limit.
		attributes = copyAttributes(msg)
		trace = cmp.Or(movesInTrace.ReplaceAllString(trace, ""), unsampledTrace(msg)) + ";" + movesName + "=" + count
	}

	p.payload = sendEntry{MessageBody: &msg.Body, MessageAttributes: attributes}
	if trace != "" {
		p.payload.MessageSystemAttributes = map[string]types.MessageSystemAttributeValue{
			traceName: {DataType: aws.String("String"), StringValue: &trace},
		}
	}
	if q.ref.FIFO() {
		// A message without a group has no order to keep, so it is a group of its own.
		p.payload.MessageGroupId = aws.String(cmp.Or(msg.Group, msg.ID))
		p.payload.MessageDeduplicationId = aws.String(fingerprint(msg))
	} else if msg.Group != "" {
		p.payload.MessageGroupId = &msg.Group
	}
	p.size = queue.Size(msg.Body, attributes)
	// What follows a message that is sure to be refused would be sent at each retry.
	p.barrier = q.ref.FIFO() || p.size > maxBytes
	return p
}

// movesOf is how often msg was moved before.
func movesOf(msg *poller.Message) int {
	moves, _ := strconv.Atoi(aws.ToString(msg.Attributes[movesName].StringValue))
	var traced int
	if field := movesInTrace.FindStringSubmatch(traceHeader(msg)); field != nil {
		traced, _ = strconv.Atoi(field[1])
	}
	return max(moves, traced)
}

// fingerprint is the same at each receive of a message, so a repeated send is
// deduplicated. Every move makes a new message id, so a second move is not.
func fingerprint(msg *poller.Message) string {
	sum := sha256.Sum256([]byte(msg.QueueARN + " " + msg.ID))
	return hex.EncodeToString(sum[:])
}

// unsampledTrace is a trace header that asks X-Ray to record nothing.
func unsampledTrace(msg *poller.Message) string {
	return fmt.Sprintf("Root=1-%08x-%.24s;Sampled=0", time.Now().Unix(), fingerprint(msg))
}

// copyAttributes leaves out the list fields, which SQS returns but does not accept.
func copyAttributes(msg *poller.Message) map[string]types.MessageAttributeValue {
	attributes := make(map[string]types.MessageAttributeValue, len(msg.Attributes)+1)
	for name, a := range msg.Attributes {
		attributes[name] = types.MessageAttributeValue{DataType: a.DataType, StringValue: a.StringValue, BinaryValue: a.BinaryValue}
	}
	return attributes
}
