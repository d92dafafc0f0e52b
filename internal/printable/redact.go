package printable

import (
	"strconv"
	"strings"
)

// minRedacted is the shortest secret: a shorter one could match any text's own words.
const minRedacted = 6

// Redact takes a secret out of text, where it stands as it is or quoted by %q.
func Redact(text, secret string) string {
	if len(secret) < minRedacted || len(secret) > len(text) {
		return text
	}
	text = strings.ReplaceAll(text, secret, "[redacted]")
	if strings.Contains(text, `\`) { // else nothing in it is escaped
		quoted := strconv.Quote(secret)
		text = strings.ReplaceAll(text, quoted[1:len(quoted)-1], "[redacted]")
	}
	return text
}
