package placeholder

import (
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/poller/poller/internal/jsonscan"
)

// maxTemplateBytes refuses a body's template unread.
const maxTemplateBytes = 64 << 10

// A Body is the template of a request's body. In it {body} is a placeholder too,
// for the whole of the message's.
type Body struct {
	template
	escape escape
}

// ParseBody refuses a template in which a value could be more than a value. The
// content type says how values are escaped.
func ParseBody(text, contentType string) (*Body, error) {
	switch text = strings.TrimPrefix(text, "\ufeff"); {
	case len(text) > maxTemplateBytes:
		return nil, fmt.Errorf("the template has %d bytes, and the limit is %d", len(text), maxTemplateBytes)
	case !utf8.ValidString(text):
		return nil, errors.New("the template is not UTF-8 text")
	case strings.Contains(text, "{{body}}"):
		return nil, errors.New("{body} takes single braces")
	}
	t, err := parse(text)
	if err != nil {
		return nil, err
	}
	b := &Body{template: t.withWholeBody()}
	quoted, sample := b.inStrings()
	switch kind, _, _ := mime.ParseMediaType(contentType); {
	case kind == "application/x-www-form-urlencoded":
		b.escape, err = escapeForm, b.checkForm()
	case strings.Contains(kind, "json") || isObjectOrArray(sample):
		b.escape, err = b.escapeJSON(quoted), checkJSON(sample)
		if err == nil {
			err = b.checkKeys(quoted, sample)
		}
	case kind == "text/plain" || len(b.fields) == 0:
		b.escape = textOf
	default:
		err = errors.New("values can be escaped only for JSON, application/x-www-form-urlencoded and text/plain, and the content type is none of them")
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Fill returns the body for msg.
func (b *Body) Fill(msg *Message) (string, error) { return b.fill(msg, b.escape) }

func (t template) withWholeBody() (whole template) {
	for i, text := range t.texts {
		for j, part := range strings.Split(text, wholeBody.String()) {
			if whole.texts = append(whole.texts, part); j > 0 {
				whole.fields = append(whole.fields, wholeBody)
			}
		}
		if i < len(t.fields) {
			whole.fields = append(whole.fields, t.fields[i])
		}
	}
	return whole
}

func textOf(_ int, v value) (string, error) {
	if v.json == "null" {
		return "", errNull
	}
	return v.text, nil
}

func escapeForm(i int, v value) (string, error) {
	text, err := textOf(i, v)
	return url.QueryEscape(text), err
}

func (t template) checkForm() error {
	// JSON in a form's value would need its values escaped twice.
	sample := strings.Join(t.texts, "\x00")
	if _, err := url.ParseQuery(sample); err != nil || strings.ContainsAny(sample, "{}\"\r\n") {
		return errors.New("not a form such as to=ops&text={body.text}; percent-encode its own braces, quotes, semicolons, line breaks and percent signs")
	}
	for pair := range strings.SplitSeq(sample, "&") {
		if name, _, _ := strings.Cut(pair, "="); strings.Contains(name, "\x00") {
			return errors.New("a placeholder stands in a field's name, but a message must not pick the fields")
		}
	}
	return nil
}

func checkJSON(sample string) error {
	syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(sample), new(json.RawMessage)))
	if !bad {
		return nil
	}
	// Not the decoder's words, which may quote the sample's filling.
	before := sample[:max(syntax.Offset-1, 0)]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return fmt.Errorf(`not JSON at line %d, column %d; write it as in {"text": "new: {body.name}", "tags": {body.tags}}, or set another content type`,
		strings.Count(before, "\n")+1, utf8.RuneCountInString(line)+1)
}

// checkKeys takes what inStrings gave, which is JSON.
func (t template) checkKeys(quoted []bool, sample string) error {
	at := 0
	for i, f := range t.fields {
		if at += len(t.texts[i]) + len(f.String()); !quoted[i] {
			continue
		}
		s := jsonscan.Scanner{Rest: `"` + sample[at:]}
		if s.Token(); strings.HasPrefix(strings.TrimLeft(s.Rest, jsonscan.Space), ":") {
			return fmt.Errorf("%s stands in a field's name, but a message must not pick the fields", f)
		}
	}
	return nil
}

func (t template) escapeJSON(quoted []bool) escape {
	return func(i int, v value) (string, error) {
		switch {
		case !utf8.ValidString(v.text):
			return "", errors.New("it is not UTF-8 text, which JSON must be")
		case quoted[i] && v.json == "null":
			return "", errNull
		case quoted[i]:
			text := v.quote()
			return text[1 : len(text)-1], nil
		case t.fields[i] == wholeBody && !json.Valid([]byte(v.text)):
			return "", fmt.Errorf(`%w; in quotes, as "{body}", it is sent as text`, errNotJSON)
		case t.fields[i] == wholeBody, v.bare():
			return v.text, nil
		}
		return v.quote(), nil
	}
}

// quote gives the value's text as a JSON string.
func (v value) quote() string {
	if v.json != "" && !v.bare() {
		return v.json
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v.text) // no string fails
	return strings.TrimSuffix(out.String(), "\n")
}
