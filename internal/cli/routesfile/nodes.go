package routesfile

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/poller/poller/internal/settings"
)

const (
	// maxErrors keeps the wrong file altogether from filling the screen.
	maxErrors = 20
	// maxMerges ends a chain of "<<" keys, which may be a loop.
	maxMerges = 8
	// maxEntries bounds each mapping and list, which aliases can repeat.
	maxEntries = 100
	// maxExpansion bounds the text of all values, counting each alias anew, as a
	// multiple of the largest file.
	maxExpansion = 4
)

// A parser walks a document and collects what is wrong with it.
type parser struct {
	format
	file     string
	errs     []error
	expanded int // bytes of values so far
}

func (p *parser) place(node *yaml.Node) Place { return Place{p.file, node.Line} }

func (p *parser) fail(at *yaml.Node, format string, args ...any) {
	if len(p.errs) < maxErrors {
		p.errs = append(p.errs, fmt.Errorf("%s: %s", p.place(at), fmt.Sprintf(format, args...)))
	}
}

type field struct {
	word       string // the key, folded
	key, value *yaml.Node
	inBraces   bool
}

// fields lists a mapping's entries, then those that it merges in and does not override.
func (p *parser) fields(mapping *yaml.Node) []field { return p.entries(mapping, maxEntries, fold) }

// entries is fields with its own limit, and its own rule for when two keys are the same.
func (p *parser) entries(mapping *yaml.Node, limit int, wordOf func(key string) string) []field {
	var fields []field
	seen := map[string]*yaml.Node{} // the mapping that gave each word
	for depth := 0; mapping != nil; depth++ {
		if len(mapping.Content) > 2*limit {
			p.fail(mapping, "more than the limit of %d keys", limit)
			break
		}
		var merged *yaml.Node
		for i := 0; i+1 < len(mapping.Content); i += 2 {
			key, value := resolve(mapping.Content[i]), resolve(mapping.Content[i+1])
			switch word := wordOf(key.Value); {
			case key.Tag == "!!merge" && value.Kind == yaml.MappingNode && merged == nil && depth < maxMerges:
				merged = value
			case key.Tag == "!!merge":
				p.fail(key, `"<<" takes one alias of a mapping, at most %d deep`, maxMerges)
			case seen[word] == nil:
				seen[word] = mapping
				fields = append(fields, field{word, key, value, mapping.Style&yaml.FlowStyle != 0})
			case seen[word] == mapping:
				p.fail(key, "%.60q is given twice", key.Value)
			}
		}
		mapping = merged
	}
	return fields
}

// value is the setting that f gives.
func (p *parser) value(s *settings.Setting, f field) Value {
	return Value{Text: p.text(s, f), Key: f.key.Value, Place: p.place(f.key)}
}

// text gives a value the form that it would have in a variable.
func (p *parser) text(s *settings.Setting, f field) string {
	var parts []string
	switch items := f.value.Content; {
	case len(items) > 2*maxEntries:
		p.fail(f.key, "%.60q has too many entries", f.key.Value)
	case s.Form == settings.Headers && f.value.Kind == yaml.MappingNode:
		return p.headers(f.value)
	case s.Form == settings.Headers && f.value.Kind == yaml.SequenceNode:
		for _, item := range items {
			if item = resolve(item); item.Kind == yaml.MappingNode && len(item.Content) == 2 {
				parts = append(parts, p.headers(item))
			} else {
				parts = append(parts, p.scalar(f.key, item))
			}
		}
		return strings.Join(parts, "\n")
	case s.Form == settings.Numbers && f.value.Kind == yaml.SequenceNode:
		for _, item := range items {
			parts = append(parts, p.number(f.key, resolve(item)))
		}
		return strings.Join(parts, ",")
	case s.Form == settings.List && f.value.Kind == yaml.SequenceNode:
		for _, item := range items {
			parts = append(parts, p.scalar(f.key, resolve(item)))
		}
		return strings.Join(parts, ",")
	case s.Form == settings.Number, s.Form == settings.Numbers:
		return p.number(f.key, f.value)
	}
	return p.scalar(f.key, f.value)
}

// number takes 5.0 for 5, as programs that write JSON do.
func (p *parser) number(key, value *yaml.Node) string {
	return strings.TrimSuffix(p.scalar(key, value), ".0")
}

func (p *parser) headers(mapping *yaml.Node) string {
	var lines []string
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key := resolve(mapping.Content[i])
		line := p.scalar(key, key) + ": " + strings.TrimSpace(p.scalar(key, resolve(mapping.Content[i+1])))
		if strings.ContainsAny(line, "\r\n") || strings.Contains(key.Value, ":") {
			p.fail(key, `a header must be one line of "Name: value"`)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// scalar returns a value as it is written, so that 010, "10" and no mean what
// they would in a variable.
func (p *parser) scalar(key, value *yaml.Node) string {
	switch p.expanded += len(value.Value); {
	case p.expanded > maxExpansion*p.maxBytes:
		p.fail(key, "aliases expand to more than the limit of %s", sizeText(maxExpansion*p.maxBytes))
	case value.Kind == yaml.MappingNode && value.Style == yaml.FlowStyle:
		p.fail(key, "%.60q takes one value; put quotes around one that starts with {", key.Value)
	case value.Kind != yaml.ScalarNode:
		p.fail(key, "%.60q takes one value, not a list or further keys", key.Value)
	case !strings.HasPrefix(value.ShortTag(), "!!") && p.discreet:
		p.fail(key, "%.60q has a tag, which means nothing here; put quotes around a value that starts with !", key.Value)
	case !strings.HasPrefix(value.ShortTag(), "!!"):
		p.fail(key, "%.60q has the tag %.20s, which means nothing here; write the value itself", key.Value, value.Tag)
	case !isNull(value):
		return value.Value
	}
	return ""
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }
