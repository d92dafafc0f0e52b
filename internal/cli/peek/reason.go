package peek

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/poller/poller/internal/printable"
)

const (
	// maxReason keeps a reason's filter well within a pattern's limit.
	maxReason = 200
	// An id, a time or a port has at least this many digits, and a status has fewer.
	minIDDigits = 4
)

var (
	words       = regexp.MustCompile(`[\w-]+`)
	escapeStars = strings.NewReplacer(`\`, `\\`, `*`, `\*`)
)

// wildcards returns two wildcard patterns that match reason. The first is as
// exact as its length allows. The second has a star for each id, so that
// "order 10482 not found" and "order 10483 not found" count as one reason.
func wildcards(reason string) (exact, general string) {
	short := shorten(reason, maxReason)
	exact = escapeStars.Replace(short)
	general = words.ReplaceAllStringFunc(exact, func(word string) string {
		digits := 0
		for _, r := range word {
			if '0' <= r && r <= '9' {
				digits++
			}
		}
		if digits >= minIDDigits {
			return "*"
		}
		return word
	})
	if short == reason {
		return exact, general
	}
	if endsInID := !strings.HasSuffix(short, "*") && strings.HasSuffix(general, "*"); !endsInID {
		general += "*"
	}
	return exact + "*", general
}

// shorten returns a copy of up to n characters, which does not keep text in memory.
func shorten(text string, n int) string {
	for i := range text {
		if n--; n < 0 {
			return strings.Clone(text[:i])
		}
	}
	return text
}

// filterFlag is the flag that picks a reason, quoted for a shell.
func filterFlag(wildcard string) string {
	item := `{"exists":false}`
	if wildcard != "" {
		quoted, _ := json.Marshal(wildcard)
		item = strings.ReplaceAll(string(printable.JSON(quoted)), "'", `\u0027`)
	}
	if strings.ContainsAny(wildcard, `*\`) {
		item = `{"wildcard":` + item + `}`
	}
	return `--filter '{"failure":{"error":[` + item + `]}}'`
}
