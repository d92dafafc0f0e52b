package placeholder

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/poller/poller/internal/jsonscan"
)

// find returns the part of valid JSON at a dotted path, as written, or "".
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
	s := jsonscan.Scanner{Rest: text}
	switch s.Token() {
	case "{":
		for s.More() { // of a repeated key the last counts, as in most decoders
			if name, value := s.Token(), s.Value(); jsonscan.Unquote(name) == key {
				found = value
			}
		}
	case "[":
		for index, err := strconv.ParseUint(key, 10, 31); err == nil && s.More(); index-- {
			if value := s.Value(); index == 0 {
				return value
			}
		}
	}
	return found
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
