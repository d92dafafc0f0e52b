// Package seeded makes property tests draw the same cases in every run.
package seeded

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Check checks a property with a fixed seed, unless -rapid.seed gives another.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	rapid.Check(t, property)
}
