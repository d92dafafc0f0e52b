package secret

import (
	"encoding/json"
	"fmt"
	"sync"
)

// A Value is what a secret held when it was read.
type Value struct {
	// Label names the secret in an error.
	Label string
	Text  string

	decode   sync.Once // thousands of endpoints may each want a field
	fields   map[string]json.RawMessage
	isObject bool
}

// Field is the string or number under one key of the secret's JSON. An error
// reads on from the secret's label.
func (v *Value) Field(key string) (string, error) {
	v.decode.Do(func() { v.isObject = json.Unmarshal([]byte(v.Text), &v.fields) == nil })
	if !v.isObject {
		return "", fmt.Errorf("is not a JSON object, which {secret:%s} needs", key)
	}
	field, ok := v.fields[key]
	if !ok {
		return "", fmt.Errorf("has no key %q", key)
	}
	var text string
	var number json.Number
	if json.Unmarshal(field, &text) != nil && json.Unmarshal(field, &number) != nil {
		return "", fmt.Errorf("has neither a string nor a number under %q", key)
	}
	return text + number.String(), nil
}
