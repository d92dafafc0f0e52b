package main

import (
	"os"
	"path/filepath"
	"regexp"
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

func TestTheBinarysTemplateIsCurrent(t *testing.T) {
	want, err := templateCopy("../../..")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(filepath.Join("../../..", embedded)); string(got) != want {
		t.Errorf("%s is stale (%v); run make generate", embedded, err)
	}
}

func TestNoDescriptionOffersAValueThatItsParameterRefuses(t *testing.T) {
	offer := regexp.MustCompile(`AllowedValues: \[(.*?)\].*Description: ".*: (.*)\."`)
	for _, line := range parameters() {
		if m := offer.FindStringSubmatch(line); m != nil {
			for _, value := range regexp.MustCompile(`, | or `).Split(m[2], -1) {
				if !strings.Contains(m[1], value) {
					t.Errorf("offers %s, which it refuses: %s", value, line)
				}
			}
		}
	}
}
