package pollertest

import (
	"crypto/md5"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

const (
	maxMessageSize = 1 << 20 // of one message, and of a whole batch
	maxAttributes  = 10
	tokenRule      = "Must be 1 to 128 letters, digits and punctuation"
)

// isToken says if s can be a group, deduplication or attempt id.
func isToken(s string) bool { return isName(s, 128, "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~") }

// isText says if s holds only the characters that XML allows, as SQS demands.
func isText(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(c rune) bool {
		return c < ' ' && c != '\t' && c != '\n' && c != '\r' || c == 0xFFFE || c == 0xFFFF
	})
}

func (d draft) size() int {
	size := len(d.body)
	for name, a := range d.attributes {
		size += len(name) + len(aws.ToString(a.DataType)) + len(aws.ToString(a.StringValue)) + len(a.BinaryValue)
	}
	return size
}

// checkDrafts finds the faults that fail a whole batch.
func (q *Queue) checkDrafts(drafts []draft) *refusal {
	size := 0
	for _, d := range drafts {
		if refused := q.checkGrouping(d); refused != nil {
			return refuse("InvalidParameterValue", "%s", refused.text)
		}
		size += d.size()
	}
	if size > maxMessageSize {
		return refuse("BatchRequestTooLong", "Batch requests cannot be longer than %d bytes. You have sent %d bytes.", maxMessageSize, size)
	}
	return nil
}

// checkGrouping demands the ids that a FIFO queue needs.
func (q *Queue) checkGrouping(d draft) *refusal {
	switch {
	case q.fifo && d.group == nil:
		return missingParameter("MessageGroupId")
	case q.fifo && d.dedupID == nil && !d.unique && !q.settings.contentDedup:
		return refuse("InvalidParameterValue", "The queue should either have ContentBasedDeduplication enabled or MessageDeduplicationId provided explicitly.")
	}
	return nil
}

// checkDraft finds the faults that fail one message.
func (q *Queue) checkDraft(d draft) *refusal {
	switch {
	case d.body == "":
		return missingParameter("MessageBody")
	case !isText(d.body):
		return refuse("InvalidMessageContents", "The message contains characters outside the allowed set.")
	case d.size() > q.settings.maxSize:
		return refuse("InvalidParameterValue", "One or more parameters are invalid. Reason: Message must be shorter than %d bytes.", q.settings.maxSize)
	case d.delay < 0 || d.delay > maxDelay:
		return invalidParameter("DelaySeconds", d.delay.Seconds(), "Must be between 0 and 900")
	case d.delay != 0 && q.fifo:
		return invalidParameter("DelaySeconds", d.delay.Seconds(), "Not valid for this queue type")
	case d.group != nil && !isToken(*d.group):
		return invalidParameter("MessageGroupId", *d.group, tokenRule)
	case d.dedupID != nil && !q.fifo:
		return invalidParameter("MessageDeduplicationId", *d.dedupID, "Not valid for this queue type")
	case d.dedupID != nil && !isToken(*d.dedupID):
		return invalidParameter("MessageDeduplicationId", *d.dedupID, tokenRule)
	case len(d.attributes) > maxAttributes:
		return refuse("InvalidParameterValue", "Number of message attributes [%d] exceeds the allowed maximum [%d].", len(d.attributes), maxAttributes)
	}
	for name := range d.system {
		if name != "AWSTraceHeader" {
			return invalidParameter("MessageSystemAttributes", name, "Only AWSTraceHeader can be set")
		}
	}
	for name, a := range d.attributes {
		if problem := attributeProblem(name, a); problem != "" {
			return refuse("InvalidParameterValue", "Message attribute '%s' %s.", name, problem)
		}
	}
	return nil
}

var (
	reservedName = regexp.MustCompile(`(?i)^(aws\.|amazon\.|\.)|\.\.|\.$`)
	number       = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
)

func attributeProblem(name string, a types.MessageAttributeValue) string {
	dataType, text := aws.ToString(a.DataType), aws.ToString(a.StringValue)
	kind, _, _ := strings.Cut(dataType, ".")
	switch {
	case !isName(name, 256, "_-.") || reservedName.MatchString(name):
		return "has a name that is malformed or reserved"
	case len(dataType) > 256 || kind != "String" && kind != "Number" && kind != "Binary":
		return "must have the type String, Number or Binary"
	case kind == "Binary" && (len(a.BinaryValue) == 0 || text != ""),
		kind != "Binary" && (text == "" || len(a.BinaryValue) > 0):
		return "must contain a non-empty value of its type"
	case !isText(text):
		return "contains characters outside the allowed set"
	case kind == "Number" && !number.MatchString(text):
		return "is not a number"
	}
	return ""
}

// copyAttributes returns a deep copy of the wanted attributes, or nil for none.
func copyAttributes(all map[string]types.MessageAttributeValue, want func(name string) bool) map[string]types.MessageAttributeValue {
	var copies map[string]types.MessageAttributeValue
	for name, a := range all {
		if !want(name) {
			continue
		}
		if copies == nil {
			copies = map[string]types.MessageAttributeValue{}
		}
		c := types.MessageAttributeValue{DataType: aws.String(*a.DataType)}
		if len(a.BinaryValue) > 0 {
			c.BinaryValue = slices.Clone(a.BinaryValue)
		} else {
			c.StringValue = aws.String(*a.StringValue)
		}
		copies[name] = c
	}
	return copies
}

// attributesMD5 is SQS's digest of message attributes, or nil for none.
func attributesMD5(attributes map[string]types.MessageAttributeValue) *string {
	if len(attributes) == 0 {
		return nil
	}
	var encoded []byte
	field := func(value string) {
		encoded = append(binary.BigEndian.AppendUint32(encoded, uint32(len(value))), value...)
	}
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		a := attributes[name]
		field(name)
		field(aws.ToString(a.DataType))
		if len(a.BinaryValue) > 0 {
			encoded = append(encoded, 2)
			field(string(a.BinaryValue))
		} else {
			encoded = append(encoded, 1)
			field(aws.ToString(a.StringValue))
		}
	}
	return aws.String(md5Hex(encoded))
}

func md5Hex(data []byte) string {
	sum := md5.Sum(data)
	return hex.EncodeToString(sum[:])
}
