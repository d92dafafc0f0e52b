package cycle

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// t0 is also where a synctest bubble's clock starts.
var t0 = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func at(d time.Duration) time.Time { return t0.Add(d) }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

// never stands for the zero time in sameTime.
const never time.Duration = -1 << 63

// sameTime compares a time with one that is so long after t0.
func sameTime(t *testing.T, what string, got time.Time, want time.Duration) {
	t.Helper()
	equal(t, what, got.Sub(t0), want) // Sub saturates
}

// raws makes messages of four bytes from ids such as "A1 A2 B1", whose first letter is their group.
func raws(ids string) (messages []types.Message) {
	for id := range strings.FieldsSeq(ids) {
		messages = append(messages, types.Message{
			MessageId: aws.String(id), ReceiptHandle: aws.String("handle of " + id), Body: aws.String("body"),
			Attributes: map[string]string{"MessageGroupId": id[:1], "ApproximateReceiveCount": "1"},
		})
	}
	return messages
}

// several names n messages of a group.
func several(group string, n int) (ids string) {
	for i := range n {
		ids += fmt.Sprint(group, i, " ")
	}
	return ids
}

// stamped gives messages SQS's times for their send and their receive.
func stamped(messages []types.Message, sent, received time.Time) []types.Message {
	for _, m := range messages {
		m.Attributes["SentTimestamp"] = strconv.FormatInt(sent.UnixMilli(), 10)
		m.Attributes["ApproximateFirstReceiveTimestamp"] = strconv.FormatInt(received.UnixMilli(), 10)
	}
	return messages
}

func cycleOf(fifo bool, messages []types.Message) *cycle {
	c, _ := newLedger(fifo).open(t0, messages)
	return c
}

func names(messages []*message) string { return strings.Join(idsOf(messages), " ") }
