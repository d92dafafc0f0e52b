// Package routesfile reads the YAML or JSON file that lists several routes, and
// the one that lists a route's endpoints. It checks a file's shape and keys, and
// leaves each value as text with its line.
package routesfile

import (
	"errors"
	"maps"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/poller/poller/internal/settings"
)

const (
	version   = 1
	maxBytes  = 256 << 10
	maxRoutes = 100
	maxName   = 80
)

var routesFormat = format{maxBytes: maxBytes, shape: `"routes:" and a list of routes under it`, oneDocument: "put all routes in one list"}

// A Place is where something stands in a file.
type Place struct {
	File string
	Line int
}

func (p Place) String() string { return p.File + ":" + strconv.Itoa(p.Line) }

// A Value is a setting's text, with its key as the file spells it.
type Value struct {
	Text, Key string
	Place     Place
}

// A Route is one entry of the file's list.
type Route struct {
	// Name is blank if the file gives none.
	Name  string
	Place Place
	// Values holds the route's own keys over the file's defaults, by variable name.
	Values map[string]Value
	// DeadLetter is the queue's dead-letter queue, [NoDeadLetter], or blank if the
	// file does not say. It is for deploying: a run asks SQS.
	DeadLetter Value
}

// NoDeadLetter says that a queue has no dead-letter queue.
const NoDeadLetter = "none"

// IsInline reports whether config is a file's content, not its path.
func IsInline(config string) bool {
	return strings.HasPrefix(config, "{") || strings.HasPrefix(config, "[") ||
		strings.Contains(config, "\n") || strings.Contains(config, ": ")
}

// ReadFile returns a file's content, or enough of it for [Parse] to refuse.
func ReadFile(path string) ([]byte, error) { return routesFormat.read(path) }

// Parse returns the routes in data, or all that is wrong with it. Errors start
// with name.
func Parse(name string, data []byte) ([]Route, error) {
	root, err := routesFormat.decode(name, data)
	if err != nil {
		return nil, err
	}
	p := parser{format: routesFormat, file: name}
	routes := p.document(root)
	if len(p.errs) > 0 {
		return nil, errors.Join(p.errs...)
	}
	return routes, nil
}

// topFields returns the root's keys, unless its shape or its version is wrong.
func (p *parser) topFields(root *yaml.Node) (fields []field, ok bool) {
	if root.Kind != yaml.MappingNode {
		p.fail(root, "want %s", p.shape)
		return nil, false
	}
	fields = p.fields(root)
	// A later version may have other keys, so nothing else is judged.
	for _, f := range fields {
		if f.word == "version" && !p.version(f) {
			return nil, false
		}
	}
	return fields, true
}

func (p *parser) document(root *yaml.Node) []Route {
	fields, ok := p.topFields(root)
	if !ok {
		return nil
	}
	var list *yaml.Node
	defaults := Route{Values: map[string]Value{}}
	for _, f := range fields {
		switch f.word {
		case "version":
		case "routes":
			list = f.value
		case "defaults":
			p.defaults(f.value, &defaults)
		default:
			p.misplaced(f)
		}
	}
	if list == nil {
		if len(p.errs) == 0 {
			p.fail(root, `no "routes" key`)
		}
		return nil
	}
	return p.routes(list, defaults)
}

func (p *parser) version(f field) bool {
	n, err := strconv.ParseFloat(strings.TrimSpace(f.value.Value), 64)
	switch {
	case err == nil && n == version:
		return true
	case err == nil && n > version:
		p.fail(f.key, "version %.20s needs a newer poller: this one reads version %d", f.value.Value, version)
	default:
		p.fail(f.key, "version must be %d, or left out", version)
	}
	return false
}

func (p *parser) defaults(node *yaml.Node, defaults *Route) {
	if isNull(node) {
		return
	}
	if node.Kind != yaml.MappingNode {
		p.fail(node, `"defaults" must hold keys and values, such as "concurrency: 5"`)
		return
	}
	for _, f := range p.fields(node) {
		if f.word == "name" {
			p.fail(f.key, "a name belongs to one route, not to the defaults")
			continue
		}
		p.setting(f, defaults)
	}
}

func (p *parser) routes(list *yaml.Node, defaults Route) []Route {
	switch {
	case list.Kind != yaml.SequenceNode || len(list.Content) == 0:
		p.fail(list, `"routes" must be a list of one or more routes, such as "- queue: orders"`)
		return nil
	case len(list.Content) > maxRoutes:
		p.fail(list, "%d routes are more than the limit of %d", len(list.Content), maxRoutes)
		return nil
	}
	var routes []Route
	for _, node := range list.Content {
		route := Route{Place: p.place(node), Values: maps.Clone(defaults.Values), DeadLetter: defaults.DeadLetter}
		if resolve(node).Kind != yaml.MappingNode {
			p.fail(node, `a route must hold keys and values, such as "queue: orders"`)
			continue
		}
		for _, f := range p.fields(resolve(node)) {
			if f.word == "name" {
				route.Name = p.name(f)
			} else {
				p.setting(f, &route)
			}
		}
		routes = append(routes, route)
	}
	return routes
}

// name refuses what cannot be seen: people type a name again, in flags and events.
func (p *parser) name(f field) string {
	name := strings.TrimSpace(p.scalar(f.key, f.value))
	if utf8.RuneCountInString(name) > maxName || strings.ContainsFunc(name, func(r rune) bool { return r == ',' || !unicode.IsPrint(r) }) {
		p.fail(f.key, "%.80q is not a name: use up to %d visible characters and plain spaces, with no comma", name, maxName)
	}
	return name
}

func (p *parser) deadLetter(f field) Value {
	text := strings.TrimSpace(p.scalar(f.key, f.value))
	if strings.EqualFold(text, NoDeadLetter) {
		text = NoDeadLetter
	} else if _, err := settings.ParseQueue(text); text != "" && err != nil {
		p.fail(f.key, "%.60q: %v", f.key.Value, err)
	}
	return Value{Text: text, Key: f.key.Value, Place: p.place(f.key)}
}

// setting stores the field in route, if its key is one that a route can have.
func (p *parser) setting(f field, route *Route) {
	s, known := lookUp(f.word)
	switch {
	case f.word == fold(deadLetterKey):
		route.DeadLetter = p.deadLetter(f)
	case !known:
		p.unknown(f, routeKeys())
	case s.Section == settings.WholeRun:
		p.misplaced(f)
	default:
		route.Values[s.Name] = p.value(s, f)
	}
}
