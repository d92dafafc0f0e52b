package main

import (
	"os"
	"testing"
)

func TestOnlyTheNamedBlockIsReplaced(t *testing.T) {
	const page = "intro\n<!-- bench a -->\nold a\n<!-- /bench -->\nnote\n<!-- bench b -->\nold b\n<!-- /bench -->\n"
	const want = "intro\n<!-- bench a -->\nnew\n<!-- /bench -->\nnote\n<!-- bench b -->\nold b\n<!-- /bench -->\n"
	if got, err := replaceBlock(page, "a", "new\n"); got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestABlockWithoutItsMarkersIsRefused(t *testing.T) {
	for _, page := range []string{"", "<!-- bench a -->\nold", "<!-- bench a -->\nnote\n<!-- bench b -->\n<!-- /bench -->"} {
		if got, err := replaceBlock(page, "a", "new\n"); err == nil {
			t.Errorf("%q became %q", page, got)
		}
	}
}

func TestThePageHasABlockForEverySuite(t *testing.T) {
	page, err := os.ReadFile("../docs/contributors/" + pageFile)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range append([]suite{{name: "conditions"}}, suites...) {
		if _, err := replaceBlock(string(page), s.name, ""); err != nil {
			t.Error(err)
		}
	}
}
