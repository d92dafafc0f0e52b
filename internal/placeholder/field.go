package placeholder

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/jsonscan"
)

// maxValueBytes is about all that servers take in a URL or a header.
const maxValueBytes = 8 << 10

var (
	errMissing = errors.New("the message lacks that field")
	errNull    = errors.New("it is null")
	errNotJSON = errors.New("the body is not JSON")
)

// A Message is what placeholders can name.
type Message struct {
	ID, Group, Body string
	Attributes      map[string]types.MessageAttributeValue
}

// A field names a part of a message, as body and order.id do.
type field struct{ root, name string }

// wholeBody is a placeholder only in a [Body].
var wholeBody = field{root: "body"}

func (f field) String() string { return "{" + strings.TrimSuffix(f.root+"."+f.name, ".") + "}" }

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

// A value is a field's text. From the body it also has its JSON, as written: a
// float64 would round a long id.
type value struct{ text, json string }

// bare reports whether the value is JSON other than a string. Its text is then that JSON.
func (v value) bare() bool { return v.json != "" && v.json[0] != '"' }

// checkShort refuses what has no place in a URL, a header or a key.
func (v value) checkShort() error {
	switch {
	case v.json == "null":
		return errNull
	case v.bare() && strings.ContainsAny(v.json[:1], "{["):
		return errors.New("it is an object or an array")
	case len(v.text) > maxValueBytes:
		return fmt.Errorf("its value has %d bytes, and the limit is %d", len(v.text), maxValueBytes)
	}
	return nil
}

// of is told whether the body is JSON, which takes a reading of all of it.
func (f field) of(msg *Message, isJSON bool) (value, error) {
	switch {
	case f == wholeBody:
		return value{text: msg.Body}, nil
	case f.root == "body" && !isJSON:
		return value{}, errNotJSON
	case f.root == "body":
		return jsonValue(find(msg.Body, f.name))
	case f.root == "attr":
		return attributeValue(msg, f.name)
	case f.name == "id":
		return present(msg.ID)
	}
	return present(msg.Group)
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

func jsonValue(raw string) (value, error) {
	switch {
	case raw == "":
		return value{}, errMissing
	case raw[0] == '"':
		return value{jsonscan.Unquote(raw), raw}, nil
	}
	return value{raw, raw}, nil
}
