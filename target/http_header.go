package target

import (
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/poller/poller"
)

const (
	attrPrefix = "X-Aws-Sqsd-Attr-"
	// safeAttrBytes of attribute headers fit in the 8 KB that strict servers allow.
	safeAttrBytes = 6 << 10
	// builtInHeaders is the most that a message adds, besides its attributes.
	builtInHeaders = 8
	// maxTraceBytes is twice what W3C Trace Context asks to be passed on.
	maxTraceBytes = 1024
)

// A headerBuilder makes one request's header, with one allocation for all its values.
type headerBuilder struct {
	header    http.Header
	values    []string
	asciiOnly bool
}

// header is all but the signatures, with attributes of up to maxAttrBytes in
// all. It also returns the size of those. An error is the message's fault.
func (h *HTTP) header(d delivery, c credentials, maxAttrBytes int) (header http.Header, attrBytes int, err error) {
	// AWS's front ends may change other bytes, and so break the signature.
	b := headerBuilder{header: make(http.Header, builtInHeaders+len(c.header)), asciiOnly: h.signer != nil}
	if d.msg != nil {
		b.values = make([]string, 0, builtInHeaders+len(d.msg.Attributes))
		b.add("X-Poller-Group-Id", d.msg.Group)
		b.addTrace(d.msg)
		if h.workerHeaders {
			attrBytes = b.addWorkerHeaders(d.msg, maxAttrBytes)
		}
	}
	for name, values := range c.header {
		b.dropAttribute(name)
		b.header[name] = values
	}
	for _, filled := range c.filled {
		value, err := filled.value.Fill(fieldsOf(d.msg), func(text string) string { return headerValue(text, b.asciiOnly) })
		if err != nil {
			return nil, 0, err
		}
		b.dropAttribute(filled.name)
		b.set(filled.name, strings.Trim(value, " \t")) // an empty field may leave a space at an end
	}
	if c.token != nil {
		b.set("Authorization", c.token.authorization)
	}
	if c.signingKeys != nil {
		err = setWebhookID(b.header, d.id)
	}
	return b.header, attrBytes, err
}

// addTrace passes on X-Ray's context and W3C's.
func (b *headerBuilder) addTrace(msg *poller.Message) {
	b.add("X-Amzn-Trace-Id", traceHeader(msg))
	for _, name := range []string{"traceparent", "tracestate"} {
		// No tracer would decode an encoded word.
		if text := attributeText(msg, name); text != "" && len(text) <= maxTraceBytes && headerValue(text, true) == text {
			b.set(http.CanonicalHeaderKey(name), text)
		}
	}
}

func (b *headerBuilder) addWorkerHeaders(msg *poller.Message, maxAttrBytes int) (attrBytes int) {
	b.add("X-Aws-Sqsd-Msgid", msg.ID)
	b.add("X-Aws-Sqsd-Queue", msg.Queue)
	b.add("X-Aws-Sqsd-Receive-Count", strconv.Itoa(msg.ReceiveCount))
	if !msg.FirstReceivedAt.IsZero() {
		b.add("X-Aws-Sqsd-First-Received-At", msg.FirstReceivedAt.UTC().Format(time.RFC3339))
	}
	if len(msg.Attributes) == 0 {
		return 0
	}
	if isTask(msg) {
		b.addTask(msg)
	}
	return b.addAttributes(msg, maxAttrBytes)
}

func (b *headerBuilder) add(key, value string) {
	if value != "" {
		b.set(key, headerValue(value, b.asciiOnly))
	}
}

func (b *headerBuilder) set(key, value string) {
	b.values = append(b.values, value)
	b.header[key] = slices.Clip(b.values[len(b.values)-1:])
}

func (b *headerBuilder) addAttributes(msg *poller.Message, maxBytes int) (size int) {
	omitted := 0
	// Names keep their case, but those that differ only in it are one header.
	keys := make(map[string]string, len(msg.Attributes))
	for _, name := range slices.Sorted(maps.Keys(msg.Attributes)) {
		text := msg.Attributes[name].StringValue
		if text == nil { // binary
			continue
		}
		key, value := attrPrefix+headerName(name), headerValue(*text, b.asciiOnly)
		if len(key)+len(value) > maxBytes-size {
			omitted++
			continue
		}
		size += len(key) + len(value)
		folded := strings.ToLower(key[len(attrPrefix):])
		if first, ok := keys[folded]; ok {
			b.header[first] = append(b.header[first], value)
			continue
		}
		keys[folded] = key
		b.set(key, value)
	}
	if omitted > 0 {
		b.set("X-Poller-Omitted-Attrs", strconv.Itoa(omitted))
	}
	return size
}

// dropAttribute makes way for a configured header, in whatever case the sender spelt its name.
func (b *headerBuilder) dropAttribute(name string) {
	if strings.HasPrefix(name, attrPrefix) {
		maps.DeleteFunc(b.header, func(key string, _ []string) bool { return strings.EqualFold(key, name) })
	}
}

// headerName escapes what only an SNS envelope can bring: SQS's own names are all tokens.
func headerName(name string) string {
	if strings.ContainsFunc(name, notInToken) {
		return url.QueryEscape(name)
	}
	return name
}

// headerValue is text itself if that would arrive unchanged, and otherwise an
// RFC 2047 encoded word.
func headerValue(text string, asciiOnly bool) string {
	plain := text == strings.TrimSpace(text) && !strings.HasPrefix(text, "=?")
	for i := 0; plain && i < len(text); i++ {
		c := text[i]
		plain = c >= ' ' && c < unicode.MaxASCII || c > unicode.MaxASCII && !asciiOnly
	}
	if plain {
		return text
	}
	return "=?utf-8?b?" + base64.StdEncoding.EncodeToString([]byte(text)) + "?="
}

func notInToken(r rune) bool {
	return r <= ' ' || r >= unicode.MaxASCII || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
}

func hasControl(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r != '\t' && unicode.IsControl(r) })
}
