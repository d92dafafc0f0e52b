package placeholder

import (
	"encoding/json"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/poller/poller/internal/harness/seeded"
	"github.com/poller/poller/internal/jsonscan"
)

const asJSON, asForm, asText = "application/json", "application/x-www-form-urlencoded; charset=utf-8", "text/plain"

func fillBody(text, contentType string, msg Message) (string, error) {
	b, err := ParseBody(text, contentType)
	if err != nil {
		return "", err
	}
	return b.Fill(&msg)
}

func TestBodyTakesEachFieldEscapedForItsPlace(t *testing.T) {
	msg := order
	msg.Body = `{"name": "A \"b\" <é>&", "tags": ["x", 1.50], "id": 12345678901234567890, "none": null}`
	for _, c := range []struct{ contentType, text, want string }{
		{asJSON, `{"text": "new: {body.name}", "tags": {body.tags}}`, `{"text": "new: A \"b\" <é>&", "tags": ["x", 1.50]}`},
		{asJSON, `[{body.id}, "{body.id}", {body.name}, {body.none}]`, `[12345678901234567890, "12345678901234567890", "A \"b\" <é>&", null]`},
		{asJSON, `{"a":{attr.app.tenant},"b":"{body.tags} {message.id}"}`, `{"a":"a\"b","b":"[\"x\", 1.50] m1"}`},
		{asJSON, "\ufeff{\"event\":{body}}\r\n", `{"event":` + msg.Body + "}\r\n"},
		{asJSON, `{body.tags}`, `["x", 1.50]`},
		{asJSON, `{"query": "{ issue { body } a {id} \u007bbody} }"}`, `{"query": "{ issue { body } a {id} \u007bbody} }"}`},
		{"application/vnd.github+json", `"{attr.app.tenant}"`, `"a\"b"`},
		{asText, `{"a": "{attr.app.tenant}"}`, `{"a": "a\"b"}`},
		{asText, `new: {body.name}`, `new: A "b" <é>&`},
		{asForm, `to=ops&text=new:+{body.name}&tags={body.tags}`, `to=ops&text=new:+A+%22b%22+%3C%C3%A9%3E%26&tags=%5B%22x%22%2C+1.50%5D`},
		{"text/xml", `<ping/>`, `<ping/>`},
	} {
		if got, err := fillBody(c.text, c.contentType, msg); got != c.want {
			t.Errorf("%s gave %s (%v), want %s", c.text, got, err, c.want)
		}
	}
	if got, err := fillBody(`{body.long}`, asJSON, order); len(got) < maxValueBytes {
		t.Errorf("a long value gave %d bytes (%v)", len(got), err)
	}
}

func TestABodyThatCannotWorkIsRefusedAtTheStart(t *testing.T) {
	for _, c := range []struct{ contentType, text, want string }{
		{asJSON, "{\"a\": {body.a},\n \"é\": {body.b} \"" + private + "\"}", "line 2, column 16"},
		{asJSON, `text={body.a}`, "another content type"},
		{asJSON, `{"a": 1{body.a}}`, "not JSON"},
		{asJSON, `{"a": "\{body.a}"}`, "not JSON"},
		{asJSON, `{"a": "\u00{body.a}"}`, "not JSON"},
		{asJSON, `{"a": {body}{body}}`, "not JSON"},
		{asJSON, `{ {body.a}: 1}`, "not JSON"},
		{asJSON, `{"a": "{body.a}", "x{body.b}\"{body.c}" : 1}`, "{body.b} stands in a field's name"},
		{asJSON, `{"a": "{bdy.a}"}`, "nearest is {body.a}"},
		{asJSON, `{"a": "{{body}}"}`, "single braces"},
		{asJSON, "\"\xff\"", "UTF-8"},
		{asJSON, strings.Repeat(" ", maxTemplateBytes) + "1", "the limit is 65536"},
		{asForm, `a=1&{body.a}=2`, "field's name"},
		{asForm, `{body}`, "field's name"},
		{asForm, `payload={"text": "{body.a}"}`, "not a form"},
		{asForm, `a=%{body.a}`, "not a form"},
		{"text/xml", `<a>{body.a}</a>`, "can be escaped only for"},
	} {
		if _, err := ParseBody(c.text, c.contentType); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), private) {
			t.Errorf("%.60s: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestAMessageThatCannotFillTheBodyNamesTheField(t *testing.T) {
	for _, c := range []struct{ contentType, text, body, want string }{
		{asJSON, `[{body.a}]`, `{}`, "{body.a}: the message lacks"},
		{asJSON, `["{body.a}"]`, `{"a": null}`, "{body.a}: it is null"},
		{asForm, `a={body.a}`, `{"a": null}`, "{body.a}: it is null"},
		{asJSON, `[{body}]`, `1, "` + private + `"`, "{body}: the body is not JSON"},
		{asJSON, `["{body}"]`, "\xff" + private, "{body}: it is not UTF-8"},
	} {
		if _, err := fillBody(c.text, c.contentType, Message{Body: c.body}); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), private) {
			t.Errorf("%s: got %v, want %q", c.text, err, c.want)
		}
	}
}

