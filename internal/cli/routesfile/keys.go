package routesfile

import (
	"strings"
	"unicode"

	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/internal/suggest"
)

// maxKey is longer than any spelling of a known key.
const maxKey = 100

const deadLetterKey = "dead-letter-queue"

// fold makes one word of rate-limit, rateLimit, "Rate Limit" and POLLER_RATE_LIMIT.
func fold(key string) string {
	word := strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, key[:min(len(key), maxKey)])
	return strings.TrimPrefix(word, "poller")
}

func lookUp(word string) (*settings.Setting, bool) {
	for _, s := range settings.All() {
		if fold(s.Name) == word {
			return s, true
		}
	}
	return nil, false
}

func routeKeys() []string {
	keys := []string{"name", deadLetterKey}
	for _, s := range settings.All() {
		if s.Section != settings.WholeRun {
			keys = append(keys, s.Flag())
		}
	}
	return keys
}

// misplaced refuses a key, and says where it belongs if it is a setting.
func (p *parser) misplaced(f field) {
	switch s, known := lookUp(f.word); {
	case !known && f.word != fold(deadLetterKey):
		p.unknown(f, []string{"version", "defaults", "routes"})
	case known && s.Section == settings.WholeRun:
		p.fail(f.key, "%.60q applies to the whole run: set %s or --%s instead", f.key.Value, s.Name, s.Flag())
	default:
		p.fail(f.key, `%.60q belongs in a route, or under "defaults"`, f.key.Value)
	}
}

func (p *parser) unknown(f field, known []string) {
	// "target:https://..." is all key, and what follows the colon may be secret.
	if key, _, found := strings.Cut(f.key.Value, ":"); found {
		p.fail(f.key, "%.60q needs a space after its colon", key)
		return
	}
	if f.inBraces && isNull(f.value) { // so may be the rest of the value before it
		p.fail(f.key, "a key with no value; inside { }, put quotes around a value that holds a comma")
		return
	}
	p.fail(f.key, "unknown key %.60q; the nearest is %q", f.key.Value, suggest.Nearest(f.key.Value, known))
}
