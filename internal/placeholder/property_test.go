package placeholder

import (
	"encoding/json"
	"net/url"
	"path"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"pgregory.net/rapid"

	"github.com/poller/poller/internal/harness/seeded"
)

var pieces = []string{
	"{", "}", ".", "..", "/", `\`, "?", "#", "%", "%2e", "&", "=", "@", ":", ";", `"`, " ", "\r\n", "é", "[0]", "x",
	"body", "attr", "message", "id", "{attr.v}", "{body.v}", "{message.id}", "{secret}",
}

func awkwardText() *rapid.Generator[string] {
	return rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8), func(p []string) string { return strings.Join(p, "") }))
}

func holding(value string) Message {
	body, _ := json.Marshal(map[string]string{"v": value})
	return Message{ID: value, Body: string(body), Attributes: map[string]types.MessageAttributeValue{"v": {StringValue: &value}}}
}

type failer interface{ Fatalf(string, ...any) }

func checkValueStaysText(t failer, value string) {
	if !utf8.ValidString(value) || len(value) > maxValueBytes {
		return // SQS takes no such text, or the limit refuses it
	}
	msg := holding(value)

	h, _ := ParseHeader(`{"a": "<{body.v}>", "b": {attr.v}}`)
	header, _ := h.Fill(&msg, nil)
	var decoded map[string]string
	if json.Unmarshal([]byte(header), &decoded) != nil || !reflect.DeepEqual(decoded, map[string]string{"a": "<" + value + ">", "b": value}) ||
		strings.ContainsFunc(header, func(r rune) bool { return r < ' ' || r > '~' }) {
		t.Fatalf("%q gave the header %q", value, header)
	}

	text, err := fillURL("https://api.test/a/{body.v}/z?q={attr.v}&r=1", msg)
	if err != nil {
		if value != "" && !strings.Contains(value, ".") {
			t.Fatalf("%q was refused: %v", value, err)
		}
		return
	}
	u, err := url.Parse(text)
	if err != nil || u.Host != "api.test" || u.Path != "/a/"+value+"/z" || strings.Count(u.EscapedPath(), "/") != 3 ||
		!strings.HasPrefix(path.Clean(strings.ReplaceAll(u.Path, `\`, "/")), "/a/") ||
		!reflect.DeepEqual(u.Query(), url.Values{"q": {value}, "r": {"1"}}) {
		t.Fatalf("%q gave the URL %s (%v)", value, text, err)
	}
}

func checkTemplateIsKeptOrRefused(t failer, text string) {
	parsed, err := parse(text)
	if err != nil {
		// The name that is offered must itself be accepted.
		if _, offered, ok := strings.Cut(err.Error(), "; the nearest is "); ok && !strings.Contains(text, "nearest") {
			if again, err := parse(offered); err != nil || len(again.fields) != 1 {
				t.Fatalf("for %q it offers %s: %v", text, offered, err)
			}
		}
		return
	}
	whole := parsed.texts[0]
	for i, f := range parsed.fields {
		whole += f.String() + parsed.texts[i+1]
	}
	if whole != text {
		t.Fatalf("%q was read as %q", text, whole)
	}
	msg := holding("@other.test/")
	if h, _ := ParseHeader(text); h != nil {
		_, _ = h.Fill(&msg, strings.TrimSpace)
	}
	if u, _ := ParseURL("https://api.test" + text); u != nil {
		if !strings.ContainsAny(parsed.texts[0], "/?") {
			t.Fatalf("%q has a placeholder in the host", text)
		}
		if filled, err := u.Fill(&url.URL{}, &msg); err == nil && strings.Contains(filled.RequestURI(), "@other.test/") && !strings.Contains(text, "other") {
			t.Fatalf("%q left the value raw: %s", text, filled)
		}
	}
}

func TestAnyValueStaysText(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) { checkValueStaysText(t, awkwardText().Draw(t, "value")) })
}

func TestAnyTemplateIsKeptOrRefused(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) { checkTemplateIsKeptOrRefused(t, awkwardText().Draw(t, "text")) })
}

func FuzzPlaceholders(f *testing.F) {
	f.Add("/a/{body.v}?q={attr.v}", "../x")
	f.Add(`{"a": "{message.id}", "b": {bdy.items[0].id}}`, `{"v": [{"a": 1}]}`)
	f.Fuzz(func(t *testing.T, text, value string) {
		checkTemplateIsKeptOrRefused(t, text)
		checkValueStaysText(t, value)
		checkFindAgreesWithTheDecoder(t, value, text)
	})
}
