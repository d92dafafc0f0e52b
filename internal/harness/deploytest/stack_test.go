package deploytest

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

const root = "../../.."

// parameters are the overrides of one deployment.
type parameters map[string]string

// A stack is template.yaml under some parameters. It evaluates the functions
// that the template uses, and fails the test on any other.
type stack struct {
	t      *testing.T
	values parameters

	Parameters map[string]struct {
		Default       string   `yaml:"Default"`
		AllowedValues []string `yaml:"AllowedValues"`
	} `yaml:"Parameters"`
	Rules map[string]struct {
		Assertions []struct {
			Assert      yaml.Node `yaml:"Assert"`
			Description string    `yaml:"AssertDescription"`
		} `yaml:"Assertions"`
	} `yaml:"Rules"`
	Conditions map[string]yaml.Node `yaml:"Conditions"`
	Resources  map[string]struct {
		Type       string    `yaml:"Type"`
		Condition  string    `yaml:"Condition"`
		Properties yaml.Node `yaml:"Properties"`
	} `yaml:"Resources"`
}

func newStack(t *testing.T, overrides parameters) *stack {
	t.Helper()
	return stackOf(t, readFile(t, "template.yaml"), overrides)
}

func stackOf(t *testing.T, template []byte, overrides parameters) *stack {
	t.Helper()
	s := &stack{t: t, values: parameters{
		"AWS::Partition": "aws", "AWS::Region": "us-east-1", "AWS::AccountId": "123456789012", "AWS::StackName": "poller",
	}}
	if err := yaml.Unmarshal(template, s); err != nil {
		t.Fatal(err)
	}
	for name, p := range s.Parameters {
		s.values[name] = p.Default
	}
	for name, value := range overrides {
		p, ok := s.Parameters[name]
		if !ok || p.AllowedValues != nil && !slices.Contains(p.AllowedValues, value) {
			t.Fatalf("the template does not take %s=%s", name, value)
		}
	}
	maps.Copy(s.values, overrides)
	return s
}

func readFile(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// refusals describes each rule that the parameters break.
func (s *stack) refusals() []string {
	var broken []string
	for _, rule := range s.Rules {
		for _, a := range rule.Assertions {
			if !s.holds(&a.Assert) {
				broken = append(broken, a.Description)
			}
		}
	}
	return broken
}

// created lists the resources of a type whose conditions hold.
func (s *stack) created(resourceType string) []string {
	var names []string
	for name, r := range s.Resources {
		if r.Type == resourceType && s.exists(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (s *stack) exists(resource string) bool {
	r, ok := s.Resources[resource]
	return ok && (r.Condition == "" || s.condition(r.Condition))
}

func properties[T any](s *stack, resource string) T {
	s.t.Helper()
	var value T
	node := s.Resources[resource].Properties
	if err := s.eval(&node).Decode(&value); err != nil {
		s.t.Fatalf("%s: %v", resource, err)
	}
	return value
}

func (s *stack) condition(name string) bool {
	node, ok := s.Conditions[name]
	if !ok {
		s.t.Fatalf("no condition %s", name)
	}
	return s.holds(&node)
}

func (s *stack) holds(n *yaml.Node) bool {
	args := n.Content
	switch {
	case n.Tag == "!Condition":
		return s.condition(n.Value)
	case n.Tag == "!Not":
		return !s.holds(args[0])
	case n.Tag == "!Or":
		return slices.ContainsFunc(args, s.holds)
	case n.Tag == "!And":
		return !slices.ContainsFunc(args, func(arg *yaml.Node) bool { return !s.holds(arg) })
	case n.Tag == "!Equals":
		return s.eval(args[0]).Value == s.eval(args[1]).Value
	case n.Kind == yaml.MappingNode && args[0].Value == "Fn::Contains":
		return slices.Contains(s.texts(args[1].Content[0]), s.eval(args[1].Content[1]).Value)
	}
	s.t.Fatalf("line %d: unknown condition function %s", n.Line, n.Tag)
	return false
}

var placeholder = regexp.MustCompile(`\$\{([^}]+)\}`)

// eval returns n without functions, or nil for AWS::NoValue.
func (s *stack) eval(n *yaml.Node) *yaml.Node {
	args := n.Content
	switch n.Tag {
	case "!Ref", "!GetAtt":
		if n.Value == "AWS::NoValue" {
			return nil
		}
		return text(s.lookUp(n.Value))
	case "!Sub":
		return text(placeholder.ReplaceAllStringFunc(n.Value, func(m string) string { return s.lookUp(m[2 : len(m)-1]) }))
	case "!If":
		if s.condition(args[0].Value) {
			return s.eval(args[1])
		}
		return s.eval(args[2])
	case "!Join":
		return text(strings.Join(s.texts(args[1]), args[0].Value))
	case "!Split":
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for part := range strings.SplitSeq(s.eval(args[1]).Value, args[0].Value) {
			list.Content = append(list.Content, text(part))
		}
		return list
	case "!Select":
		list := s.texts(args[1])
		i, err := strconv.Atoi(args[0].Value)
		if err != nil || i >= len(list) {
			s.t.Fatalf("line %d: cannot select item %s of %q", n.Line, args[0].Value, list)
		}
		return text(list[i])
	case "!!map", "!!seq":
		return s.evalItems(n)
	}
	if !strings.HasPrefix(n.Tag, "!!") {
		s.t.Fatalf("line %d: unknown function %s", n.Line, n.Tag)
	}
	return n
}

func (s *stack) evalItems(n *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: n.Kind}
	for _, item := range n.Content {
		switch value := s.eval(item); {
		case value != nil:
			out.Content = append(out.Content, value)
		case n.Kind == yaml.MappingNode:
			out.Content = out.Content[:len(out.Content)-1] // its key goes too
		}
	}
	return out
}

// lookUp gives a parameter's value. A resource or its attribute stands for itself, as <NewQueue.Arn>.
func (s *stack) lookUp(name string) string {
	if value, ok := s.values[name]; ok {
		return value
	}
	if resource, _, _ := strings.Cut(name, "."); !s.exists(resource) {
		s.t.Fatalf("%s is used, but not created", name)
	}
	return fmt.Sprintf("<%s>", name)
}

func (s *stack) texts(list *yaml.Node) []string {
	var values []string
	for _, item := range s.eval(list).Content {
		values = append(values, item.Value)
	}
	return values
}

func text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}
