package placeholder

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// maxValueBytes is about all that servers take in a URL or a header.
const maxValueBytes = 8 << 10

var errMissing = errors.New("the message lacks that field")

// A Message is what placeholders can name.
type Message struct {
	ID, Group, Body string
	Attributes      map[string]types.MessageAttributeValue
}

// A field names a part of a message, as body and order.id do.
type field struct{ root, name string }

func (f field) String() string { return "{" + f.root + "." + f.name + "}" }

// parseField takes a placeholder with its braces.
func parseField(text string) (f field, ok bool) {
	inner, closed := strings.CutSuffix(text[1:], "}")
	f.root, f.name, _ = strings.Cut(inner, ".")
	if !closed || slices.Contains(strings.Split(f.name, "."), "") || strings.ContainsFunc(f.name, notInName) {
		return f, false
	}
	return f, f.root == "body" || f.root == "attr" || f.root == "message" && (f.name == "id" || f.name == "group")
}

func notInName(r rune) bool {
	return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune(`{}[]"'\/?#|`, r)
}

// A value is a field's text. A number or a boolean of the body is bare.
type value struct {
	text string
	bare bool
}

func (f field) of(msg *Message) (v value, err error) {
	switch {
	case f.root == "body":
		v, err = bodyValue(msg.Body, f.name)
	case f.root == "attr":
		v, err = attributeValue(msg, f.name)
	case f.name == "id":
		v, err = present(msg.ID)
	default:
		v, err = present(msg.Group)
	}
	if len(v.text) > maxValueBytes {
		return value{}, fmt.Errorf("its value has %d bytes, and the limit is %d", len(v.text), maxValueBytes)
	}
	return v, err
}

func present(text string) (value, error) {
	if text == "" {
		return value{}, errMissing
	}
	return value{text: text}, nil
}

func attributeValue(msg *Message, name string) (value, error) {
	attribute, ok := msg.Attributes[name]
	switch {
	case !ok:
		return value{}, errMissing
	case attribute.StringValue == nil:
		return value{}, errors.New("the attribute is binary")
	}
	return value{text: *attribute.StringValue}, nil
}

func bodyValue(body, path string) (value, error) {
	var raw json.RawMessage
	if json.Unmarshal([]byte(body), &raw) != nil {
		return value{}, errors.New("the body is not JSON")
	}
	for key := range strings.SplitSeq(path, ".") {
		if raw = member(raw, key); raw == nil {
			return value{}, errMissing
		}
	}
	switch raw[0] {
	case 'n':
		return value{}, errors.New("it is null")
	case '{', '[':
		return value{}, errors.New("it is an object or an array")
	case '"':
		var v value
		err := json.Unmarshal(raw, &v.text)
		return v, err
	}
	return value{text: string(raw), bare: true}, nil // as written: a float64 would round a long id
}

// member is what an object has under key, or an array at that index, or nil.
func member(raw json.RawMessage, key string) json.RawMessage {
	var object map[string]json.RawMessage
	if raw[0] == '{' && json.Unmarshal(raw, &object) == nil {
		return object[key]
	}
	var array []json.RawMessage
	if i, err := strconv.ParseUint(key, 10, 31); err == nil && json.Unmarshal(raw, &array) == nil && int(i) < len(array) {
		return array[i]
	}
	return nil
}
