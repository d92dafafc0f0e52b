package placeholder

import "errors"

// A Key names the tenant that a message belongs to.
type Key struct{ template }

// ParseKey takes text with at least one placeholder.
func ParseKey(text string) (*Key, error) {
	t, err := parse(text)
	if err == nil && len(t.fields) == 0 {
		err = errors.New("must name a field of the message, in braces: {body.tenant}, {attr.shop} or {message.group}")
	}
	return &Key{t}, err
}

// Of returns the key, which is blank for a message that lacks one of the fields.
func (k *Key) Of(msg *Message) string {
	key, _ := k.fillShort(msg, func(_ int, v value) (string, error) { return v.text, nil })
	return key
}
