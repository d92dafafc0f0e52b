package placeholder

import (
	"encoding/json"
	"strconv"
	"strings"
)

const jsonSpace = " \t\r\n"

// find returns the part of valid JSON at a dotted path, as written, or "". It
// copies nothing: encoding/json takes 70 times a long list's size to reach one item.
func find(text, path string) string {
	for key := range strings.SplitSeq(path, ".") {
		if text = member(text, key); text == "" {
			break
		}
	}
	return text
}

// member is what an object has under key, or an array at that index, or "".
func member(text, key string) (found string) {
	text = strings.TrimLeft(text, jsonSpace)
	switch rest := text[1:]; text[0] {
	case '{':
		// Of a repeated key the last counts, as in most decoders.
		for name, rest := nextValue(rest); name != ""; name, rest = nextValue(rest) {
			var value string
			if value, rest = nextValue(rest); unquote(name) == key {
				found = value
			}
		}
	case '[':
		if index, err := strconv.ParseUint(key, 10, 31); err == nil {
			for found, rest = nextValue(rest); found != "" && index > 0; index-- {
				found, rest = nextValue(rest)
			}
		}
	}
	return found
}

// nextValue cuts the next key or value from the inside of a valid object or
// array. At the closing bracket it is "".
func nextValue(text string) (value, rest string) {
	text = strings.TrimLeft(text, jsonSpace+",:")
	if !strings.ContainsAny(text[:1], `{["`) {
		end := strings.IndexAny(text, jsonSpace+",]}")
		return text[:end], text[end:]
	}
	depth, inString := 0, false
	for i := 0; ; i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{', c == '[':
			depth++
		case c == '}', c == ']':
			depth--
		}
		if depth == 0 && !inString {
			return text[:i+1], text[i+1:]
		}
	}
}

// unquote decodes a valid JSON string.
func unquote(quoted string) string {
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal([]byte(quoted), &text)
	return text
}

// inStrings says of each field whether it stands inside a JSON string, and gives
// the template with a value for each. If that sample is JSON, any escaped values give JSON.
func (t template) inStrings() (quoted []bool, sample string) {
	quoted, sample = make([]bool, len(t.fields)), t.texts[0]
	quotes, unescaped := 0, strings.NewReplacer(`\\`, "", `\"`, "")
	for i := range t.fields {
		quotes += strings.Count(unescaped.Replace(t.texts[i]), `"`)
		// Neither can complete a number, a word or an escape that the text has begun.
		if quoted[i] = quotes%2 == 1; quoted[i] {
			sample += strings.Repeat("x", len(t.fields[i].String()))
		} else {
			sample += "null" + strings.Repeat(" ", len(t.fields[i].String())-len("null")) // an error's place stays true
		}
		sample += t.texts[i+1]
	}
	return quoted, sample
}

func isObjectOrArray(text string) bool {
	text = strings.TrimSpace(text)
	return (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && json.Valid([]byte(text))
}