// shape is a body's brackets and names, without its values.
func shape(t failer, body, contentType string) (names []string) {
	if contentType == asForm {
		form, err := url.ParseQuery(body)
		if err != nil {
			t.Fatalf("%q is no form: %v", body, err)
		}
		for _, name := range slices.Sorted(maps.Keys(form)) {
			names = append(names, slices.Repeat([]string{name}, len(form[name]))...)
		}
		return names
	}
	if !json.Valid([]byte(body)) {
		t.Fatalf("%q is not JSON", body)
	}
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		name, _ := token.(string)
		if bracket, ok := token.(json.Delim); ok {
			name = bracket.String()
		} else if !strings.HasPrefix(strings.TrimLeft(body[decoder.InputOffset():], jsonscan.Space), ":") {
			name = "value"
		}
		names = append(names, name)
	}
	return names
}

func checkNoValueAddsAField(t failer, text, value string) {
	if !utf8.ValidString(value) || value == "" {
		return // SQS takes no such text
	}
	for _, contentType := range []string{asJSON, asForm} {
		plain, err := fillBody(text, contentType, holding("x"))
		if err != nil {
			continue
		}
		got, err := fillBody(text, contentType, holding(value))
		if err != nil || !slices.Equal(shape(t, got, contentType), shape(t, plain, contentType)) {
			t.Fatalf("%s with %q gave %s (%v)", text, value, got, err)
		}
	}

	msg := holding(value)
	body, _ := fillBody(`["<{body.v}>", {attr.v}, {body.v}, "{message.id}", "{body}"]`, asJSON, msg)
	var decoded []string
	if json.Unmarshal([]byte(body), &decoded) != nil || !slices.Equal(decoded, []string{"<" + value + ">", value, value, value, msg.Body}) {
		t.Fatalf("%q gave %s", value, body)
	}
	body, _ = fillBody(`a={body.v}&b={body}`, asForm, msg)
	if form, _ := url.ParseQuery(body); !reflect.DeepEqual(form, url.Values{"a": {value}, "b": {msg.Body}}) {
		t.Fatalf("%q gave %s", value, body)
	}
}

func TestNoValueAddsAFieldToABody(t *testing.T) {
	inner := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"{body.v}", "{attr.v}", "{body}", `\`, `"`, "x", "&", "=", "%2"}), 1, 3),
		func(p []string) string { return strings.Join(p, "") })
	seeded.Check(t, func(t *rapid.T) {
		value := awkwardText().Draw(t, "value")
		for _, frame := range []string{`{"a": "@"}`, `{"@": 1}`, `[@]`, `a=@`, `@`} {
			checkNoValueAddsAField(t, strings.Replace(frame, "@", inner.Draw(t, "inner"), 1), value)
		}
	})
}

func FuzzBody(f *testing.F) {
	f.Add(`{"a": "\\{body.v}", "b": [{attr.v}, {body}]}`, `", "c": "`)
	f.Add(`a={body.v}&b=%20{body}`, "&c=1")
	f.Fuzz(func(t *testing.T, text, value string) { checkNoValueAddsAField(t, text, value) })
}
