// Command generate rewrites the parts of template.yaml and docs/settings.md that
// follow from the table of settings, and copies the template to where the binary
// embeds it. Its argument is the repository's root.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/poller/poller/internal/settings"
)

// A part is the lines of a file between "generated: NAME" and "end of generated".
type part struct {
	name  string
	lines []string
}

func files() map[string][]part {
	return map[string][]part{
		"template.yaml": {{"parameters", parameters()}, {"variables", variables()}},
		"docs/settings.md": {
			{"everyday", table(settings.Everyday)},
			{"delivery", table(settings.Delivery)},
			{"HTTP target", table(settings.HTTPTarget)},
			{"other targets", table(settings.OtherTargets)},
			{"whole run", table(settings.WholeRun)},
			{"tuning", table(settings.Tuning)},
		},
	}
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: generate ROOT")
	}
	for name, parts := range files() {
		path := filepath.Join(os.Args[1], name)
		_, fresh, err := regenerate(path, parts)
		if err == nil {
			err = os.WriteFile(path, []byte(fresh), 0o644)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	copied, err := templateCopy(os.Args[1])
	if err == nil {
		err = os.WriteFile(filepath.Join(os.Args[1], embedded), []byte(copied), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

const embedded = "internal/cli/stack/template.yaml"

// templateCopy is what embedded should hold.
func templateCopy(root string) (string, error) {
	data, err := os.ReadFile(filepath.Join(root, "template.yaml"))
	return string(data) + "# Copied by make generate. Edit the template.yaml at the root, not this.\n", err
}

// regenerate returns a file's text as it is, and as it should be.
func regenerate(path string, parts []part) (current, fresh string, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", "", err
	}
	fresh = string(data)
	for _, p := range parts {
		marks := regexp.MustCompile(`(?m)^( *).*generated: ` + p.name + `\b.*\n((?s:.*?))^.*end of generated`)
		at := marks.FindStringSubmatchIndex(fresh)
		if at == nil {
			return "", "", fmt.Errorf("%s: the marks around %q are gone", path, p.name)
		}
		var body strings.Builder
		for _, line := range p.lines {
			body.WriteString(fresh[at[2]:at[3]] + line + "\n")
		}
		fresh = fresh[:at[4]] + body.String() + fresh[at[5]:]
	}
	return string(data), fresh, nil
}
