package stack

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A template is template.yaml, being edited. Users edit that file too, so a part
// may be missing: err then names the first, and the edits to it go nowhere.
type template struct {
	doc yaml.Node
	err error
}

func (t *template) lacks(part string) *yaml.Node {
	t.err = cmp.Or(t.err, fmt.Errorf("template.yaml has no %s, which a routes file's template is made from", part))
	return &yaml.Node{}
}

// at follows keys from the root.
func (t *template) at(keys ...string) *yaml.Node { return t.under(t.doc.Content[0], keys...) }

// under follows keys from node. Of a list, it takes the first item.
func (t *template) under(node *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		if node.Kind == yaml.SequenceNode && len(node.Content) > 0 {
			node = node.Content[0]
		}
		i := indexOf(node, key)
		if i < 0 {
			return t.lacks(strings.Join(keys, "."))
		}
		node = node.Content[i+1]
	}
	return node
}

func (t *template) set(mapping *yaml.Node, key string, value *yaml.Node) {
	if i := indexOf(mapping, key); i >= 0 {
		mapping.Content[i+1] = value
		return
	}
	mapping.Content = append(mapping.Content, text(key), value)
}

func (t *template) remove(mapping *yaml.Node, key string) {
	i := indexOf(mapping, key)
	if i < 0 {
		t.lacks(key)
		return
	}
	mapping.Content = slices.Delete(mapping.Content, i, i+2)
}

func indexOf(mapping *yaml.Node, key string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// pairs yields a mapping's keys and values, in order.
func pairs(mapping *yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		for pair := range slices.Chunk(mapping.Content, 2) {
			if !yield(pair[0].Value, pair[1]) {
				return
			}
		}
	}
}

// clone leaves out the comments, which speak of the original.
func clone(node *yaml.Node) *yaml.Node {
	copied := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value, Alias: node.Alias}
	for _, child := range node.Content {
		copied.Content = append(copied.Content, clone(child))
	}
	return copied
}

func text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

// quoted is for text from the routes file: bare, CloudFormation's YAML would read a queue called no as false.
func quoted(value string) *yaml.Node {
	node := text(value)
	node.Style = yaml.DoubleQuotedStyle
	return node
}

// parse takes YAML that this package wrote.
func parse(source string) *yaml.Node {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(source), &doc); err != nil {
		panic(err)
	}
	return doc.Content[0]
}
