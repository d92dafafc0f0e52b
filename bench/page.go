package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	pageFile = "performance.md"
	blockEnd = "<!-- /bench -->"
)

// docs is the directory whose page and charts are rewritten, or empty for none.
type docs string

// update puts a suite's section in the page.
func (d docs) update(name, section string) error {
	if d == "" {
		return nil
	}
	page, err := os.ReadFile(filepath.Join(string(d), pageFile))
	if err != nil {
		return err
	}
	updated, err := replaceBlock(string(page), name, section)
	if err != nil {
		return err
	}
	return d.write(pageFile, []byte(updated))
}

func (d docs) write(name string, content []byte) error {
	if d == "" {
		return nil
	}
	return os.WriteFile(filepath.Join(string(d), name), content, 0o644)
}

// replaceBlock swaps what stands between the named block's markers.
func replaceBlock(page, name, section string) (string, error) {
	blockStart := fmt.Sprintf("<!-- bench %s -->\n", name)
	before, rest, _ := strings.Cut(page, blockStart)
	old, after, found := strings.Cut(rest, blockEnd)
	if !found || strings.Contains(old, "<!-- bench ") {
		return "", fmt.Errorf("%s has no block from %s to %s", pageFile, strings.TrimSpace(blockStart), blockEnd)
	}
	return before + blockStart + section + blockEnd + after, nil
}
