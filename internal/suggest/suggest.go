// Package suggest finds the word that a misspelt one was meant to be.
package suggest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxWord bounds the work: no known word is nearly this long.
const maxWord = 64

// Nearest returns the known word, of at least one, that is most like word.
func Nearest(word string, known []string) string {
	word = strings.ToLower(word[:min(len(word), maxWord)])
	distance := func(candidate string) int {
		// People leave parts out ("rate") or add them ("queue-url") more often
		// than they make as many slips.
		edits := levenshtein.ComputeDistance(word, candidate)
		if len(word) > 2 && (strings.Contains(candidate, word) || strings.Contains(word, candidate)) {
			return maxWord + edits
		}
		return maxWord * edits
	}
	return slices.MinFunc(known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
}
