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
	builtInHeaders = 6
)

// A headerBuilder makes one request's header, with one allocation for all its values.
type headerBuilder struct {
	header    http.Header
	values    []string
	asciiOnly bool
}

// messageHeader describes msg, with attributes of up to maxAttrBytes in all. It
// also returns the size of those.
func (h *HTTP) messageHeader(msg *poller.Message, fixed http.Header, maxAttrBytes int) (header http.Header, attrBytes int) {
	n := builtInHeaders + len(msg.Attributes)
	// AWS's front ends may change other bytes, and so break the signature.
	b := headerBuilder{header: make(http.Header, n+len(fixed)), values: make([]string, 0, n), asciiOnly: h.signer != nil}
	b.add("X-Poller-Group-Id", msg.Group)
	b.add("X-Amzn-Trace-Id", traceHeader(msg))
	if h.workerHeaders {
		b.add("X-Aws-Sqsd-Msgid", msg.ID)
		b.add("X-Aws-Sqsd-Queue", msg.Queue)
		b.add("X-Aws-Sqsd-Receive-Count", strconv.Itoa(msg.ReceiveCount))
		if !msg.FirstReceivedAt.IsZero() {
			b.add("X-Aws-Sqsd-First-Received-At", msg.FirstReceivedAt.UTC().Format(time.RFC3339))
		}
		if len(msg.Attributes) > 0 {
			attrBytes = b.addAttributes(msg, maxAttrBytes)
		}
	}
	maps.Copy(b.header, fixed)
	return b.header, attrBytes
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
