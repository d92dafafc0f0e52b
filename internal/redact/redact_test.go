package redact

import (
	"fmt"
	"testing"
)

func TestSecretIsRedactedPlainOrQuotedUnlessItIsShort(t *testing.T) {
	for secret, want := range map[string]string{
		"s3cr3t":      `[redacted] and "[redacted]"`,
		"{\"a\":\n1}": `[redacted] and "[redacted]"`,
		"and":         `and and "and"`,
	} {
		if got := without(fmt.Sprintf("%s and %q", secret, secret), secret); got != want {
			t.Errorf("%q: got %s", secret, got)
		}
	}
}
