package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestGeneratedTextIsCurrent(t *testing.T) {
	for name, parts := range files() {
		current, fresh, err := regenerate(filepath.Join("../../..", name), parts)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(strings.Split(current, "\n"), strings.Split(fresh, "\n")); diff != "" {
			t.Errorf("%s is stale; run make generate (-is +should be):\n%s", name, diff)
		}
	}
}
