package s3payload

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/settings"
)

// The extended clients mark a pointer with an attribute that has its payload's
// size. Each has an older name beside today's, and they mix them.
const (
	marker, olderMarker = "ExtendedPayloadSize", "SQSLargePayloadSize"
	class, olderClass   = "software.amazon.payloadoffloading.PayloadS3Pointer", "com.amazon.sqs.javamessaging.MessageS3Pointer"
)

const maxKeyBytes = 1024

// Errors quote no key: it is the sender's text.
var (
	errNotAPointer = errors.New("the message has the attribute of a payload in S3, but its body is not a pointer to one")
	errBadKey      = errors.New("the pointer's key is blank, over 1,024 bytes, or has . or .. between its slashes")
)

// An object is what a pointer names.
type object struct {
	Bucket string `json:"s3BucketName"`
	Key    string `json:"s3Key"`
}

// A delivery is a message on its way to the handler.
type delivery struct {
	msg    poller.Message
	object *object // nil if the message has its own body
	// size is the sender's word for the payload's, until it is measured.
	size     int
	measured bool
	payload  string
	err      error // why it cannot be handed over
}

func isPointer(msg poller.Message) bool {
	_, marked := msg.Attributes[marker]
	_, markedOlder := msg.Attributes[olderMarker]
	return marked || markedOlder
}

// newDelivery refuses what it can without a request.
func (l *Loader) newDelivery(msg poller.Message) delivery {
	d := delivery{msg: msg}
	if !isPointer(msg) {
		return d
	}
	for _, name := range []string{marker, olderMarker} {
		size, _ := strconv.Atoi(aws.ToString(msg.Attributes[name].StringValue))
		d.size = max(d.size, size)
	}
	o, err := parsePointer(msg.Body)
	switch {
	case err != nil:
		d.err = poller.Permanent(err)
	case !slices.Contains(l.buckets, o.Bucket):
		d.err = poller.Permanent(fmt.Errorf("the payload is in the bucket %s, which %s does not list", o.Bucket, settings.S3PayloadBuckets.Name))
	case d.size > l.maxBytes:
		d.err = l.errTooLarge(d.size)
	default:
		d.object = &o
	}
	return d
}

// parsePointer reads {"s3BucketName": ..., "s3Key": ...}. Most clients write it
// in a list, after the name of a Java class.
func parsePointer(body string) (object, error) {
	pointer := []byte(body)
	var parts []json.RawMessage
	var kind string
	if json.Unmarshal(pointer, &parts) == nil && len(parts) == 2 &&
		json.Unmarshal(parts[0], &kind) == nil && (kind == class || kind == olderClass) {
		pointer = parts[1]
	}
	var o object
	if json.Unmarshal(pointer, &o) != nil || !settings.IsBucketName(o.Bucket) {
		return object{}, errNotAPointer
	}
	// A blank key would list the bucket, and a proxy could follow dots out of it.
	dots := func(segment string) bool { return segment == "." || segment == ".." }
	if strings.Trim(o.Key, "/") == "" || len(o.Key) > maxKeyBytes || slices.ContainsFunc(strings.Split(o.Key, "/"), dots) {
		return object{}, errBadKey
	}
	return o, nil
}

// loaded is the message as the extended clients hand it over: with its payload,
// and without the marker.
func (d delivery) loaded() poller.Message {
	msg := d.msg
	if d.object != nil {
		msg.Body, msg.Attributes = d.payload, maps.Clone(msg.Attributes)
		delete(msg.Attributes, marker)
		delete(msg.Attributes, olderMarker)
	}
	return msg
}

// forget lets the payloads' memory go with their share of the budget.
func forget(part []delivery) {
	for i := range part {
		part[i].payload = ""
	}
}
