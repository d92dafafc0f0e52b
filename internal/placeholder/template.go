// Package placeholder puts fields of a message into a URL, a header, a body or a key,
// where {body.order.id}, {attr.NAME}, {message.id} and {message.group} stand for them.
//
// The sender picks the values, so each is escaped for its place, and no error
// quotes one.
package placeholder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/poller/poller/internal/suggest"
)

// maxQuoted keeps out of errors a token that was pasted between braces.
const maxQuoted = 40

// lookalike matches a dotted name in braces, however it is spelt, and the start
// of a placeholder that is never closed.
var lookalike = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\s*[\pL_$][\pL\pN_\[\]-]*\.[\pL\pN_.$*\[\]-]*\s*\}|\{(?:body|attr|message)\.[^{}]*\}?`)
})

// A template is text with fields in it: texts[0], fields[0], texts[1] and so on.
type template struct {
	texts  []string
	fields []field
}

func parse(text string) (template, error) {
	var t template
	end := 0
	for _, at := range lookalike().FindAllStringIndex(text, -1) {
		found := text[at[0]:at[1]]
		f, ok := parseField(found)
		if !ok {
			return template{}, misspelt(found)
		}
		if strings.HasSuffix(text[:at[0]], "{") && strings.HasPrefix(text[at[1]:], "}") {
			return template{}, fmt.Errorf("%s takes single braces", f)
		}
		t.texts, t.fields = append(t.texts, text[end:at[0]]), append(t.fields, f)
		end = at[1]
	}
	t.texts = append(t.texts, text[end:])
	return t, nil
}

func misspelt(found string) error {
	switch {
	case !strings.HasSuffix(found, "}"):
		return errors.New("a placeholder has no closing brace")
	case len(found) > maxQuoted:
		return errors.New("a dotted name in braces is none of {body.FIELD}, {attr.NAME}, {message.id} and {message.group}")
	}
	return fmt.Errorf("%q is not a placeholder; the nearest is {%s}", found, nearest(found))
}

func nearest(found string) string {
	// items[0].sku is written items.0.sku.
	keys := strings.FieldsFunc(found, func(r rune) bool { return r == '.' || notInName(r) })
	if len(keys) > 2 && keys[0] == "message" { // message.body.id
		keys = keys[1:]
	}
	typed, name := strings.ToLower(keys[0]), cmp.Or(strings.Join(keys[1:], "."), "NAME")
	root := suggest.Nearest(typed, []string{"body", "attr", "message"})
	switch {
	case typed == "$":
		return "body." + name
	case typed == "msg" || typed[0] == 'm' && root == "message":
		return "message." + suggest.Nearest(name, []string{"id", "group"})
	case typed[0] == root[0]:
		return root + "." + name
	}
	return "body." + strings.Join(keys, ".") // the root was left out
}

// An escape makes the value of a template's ith field fit for its place.
type escape func(i int, v value) (string, error)

// fillShort is fill for a URL, a header or a key.
func (t template) fillShort(msg *Message, escape escape) (string, error) {
	return t.fill(msg, func(i int, v value) (string, error) {
		if err := v.checkShort(); err != nil {
			return "", err
		}
		return escape(i, v)
	})
}

func (t template) fill(msg *Message, escape escape) (string, error) {
	inBody := func(f field) bool { return f.root == "body" && f != wholeBody }
	isJSON := slices.ContainsFunc(t.fields, inBody) && json.Valid([]byte(msg.Body))
	var out strings.Builder
	out.WriteString(t.texts[0])
	for i, f := range t.fields {
		v, err := f.of(msg, isJSON)
		if err == nil {
			v.text, err = escape(i, v)
		}
		if err != nil {
			return "", fmt.Errorf("cannot fill %s: %w", f, err)
		}
		out.WriteString(v.text)
		out.WriteString(t.texts[i+1])
	}
	return out.String(), nil
}
