package suggest

import "testing"

func TestNearestForgivesSlipsAndMissingParts(t *testing.T) {
	known := []string{"name", "queue", "target", "linger", "rate-limit", "run-max-messages", "http-headers", "http-worker-headers"}
	for word, want := range map[string]string{
		"qeueu":        "queue",
		"TARGTE":       "target",
		"rate":         "rate-limit",
		"queue-url":    "queue",
		"max-messages": "run-max-messages",
		"headers":      "http-headers",
	} {
		if got := Nearest(word, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
