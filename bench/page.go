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

// publish prints the finished section and, with -docs, puts it in the page.
func (b *bench) publish(name string) error {
	section := b.flush()
	if b.docs == "" {
		return nil
	}
	page, err := os.ReadFile(filepath.Join(b.docs, pageFile))
	if err != nil {
		return err
	}
	updated, err := replaceBlock(string(page), name, section)
	if err != nil {
		return err
	}
	return b.writeDoc(pageFile, []byte(updated))
}

// writeDoc does nothing without -docs.
func (b *bench) writeDoc(name string, content []byte) error {
	if b.docs == "" {
		return nil
	}
	return os.WriteFile(filepath.Join(b.docs, name), content, 0o644)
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
